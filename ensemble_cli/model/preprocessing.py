"""From a table's columns to a network's inputs."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

import numpy as np

LARGEST = 1e15
"""Scaled inputs are clipped here, so that single precision never overflows."""
CHUNK_CELLS = 1 << 20


class Form(IntEnum):
    """How a feature follows from its column's cell x and its argument a. Saved in models."""

    VALUE = 0  # x
    MISSING = 1  # 1 if x is missing
    EQUALS = 2  # 1 if x = a
    WEEKDAY = 3  # 1 if ⌊x⌋ mod 7 = a
    SINE = 4  # sin(2πx/a)
    COSINE = 5  # cos(2πx/a)
    LOOKUP = 6  # tables[a, x], or that table's last entry for an unknown label
    KEYED = 7  # the same at x's place in tables[a + 1], which is sorted and ends in infinity


_FORMULAS = {
    Form.EQUALS: lambda x, a: x == a,
    Form.WEEKDAY: lambda x, a: np.floor(x) % 7 == a,
    Form.SINE: lambda x, a: np.sin(2 * np.pi * x / a),
    Form.COSINE: lambda x, a: np.cos(2 * np.pi * x / a),
}


@lru_cache(maxsize=16)
def _places(forms: tuple[int, ...]) -> dict[Form, np.ndarray]:
    """The features of each form that there is, but for plain values."""
    return {Form(each): np.flatnonzero(np.equal(forms, each)) for each in set(forms) - {Form.VALUE}}


def apply_forms(
    cells: np.ndarray, form: np.ndarray, argument: np.ndarray, tables: np.ndarray,
    fill: np.ndarray | float = np.nan,
) -> np.ndarray:  # fmt: skip
    """Each feature's value (row, feature), in place of its cell. A missing cell gives `fill`."""
    missing = np.isnan(cells)
    for each, chosen in _places(tuple(form.tolist())).items():
        if each is Form.MISSING:
            cells[:, chosen], missing[:, chosen] = missing[:, chosen], False
        elif each is Form.LOOKUP:
            codes = cells[:, chosen]
            known = np.where((codes >= 0) & (codes < tables.shape[1]), codes, -1).astype(int)
            cells[:, chosen] = tables[argument[chosen].astype(int), known]
        elif each is Form.KEYED:
            for feature in chosen:
                table, keys = tables[int(argument[feature]) :][:2]
                places = np.searchsorted(keys[:-1], cells[:, feature])
                cells[:, feature] = table[np.where(keys[places] == cells[:, feature], places, -1)]
        else:
            cells[:, chosen] = _FORMULAS[each](cells[:, chosen], argument[chosen])
    if missing.any():
        np.copyto(cells, fill, where=missing)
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

    def reads_as_labels(self, column: int) -> bool:
        """Whether a column has both its value and the features of a category."""
        forms = set(self.form[self.source == column].tolist())
        return Form.VALUE in forms and bool(forms & {Form.EQUALS, Form.KEYED})

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        """Map cells (row, column) to network inputs (row, feature), in single precision."""
        encoded = np.empty((len(inputs), len(self.source)), np.float32)
        step = max(1, CHUNK_CELLS // len(self.source))
        for start in range(0, len(inputs), step):
            encoded[start : start + step] = self.exactly(inputs[start : start + step])
        return encoded

    def exactly(self, inputs: np.ndarray) -> np.ndarray:
        """The same in double precision, for a few rows."""
        cells = inputs[:, self.source]
        return self.scaled(apply_forms(cells, self.form, self.argument, self.tables, self.fill))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Network inputs from the features' values, in their place."""
        values -= self.shift
        values *= self.scale
        return values.clip(-LARGEST, LARGEST, out=values)
