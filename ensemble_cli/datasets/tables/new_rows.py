"""From a table to inputs for a trained model, read as its training rows were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.odd_values import declared_codes
from ensemble_cli.datasets.tables.columns import read_column
from ensemble_cli.datasets.tables.layout import Wanted
from ensemble_cli.datasets.tables.sources import file_tables
from ensemble_cli.datasets.tables.table import Spelling, Table
from ensemble_cli.errors import InputError, refuse_all


def new_tables(path: Path, columns: Sequence[Column], spelling: Spelling) -> Iterator[Table]:
    """A file's rows in order, chunk by chunk. The last chunk's notes say what was skipped."""
    rows = 0
    for table in file_tables(path, Wanted(tuple(c.name for c in columns), spelling, columns)):
        if not (rows := rows + len(table.lines)):
            fault = f"{table.source} has a header but no rows. Add the rows to predict."
            raise InputError(" ".join([fault, *table.notes]))
        yield table


def inputs_of(table: Table, columns: Sequence[Column]) -> np.ndarray:
    """A table's rows as a (row, column) array, coded as `columns` say."""
    used = {place: column for place, column in enumerate(columns) if not column.empty}
    missing = [f"'{column.name}'" for column in used.values() if not table.matches(column.name)]
    if len(missing) > 1:
        raise InputError(
            f"{table.source} lacks columns that the model needs: {', '.join(missing)}. Add them; "
            "cells may be left empty."
        )
    indices = [table.find(column.name) for column in used.values()]
    if len(set(indices)) < len(indices):  # the model has both 't' and 'T'
        absent = next(column.name for column in used.values() if column.name not in table.names)
        raise InputError(f"{table.source} has no column '{absent}', in that letter case. Add it.")

    inputs = np.full((len(table.lines), len(columns)), np.nan, order="F")
    declared, faults = declared_codes(table.spelling.marks), []
    for index, (place, column) in zip(indices, used.items(), strict=True):
        try:
            ready = table.ready(index, column.marks + table.spelling.marks)
            values = read_column(ready, index, replace(column, codes=column.codes + declared))
        except InputError as error:
            faults.append(error)
            continue
        if declared and column.kind == "number":
            values[np.isin(values, declared)] = np.nan
        inputs[:, place] = values
    refuse_all(faults)
    return inputs
