"""A model's errors on labelled rows, against those that it promised."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtr
from scipy.stats import betabinom

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.datasets.dataset import UNSEEN, Dataset
from ensemble_cli.model.forecast import Forecast
from ensemble_cli.model.intervals import effective_rows
from ensemble_cli.model.likelihoods import Categorical

MOST_CULPRITS, ROWS_FOR_EACH_CULPRIT = 5, 20


@dataclass(frozen=True)
class Evaluation:
    rows: int
    metrics: dict[str, float]
    strange: int  # rows of a class that the model does not know
    level: float
    coverage: float = np.nan
    size: float = np.nan  # the intervals' mean width, or the sets' mean size
    # How often chance alone gives a gap so large, in the loss and in the coverage.
    p_loss: float = np.nan
    p_coverage: float = np.nan
    # The lines of a few rows that alone break the promise, and the loss without them.
    culprits: tuple[int, ...] = ()
    loss_of_others: float = np.nan


def evaluate(forecast: Forecast, rows: Dataset, promised: float | None, level: float) -> Evaluation:
    """`promised` is the loss that the model expects."""
    likelihood, predictions, target = forecast.likelihood, forecast.predictions, rows.target
    weights, strange = rows.normalised().row_weights, bool(rows.classes) & (target == UNSEEN)
    metrics = likelihood.metrics(predictions, target, weights) if not strange.any() else {}
    if strange.any():  # they are of one more class, which has no probability
        brier = likelihood.squares(predictions - likelihood.observed(target))
        likelihood, predictions = (
            Categorical(len(rows.classes) + 1),
            np.pad(predictions, [(0, 0), (0, 1)]),
        )
        target = np.where(strange, len(rows.classes), target)
        metrics = likelihood.metrics(predictions, target, weights)
        metrics["brier"] = float(np.average(brier, weights=weights))
    errors, found = forecast.uncertainty.errors, dict[str, Any]()
    count = effective_rows(weights)
    count = count if rows.groups is None else min(count, len(np.unique(rows.groups)))
    if promised:
        losses = likelihood.losses(likelihood.misses(predictions, target))
        promise = _Promise(promised, likelihood.losses(-errors.errors), errors.independent)
        loss = metrics[likelihood.loss_name]
        found["p_loss"] = promise.p(loss, losses, count)
        if loss > promised and found["p_loss"] < CHANCE:
            found |= _culprits(promise, losses, weights, count, rows)
    if errors.supports(level):
        covered, sizes = np.average(forecast.coverage(rows.target, level), 1, weights)
        found |= {"coverage": float(covered), "size": float(sizes)}
        # The coverage that so many calibration rows give follows a beta distribution.
        chance = betabinom(count, *(errors.independent + 1) * np.array([level, 1 - level]))
        hits = round(covered * count)
        found["p_coverage"] = float(min(1, 2 * chance.cdf(hits), 2 * chance.sf(hits - 1)))
    return Evaluation(len(target), metrics, int(strange.sum()), level, **found)


@dataclass(frozen=True, eq=False)
class _Promise:
    loss: float
    losses: np.ndarray  # of the held-out rows that it rests on
    independent: int  # how many of those are

    def p(self, loss: float, losses: np.ndarray, independent: int) -> float:
        """Two-sided, for the mean `loss` of other rows.

        A mean of losses is near a gamma distribution, so the ratio of two is near an F.
        """
        spreads = [each.var() / (each.mean() ** 2 or 1) for each in (losses, self.losses)]
        counts = np.array([independent, self.independent])
        pooled = max(float(np.average(spreads, weights=counts)), 1e-9)
        below = float(fdtr(*(2 * counts / pooled), loss / self.loss))
        return 2 * min(below, 1 - below)


def _culprits(
    promise: _Promise, losses: np.ndarray, weights: np.ndarray, independent: int, rows: Dataset
) -> dict[str, Any]:
    """The fewest rows that have most of the loss, and without which the promise holds."""
    shares = losses * weights / (losses @ weights)
    order = np.argsort(-shares, kind="stable")
    for count in range(1, 1 + min(MOST_CULPRITS, len(order) // ROWS_FOR_EACH_CULPRIT)):
        worst, others = np.split(order, [count])
        if shares[worst].sum() <= 0.5:
            continue
        loss = float(np.average(losses[others], weights=weights[others]))
        if promise.p(max(loss, promise.loss), losses[others], independent) >= CHANCE:
            assert rows.lines is not None
            return {"culprits": tuple(rows.lines[worst].tolist()), "loss_of_others": loss}
    return {}
