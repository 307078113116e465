"""A deployable model: preprocessing, an ensemble, and what is needed for intervals."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import Column, without_codes
from ensemble_cli.errors import InputError
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.preprocessing import Preprocessing

CHUNK_ROWS = 16_384
KEPT_ERRORS = 2000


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
    calibration: Calibration
    about: dict[str, Any]  # target, method, rows, expected error, versions

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Cells (row, column) to predictions. In double precision, so batching has no effect."""
        outputs = np.empty(len(inputs))
        for start in range(0, len(inputs), CHUNK_ROWS):
            cells = without_codes(self.columns, inputs[start : start + CHUNK_ROWS])
            encoded = self.preprocessing.encode(cells, np.float64)
            outputs[start : start + CHUNK_ROWS] = self.ensemble.predict(encoded)
        return self.preprocessing.bound(self.preprocessing.decode_target(outputs))

    def interval(self, predictions: np.ndarray, level: float) -> np.ndarray:
        """(row, lower and upper)."""
        half = self.calibration.half_width(level)
        return self.preprocessing.bound(predictions[:, None] + [-half, half])
