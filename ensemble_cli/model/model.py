"""A deployable model: preprocessing, an ensemble, and what is needed for intervals."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import UNSEEN, Column
from ensemble_cli.errors import InputError
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.preprocessing import Preprocessing

CHUNK_ROWS = 16_384
KEPT_ERRORS = 2000
FAR = 0.5
"""A value is far outside the training range when it is beyond by this share of the range."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Absolute errors of the whole recipe on rows that it never saw."""

    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # evenly spaced quantiles
    independent: int = 0  # how many rows, groups or times they came from

    @classmethod
    def of(cls, residuals: np.ndarray, independent: int) -> "Calibration":
        kept = min(len(residuals), KEPT_ERRORS)
        ranks = -(-np.arange(1, kept + 1) * len(residuals) // kept)
        return cls(np.sort(np.abs(residuals))[ranks - 1], independent)

    def half_width(self, level: float) -> float:
        """The conformal quantile: the ⌈level·(n + 1)⌉-th smallest of n errors."""
        if not 0 < level < 1:
            raise InputError(f"The interval's level is {level:g}. Give a share, such as 0.9.")
        if not self.independent:
            raise InputError("This model has no held-out errors. Fit it with calibrate=True.")
        rank = math.ceil(level * (self.independent + 1) - 1e-9)
        if rank > self.independent:
            needed = math.ceil(level / (1 - level) - 1e-9)
            raise InputError(
                f"A {100 * level:g}% interval needs at least {needed} "
                f"independent held-out rows or groups, and this model had {self.independent}. "
                f"Ask for {math.floor(100 * self.independent / (self.independent + 1)) / 100} "
                "or less, or fit on more data."
            )
        return float(self.errors[-(-max(rank, 1) * len(self.errors) // self.independent) - 1])


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[Column, ...]
    preprocessing: Preprocessing
    ensemble: Ensemble
    extent: np.ndarray  # (2, column): the lowest and highest training value
    calibration: Calibration
    about: dict[str, Any]  # target, method, rows, expected error, versions

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Cells (row, column) to predictions. In double precision, so batching has no effect."""
        outputs = np.empty(len(inputs))
        for start in range(0, len(inputs), CHUNK_ROWS):
            encoded = self.preprocessing.encode(inputs[start : start + CHUNK_ROWS], np.float64)
            outputs[start : start + CHUNK_ROWS] = self.ensemble.predict(encoded)
        return self.preprocessing.decode_target(outputs)


@dataclass
class Doubts:
    """Counts the rows that are unlike a model's training rows, chunk by chunk."""

    model: Model
    rows: int = 0
    counts: Counter[int] = field(default_factory=Counter)  # by column
    first: dict[int, int] = field(default_factory=dict)

    def see(self, inputs: np.ndarray) -> None:
        low, high = self.model.extent
        far = (inputs < low - FAR * (high - low)) | (inputs > high + FAR * (high - low))
        labels = [column.kind == "category" for column in self.model.columns]
        strange = np.where(labels, inputs == UNSEEN, far)
        for column in np.flatnonzero(strange.any(axis=0)).tolist():
            self.counts[column] += int(strange[:, column].sum())
            self.first.setdefault(column, self.rows + int(strange[:, column].argmax()) + 1)
        self.rows += len(inputs)

    def notes(self) -> list[str]:
        notes = []
        for index, count in sorted(self.counts.items()):
            column = self.model.columns[index]
            unseen = column.kind == "category"
            what = "a category unseen in training" if unseen else "far outside the training range"
            notes.append(
                f"'{column.name}' is {what} in {count:,} of {self.rows:,} rows, first in data row "
                f"{self.first[index]:,}. Those predictions are less reliable."
            )
        return notes
