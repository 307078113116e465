"""Conformal intervals and sets, from the errors on held-out rows."""

import math
from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.errors import InputError

KEPT_ERRORS = 2000


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """Absolute errors of the whole recipe on rows that it never saw. For classes, 1 - p(right)."""

    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # evenly spaced quantiles
    independent: int = 0  # how many rows, groups or times they came from

    @classmethod
    def of(cls, residuals: np.ndarray, weights: np.ndarray, independent: int) -> "HeldOutErrors":
        kept, order = min(len(residuals), KEPT_ERRORS), np.argsort(np.abs(residuals))
        below = np.cumsum(weights[order]) / weights.sum()
        ranks = np.searchsorted(below, np.arange(1, kept + 1) / kept - 1e-9)
        effective = round(weights.sum() ** 2 / (weights @ weights))  # Kish's
        return cls(np.abs(residuals[order[ranks]]), min(independent, effective))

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
