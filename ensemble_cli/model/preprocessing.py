"""From a table's columns to a network's inputs."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

LARGEST = 1e15
"""Scaled inputs are clipped here, so that single precision never overflows."""


class Form(IntEnum):
    """How a feature follows from its column's cell x and its argument a. Saved in models."""

    VALUE = 0  # x
    MISSING = 1  # 1 if x is missing
    EQUALS = 2  # 1 if x = a
    WEEKDAY = 3  # 1 if ⌊x⌋ mod 7 = a
    SINE = 4  # sin(2πx/a)
    COSINE = 5  # cos(2πx/a)
    LOOKUP = 6  # tables[a, x], or that table's last entry for an unknown label


_FORMULAS = {
    Form.EQUALS: lambda x, a: x == a,
    Form.WEEKDAY: lambda x, a: np.floor(x) % 7 == a,
    Form.SINE: lambda x, a: np.sin(2 * np.pi * x / a),
    Form.COSINE: lambda x, a: np.cos(2 * np.pi * x / a),
}


def apply_forms(
    cells: np.ndarray, form: np.ndarray, argument: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """Each feature's value (row, feature), in place of its cell. A missing cell gives NaN."""
    missing = np.isnan(cells)
    for each, formula in _FORMULAS.items():
        if (chosen := form == each).any():
            cells[:, chosen] = formula(cells[:, chosen], argument[chosen])
    if (chosen := form == Form.LOOKUP).any():
        codes = cells[:, chosen]
        known = np.where((codes >= 0) & (codes < tables.shape[1]), codes, -1).astype(int)
        cells[:, chosen] = tables[argument[chosen].astype(int), known]
    np.copyto(cells, np.nan, where=missing)
    np.copyto(cells, missing, where=form == Form.MISSING)
    return cells


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The first arrays are (feature,). A feature is (its form, or else `fill`, - shift) · scale."""

    source: np.ndarray  # the column that it reads
    form: np.ndarray
    argument: np.ndarray
    fill: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    tables: np.ndarray = field(default_factory=lambda: np.zeros((0, 1)))  # (table, label + 1)

    def encode(self, inputs: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Map cells (row, column) to network inputs (row, feature)."""
        values = apply_forms(inputs[:, self.source], self.form, self.argument, self.tables)
        np.copyto(values, self.fill, where=np.isnan(values))
        return self.scaled(values, dtype)

    def scaled(self, values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Network inputs from the features' values, which are overwritten."""
        values -= self.shift
        values *= self.scale
        return np.clip(values, -LARGEST, LARGEST, out=values).astype(dtype, order="C")
