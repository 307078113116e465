"""Predicting a file's rows. Loads none of torch, Numba and scikit-learn."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ensemble_cli.api.table_writers import Chunk, Writer
from ensemble_cli.datasets.tables import Spelling, inputs_of, new_tables
from ensemble_cli.datasets.tables.table import Held, Table
from ensemble_cli.model.doubts import Doubts
from ensemble_cli.model.model import Model, Predictor


def write_predictions(
    model: Model, file: Path, write: Writer, level: float | None, spelling: Spelling, bare: bool
) -> list[str]:
    """Predict chunk by chunk. Return notes on skipped rows, and on rows unlike training's."""
    for predictor in model.predictors if level is not None else ():
        predictor.errors.half_width(level or 0)  # a bad level is refused before the file is read
    doubts, notes = Doubts(model.columns), list[str]()

    def chunks() -> Iterator[Chunk]:
        done = 0  # empty rows
        for table in new_tables(file, model.columns, spelling):
            notes.extend(table.notes)
            if not len(table.lines):
                continue
            inputs = inputs_of(table, model.columns)
            doubts.see(inputs, table.lines, table.line_word)
            answers = {
                model.named(name, predictor): pa.array(values)
                for predictor, predictions in zip(
                    model.predictors, model.predict(inputs), strict=True
                )
                for name, values in _answers(predictor, predictions, level)
            }
            empty = table.empty[done : bisect(table.empty, table.lines[-1])]
            done += len(empty)
            yield _aligned(answers, table.lines, empty) if bare else _beside(answers, table, model)

    write(chunks())
    return notes + doubts.notes()


def _answers(
    predictor: Predictor, predictions: np.ndarray, level: float | None
) -> Iterator[tuple[str, Any]]:
    if not predictor.classes:
        yield "prediction", predictions[:, 0]
        if level is not None:
            yield from zip(
                ("lower", "upper"), predictor.interval(predictions, level).T, strict=True
            )
        return
    labels = np.array(predictor.classes, object)
    yield "prediction", labels[predictions.argmax(axis=1)]
    yield from ((f"p_{label}", each) for label, each in zip(labels, predictions.T, strict=True))
    if level is not None:
        sets, rows = np.unique(
            predictor.likely_classes(predictions, level), axis=0, return_inverse=True
        )
        yield "set", np.array(["|".join(labels[each]) for each in sets], object)[rows.ravel()]


def _aligned(answers: dict[str, pa.Array], lines: np.ndarray, empty: Sequence[int]) -> Chunk:
    """The answers alone, with an empty one for each empty row so that the others stay in line."""
    rows = np.insert(np.arange(len(lines)), np.searchsorted(lines, empty), -1)
    return Chunk(pa.table(answers).take(pa.array(rows, mask=rows < 0)))


def _beside(answers: dict[str, pa.Array], table: Table, model: Model) -> Chunk:
    """The answers, and then the file's own columns under names that do not clash."""
    names = list(answers)
    taken, own = set(map(str.casefold, names)), {name.casefold() for name in table.names}
    for index, name in enumerate(table.names):
        name = stem = name or f"column_{index + 1}"
        tries = 0
        while name.casefold() in taken or (name != table.names[index] and name.casefold() in own):
            name, tries = f"{stem}_input{tries + 1 if tries else ''}", tries + 1
        names.append(name)
        taken.add(name.casefold())
    spellings = {table.spelling.decimal, *table.settled.values()} - {None}
    spellings = spellings or {column.spelling for column in model.columns}
    numbers = None if table.held is None else table.held == Held.NUMBER
    columns = pa.table([*answers.values(), *table.cells], names)
    return Chunk(columns, numbers, points=bool(table.separator) and "comma" not in spellings)
