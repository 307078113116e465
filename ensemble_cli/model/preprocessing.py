"""From a table's columns to a network's inputs, and from its output back to the target's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

import numpy as np

from ensemble_cli.datasets.dataset import Column

Scale = Literal["standard", "unit", "symmetric", "none"]

MAX_INDICATORS = 100
"""Of one column's categories, the most frequent get an input each, and the rest share none."""
LARGEST = 1e15
"""Scaled inputs are clipped here, so that single precision never overflows."""
YEAR = 365.2425


class Form(IntEnum):
    """How a feature follows from its column's cell x and its argument a. Saved in models."""

    VALUE = 0  # x
    MISSING = 1  # 1 if x is missing
    EQUALS = 2  # 1 if x = a
    WEEKDAY = 3  # 1 if ⌊x⌋ mod 7 = a
    SINE = 4  # sin(2πx/a)
    COSINE = 5  # cos(2πx/a)


_FORMULAS = {
    Form.MISSING: lambda x, a: np.isnan(x),
    Form.EQUALS: lambda x, a: x == a,
    Form.WEEKDAY: lambda x, a: np.floor(x) % 7 == a,
    Form.SINE: lambda x, a: np.sin(2 * np.pi * x / a),
    Form.COSINE: lambda x, a: np.cos(2 * np.pi * x / a),
}


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Each array is (feature,). A feature is (its form, or `fill` if missing, - shift) · scale."""

    source: np.ndarray  # the column that it reads
    form: np.ndarray
    argument: np.ndarray
    fill: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    target_shift: float
    target_spread: float

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        inputs: np.ndarray,
        target: np.ndarray,
        scale_inputs: Scale = "standard",
        scale_target: Scale = "standard",
    ) -> "Preprocessing":
        """Learn the encoding, the imputed values and the scaling from training rows."""
        features = [
            (index, *feature)
            for index, column in enumerate(columns)
            for feature in _features(column, inputs[:, index])
        ]
        source, form, argument = (np.array(part) for part in zip(*features, strict=True))
        zeros = np.zeros(len(source))
        target_shift, target_spread = _scaling(target, scale_target)
        bare = cls(source, form, argument, zeros, zeros, zeros, target_shift, target_spread or 1.0)
        fill, shift, scale = zeros.copy(), zeros.copy(), zeros.copy()
        for index, values in enumerate(bare._unscaled(inputs).T):
            if (missing := np.isnan(values)).any():
                fill[index] = 0 if missing.all() else np.median(values[~missing])
                values[missing] = fill[index]
            shift[index], spread = _scaling(values, scale_inputs)
            if spread and form[index] != Form.VALUE and scale_inputs == "standard":
                spread = 1  # dividing a rare indicator by its deviation would make it huge
            scale[index] = 1 / spread if spread else 0
        return replace(bare, fill=fill, shift=shift, scale=scale)

    def _unscaled(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs[:, self.source]
        for form, formula in _FORMULAS.items():
            if (chosen := self.form == form).any():
                values[:, chosen] = formula(values[:, chosen], self.argument[chosen])
        return values

    def encode(self, inputs: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Map cells (row, column) to network inputs (row, feature)."""
        values = self._unscaled(inputs)
        np.copyto(values, self.fill, where=np.isnan(values))
        values -= self.shift
        values *= self.scale
        return np.clip(values, -LARGEST, LARGEST, out=values).astype(dtype, order="C")

    def encode_target(self, target: np.ndarray) -> np.ndarray:
        return ((target - self.target_shift) / self.target_spread).astype(np.float32)

    def decode_target(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs, float) * self.target_spread + self.target_shift


def _features(column: Column, cells: np.ndarray) -> Iterator[tuple[Form, float]]:
    present = cells[~np.isnan(cells)]
    if column.kind == "category" and len(present):
        codes, counts = np.unique(present, return_counts=True)
        for code in np.sort(codes[np.argsort(-counts, kind="stable")[:MAX_INDICATORS]]):
            yield Form.EQUALS, code
    else:
        yield Form.VALUE, 0.0
    if 0 < len(present) < len(cells):
        yield Form.MISSING, 0.0
    if column.kind == "date" and len(present):
        span, weekdays = np.ptp(present), np.unique(np.floor(present) % 7)
        if span >= 14 and len(weekdays) > 1:
            yield from ((Form.WEEKDAY, day) for day in weekdays)
        for period, useful in ((YEAR, span >= 0.9 * YEAR), (1.0, np.ptp(present % 1) > 0)):
            if useful:
                yield from ((Form.SINE, period), (Form.COSINE, period))


def _scaling(values: np.ndarray, scale: Scale) -> tuple[float, float]:
    """What to subtract and what to divide by. The divisor is 0 for a constant."""
    low, high = float(values.min()), float(values.max())
    if scale == "none":
        return 0.0, 1.0
    if high - low <= 1e-15 * max(abs(low), abs(high)):  # apart by rounding alone
        return low, 0.0
    if scale == "standard":
        unit = (values - low) / (high - low)  # so that no square overflows or vanishes
        return low + float(unit.mean()) * (high - low), float(unit.std()) * (high - low)
    return (low, high - low) if scale == "unit" else ((low + high) / 2, (high - low) / 2)
