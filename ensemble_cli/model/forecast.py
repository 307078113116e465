"""Predictions for some rows, with what follows from the model's held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.spread import Spread


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """All that a model knows of its errors. Without a spread, every row has the same width."""

    errors: HeldOutErrors  # absolute; for classes, 1 - p(right)
    spread: Spread | None = None

    def z(self, levels: Sequence[float]) -> np.ndarray:
        """Quantiles of the error, in units of a row's scale."""
        for level in levels:
            self.errors.check_quantile(level)
        if self.spread:
            return np.array([self.spread.z(level) for level in levels])
        return np.array([np.sign(p - 0.5) * self.errors.quantile(abs(2 * p - 1)) for p in levels])

    def z_bounds(self, level: float) -> np.ndarray:
        """Those of an interval, which always holds the prediction."""
        self.errors.check_interval(level)
        lower, upper = self.z([(1 - level) / 2, (1 + level) / 2])
        return np.array([min(lower, 0), max(upper, 0)])

    def least_probability(self, level: float) -> float:
        """What a class needs to be in the conformal set."""
        self.errors.check_interval(level)
        return 1 - self.errors.quantile(level)


@dataclass(frozen=True, eq=False)
class Forecast:
    predictions: np.ndarray  # (row, value)
    scales: np.ndarray  # (row, below and above)
    likelihood: Likelihood
    uncertainty: Uncertainty

    def quantiles(self, levels: Sequence[float]) -> np.ndarray:
        """For a number: (row, level)."""
        return self._at(self.uncertainty.z(levels))

    def interval(self, level: float) -> np.ndarray:
        """For a number: (row, lower and upper)."""
        return self._at(self.uncertainty.z_bounds(level))

    def _at(self, z: np.ndarray) -> np.ndarray:
        return self.likelihood.finish(self.predictions + z * self.scales[:, 1 * (z > 0)])

    def deviations(self) -> np.ndarray:
        """For a number: (row,), the root of the squared error to expect."""
        errors, spread = self.uncertainty.errors, self.uncertainty.spread
        errors.check()
        z = (spread.above if spread else errors).errors
        return np.sqrt(self.scales**2 @ np.mean([z.clip(max=0) ** 2, z.clip(min=0) ** 2], axis=1))

    def likely_classes(self, level: float) -> np.ndarray:
        """For classes: (row, class), true for those in the conformal set, and for the likeliest."""
        likeliest = self.predictions.max(axis=1, keepdims=True)
        return self.predictions >= np.minimum(self.uncertainty.least_probability(level), likeliest)

    def coverage(self, target: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """For each row, whether its interval or set holds the target, and how large that is."""
        if self.likelihood.quadratic:
            lower, upper = self.interval(level).T
            return (lower <= target) & (target <= upper), upper - lower
        likely = self.likely_classes(level)
        return (likely & self.likelihood.observed(target)).any(axis=1), likely.sum(axis=1)
