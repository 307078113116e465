"""A DataFrame's rows as inputs for a trained model.

Numbers and labels are taken as they stand, which is several times faster than making a table of
them. Infinity marks a cell that needs more reading, and sends its column by way of a table.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables.columns import word_reader
from ensemble_cli.datasets.tables.labels import spelling_of
from ensemble_cli.datasets.tables.new_rows import inputs_of
from ensemble_cli.datasets.tables.sources import frame_table
from ensemble_cli.datasets.tables.table import Spelling

FEW_ROWS = 8
"""Up to here, pandas hands over rows faster than columns."""
NUMBERS, EXACT = (float, int, np.floating, np.integer, np.bool_), 2**53


def frame_inputs(frame: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """(row, column), coded as `columns` say."""
    place_of = {name: place for place, name in enumerate(frame.columns.tolist())}
    places = [place_of.get(column.name, -1) for column in columns]
    if -1 in places or len(place_of) < len(frame.columns):
        return inputs_of(frame_table(frame, Spelling()), columns)
    inputs = np.empty((len(frame), len(columns)), order="F")
    if len(frame) <= FEW_ROWS:
        for row, line in enumerate(inputs):
            cells = frame.iloc[row].tolist()
            line[:] = list(map(_cell, map(cells.__getitem__, places), columns, strict=True))
    else:
        for line, column in zip(inputs.T, columns, strict=True):
            line[:] = _cells(frame[column.name], column)
    if rest := np.flatnonzero(np.isinf(inputs).any(axis=0)).tolist():
        table = frame_table(frame.iloc[:, [places[index] for index in rest]], Spelling())
        inputs[:, rest] = inputs_of(table, [columns[index] for index in rest])
    return inputs


def _is_special(column: Column) -> bool:
    return bool(column.marks or column.percent or column.empty) or column.kind in ("date", "time")


def _cell(cell: Any, column: Column) -> float:
    if _is_special(column):
        return np.inf
    if cell is None or (isinstance(cell, float) and cell != cell):
        return np.nan
    if isinstance(cell, str):
        return np.inf if column.kind == "number" else word_reader(column)(spelling_of(cell))
    if not (isinstance(cell, NUMBERS) and -EXACT < cell < EXACT):
        return np.inf
    if column.kind == "number":
        return float(cell)
    if cell != int(cell) or (isinstance(cell, bool | np.bool_) and column.kind == "category"):
        return np.inf
    return word_reader(column)(str(int(cell)))


def _cells(series: pd.Series, column: Column) -> np.ndarray | float:
    if _is_special(column):
        return np.inf
    if column.kind == "number":
        plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu"
        return series.to_numpy() if plain else np.inf
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, distinct = series.array.codes, series.dtype.categories
    elif series.dtype != object:  # among objects, 1 would pass for True
        codes, distinct = series.factorize()
    else:
        return np.inf
    return np.array([*(_cell(each, column) for each in distinct.tolist()), np.nan]).take(codes)
