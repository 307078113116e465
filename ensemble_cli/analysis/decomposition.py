"""Error = noise + bias² + variance, and member error - diversity = error.

The error is the squared error, which for classes is the Brier score.

Variance is the spread of predictions across repeats (ddof=1). Bias² is what remains of the error,
which equals mean((mean prediction - truth)²) - variance/repeats. That estimate is unbiased, so it
may fall a little below zero.
"""

from collections.abc import Sequence

import numpy as np

from ensemble_cli.analysis.outcome import Outcome
from ensemble_cli.model.likelihoods import Likelihood


def probe_variance(outcomes: Sequence[Outcome], folds: int, probe_rows: int) -> float:
    """For generated data: the variance across repeats for each fold index, then their mean."""
    predictions = np.array([outcome.predictions[-probe_rows:] for outcome in outcomes])
    predictions = predictions.reshape(-1, folds, probe_rows)
    return float(predictions.var(axis=0, ddof=1).mean()) if len(predictions) > 1 else np.nan


def jackknife(outcomes: Sequence[Outcome], folds: int, probe_rows: int) -> dict[str, np.ndarray]:
    """For generated data with three repeats or more: each repeat's pseudo-value of both terms.

    Their mean is the estimate, and they can be tested as if they were independent.
    """
    predictions = np.array([outcome.predictions[-probe_rows:] for outcome in outcomes])
    predictions = predictions.reshape(-1, folds * probe_rows)
    count, apart = len(predictions), np.mean((predictions - predictions.mean(axis=0)) ** 2, axis=1)
    error, spread = np.reshape([(o.error, o.spread) for o in outcomes], (count, -1, 2)).mean(1).T
    variance = (count * apart - apart.sum() / (count - 1)) / (count - 2) + spread
    return {"bias2": error - variance, "variance": variance}


def held_out_variance(
    outcomes: Sequence[Outcome],
    test_rows: Sequence[np.ndarray],
    weights: np.ndarray,
    likelihood: Likelihood,
) -> float:
    """For real data: the variance of a row's predictions, over rows tested at least twice."""
    rows = np.concatenate(test_rows)
    predictions = np.concatenate([outcome.predictions for outcome in outcomes])
    counts = np.bincount(rows)
    if not len(repeated := np.flatnonzero(counts > 1)):
        return np.nan
    means = np.column_stack([np.bincount(rows, each) for each in predictions.T])[rows]
    squares = np.bincount(rows, likelihood.squares(predictions - means / counts[rows, None]))
    return float(np.average(squares[repeated] / (counts[repeated] - 1), weights=weights[repeated]))


def decompose(
    outcomes: Sequence[Outcome], variance: float, noise: float | None
) -> dict[str, float]:
    """A row of bias_variance.csv. Where `noise` is unknown, bias2 holds it too."""

    def mean(name: str) -> float:
        return float(np.mean([getattr(outcome, name) for outcome in outcomes]))

    variance += mean("spread")
    return {
        "error": (noise or 0) + mean("error"),
        "noise": np.nan if noise is None else noise,
        "bias2": mean("error") - variance,
        "variance": variance,
        "member_error": (noise or 0) + mean("member_error"),
        "diversity": mean("diversity"),
    }
