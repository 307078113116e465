"""A run's predictions of its test rows, as a table that joins back to the data."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ensemble_cli.api.table_writers import Chunk
from ensemble_cli.errors import InputError
from ensemble_cli.storage.run import PREDICTIONS, Run

KEYS = ("position", "line", "repeat", "fold")


def out_of_fold(runs: Sequence[Run]) -> Iterator[Chunk]:
    """In the order of the data's rows. `position` counts them from 0, as pandas does."""
    if len(runs) > 1:
        raise InputError(
            f"--predictions takes one run. Give its own folder, such as {runs[0].folder}."
        )
    if not runs[0].finished or (stored := runs[0].predictions()) is None:
        raise InputError(f"{runs[0].folder} has no {PREDICTIONS}. Run its config again.")
    if "line" not in stored and "classes" in stored:  # built-in data; format 1 has neither key
        stored["position"] = stored["row"]
    keys = [key for key in KEYS if key in stored]
    keys = keys if "position" in keys else ["row", *keys]
    classes, actual = stored.get("classes"), stored["actual"]
    names, columns = [*keys, "actual"], [stored[key] for key in keys]
    columns.append(np.array(classes, object)[actual.astype(int)] if classes else actual)
    for method, predicted in zip(stored["methods"], stored["predicted"], strict=True):
        names += [f"{method}_{label}" for label in classes] if classes else [method]
        columns += list(predicted.T) if classes else [predicted]
    yield Chunk(pa.table(columns, names).take(np.lexsort((stored["row"], stored["repeat"]))))
