"""Predicting a file's rows. Loads none of torch, Numba and scikit-learn."""

from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from ensemble_cli.datasets.tables import Spelling, read_inputs
from ensemble_cli.model.model import Doubts, Model


def write_predictions(
    model: Model, file: Path, sink: BinaryIO, level: float | None, spelling: Spelling
) -> list[str]:
    """Write CSV chunk by chunk, and return notes on the rows that are unlike the training rows."""
    offsets = {"prediction": 0.0}
    if level is not None:
        half = model.calibration.half_width(level)
        offsets |= {"lower": -half, "upper": half}
    sink.write(f"{','.join(offsets)}\n".encode())
    doubts = Doubts(model)
    for inputs in read_inputs(file, model.columns, spelling):
        doubts.see(inputs)
        predictions = model.predict(inputs)
        table = pa.table({name: predictions + offset for name, offset in offsets.items()})
        csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
    return doubts.notes()
