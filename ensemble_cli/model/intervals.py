"""Conformal quantiles of the errors on held-out rows."""

import math
from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.errors import InputError

KEPT_ERRORS = 2000


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """The distribution of some measure of error, over rows that the recipe never saw."""

    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # evenly spaced quantiles
    independent: int = 0  # how many rows, groups or times they came from

    @classmethod
    def of(cls, errors: np.ndarray, weights: np.ndarray, independent: int) -> HeldOutErrors:
        kept, order = min(len(errors), KEPT_ERRORS), np.argsort(errors)
        below = np.cumsum(weights[order]) / weights.sum()
        ranks = np.searchsorted(below, np.arange(1, kept + 1) / kept - 1e-9)
        return cls(errors[order[ranks]], min(independent, effective_rows(weights)))

    def supports(self, level: float) -> bool:
        return 0 < self.independent >= self._rank(level)

    def quantile(self, level: float) -> float:
        """The conformal quantile: the ⌈level·(n + 1)⌉-th smallest of n errors."""
        place = -(-self._rank(level) * len(self.errors) // self.independent)
        return float(self.errors[place - 1])

    def _rank(self, level: float) -> int:
        return max(1, math.ceil(level * (self.independent + 1) - 1e-9))

    def check_interval(self, level: float) -> None:
        if not 0 < level < 1:
            raise InputError(f"The interval's level is {level:g}. Give a share, such as 0.9.")
        most = math.floor(100 * self.independent / (self.independent + 1)) / 100
        self.check(level, f"A {100 * level:g}% interval", f"{most} or less")

    def check_quantile(self, level: float) -> None:
        if not 0 < level < 1:
            raise InputError(f"The quantile is {level:g}. Give a share, such as 0.9.")
        least = math.ceil(100 / (2 * self.independent + 2)) / 100
        self.check(abs(2 * level - 1), f"The quantile {level:g}", f"{least:g} to {1 - least:g}")

    def check(self, level: float = 0, asked: str = "", possible: str = "") -> None:
        if not self.independent:
            raise InputError(
                "This model has no held-out errors. Fit it with calibrate=True, or `ensemble fit`."
            )
        if not self.supports(level):
            raise InputError(
                f"{asked} needs at least {math.ceil(level / (1 - level) - 1e-9)} independent "
                f"held-out rows or groups, and this model had {self.independent}. "
                f"Ask for {possible}, or fit on more data."
            )


def effective_rows(weights: np.ndarray) -> int:
    """How many rows of equal weight would say as much (Kish)."""
    relative = weights / weights.max()
    return round(relative.sum() ** 2 / (relative @ relative))
