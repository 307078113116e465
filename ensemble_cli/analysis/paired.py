"""Paired tests between methods that were scored on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from ensemble_cli.analysis.chance import CHANCE

MARGIN = 0.05
"""Two methods count as equal when they are shown to be within this share of each other."""
OVERLAP = 2
"""What shared training rows can do to the variance of a cross-validated difference, at worst.

When two methods differ only by what they learnt from noise, row i's loss depends on row j just as
row j's does on row i, and every such pair counts twice.
"""


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error, which follows Student's t."""

    mean: float
    error: float
    freedom: int

    @classmethod
    def of(cls, values: np.ndarray, overlap: float = 0) -> Estimate:
        """`overlap` is test rows over training rows, if the values come from one data set.

        Such folds share training rows, and Nadeau and Bengio (2003) widen the variance for that.
        """
        count = len(values)
        variance = np.var(values, ddof=1) * (1 / count + overlap) if count > 1 else np.nan
        return cls(float(np.mean(values)), float(np.sqrt(variance)), count - 1)

    def interval(self, level: float = CHANCE) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 1 - level / 2)) * self.error
        return self.mean - half, self.mean + half

    def p_below(self, bound: float) -> float:
        """The one-sided p-value for the claim that the true mean is below `bound`."""
        if self.error == 0:
            return float(self.mean >= bound)
        return float(stdtr(self.freedom, (self.mean - bound) / self.error))

    def p_above(self, bound: float) -> float:
        return Estimate(-self.mean, self.error, self.freedom).p_below(-bound)

    def p_differs(self) -> float:
        return float(np.minimum(1, 2 * np.minimum(self.p_below(0), self.p_above(0))))

    def p_within(self, margin: float) -> float:
        """Two one-sided tests that the true mean is within ±margin."""
        return float(np.maximum(self.p_below(margin), self.p_above(-margin)))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false finding stays at the level."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def compare(
    errors: Mapping[str, np.ndarray],
    overlap: float,
    fresh: bool,
    terms: Mapping[str, Mapping[str, np.ndarray]] | None = None,
) -> list[dict[str, Any]]:
    """The rows of comparisons.csv, from each method's errors (repeat, fold).

    If each repeat has a `fresh` sample, the repeats' means are independent and are tested plainly.
    `terms` holds more to compare: for each method and term, independent values (repeat,).
    """
    rows: list[dict[str, Any]] = []
    for method, against in combinations(errors, 2):
        differences = errors[method] - errors[against]
        if fresh and len(differences) > 1:
            estimate = Estimate.of(differences.mean(axis=1))
        else:
            estimate = Estimate.of(differences.ravel(), overlap)
        low, high = estimate.interval()
        rows.append({
            "method": method, "against": against, "difference": estimate.mean,
            "low": low, "high": high, "p": estimate.p_differs(),
            "p_equal": estimate.p_within(MARGIN * float(errors[against].mean())),
        })  # fmt: skip
        for term in terms[method] if terms else ():
            assert terms
            estimate = Estimate.of(terms[method][term] - terms[against][term])
            rows[-1] |= {f"difference_{term}": estimate.mean, f"p_{term}": estimate.p_differs()}
    for column in [name for name in (rows[0] if rows else ()) if name.startswith("p")]:
        for row, p in zip(rows, holm(np.array([row[column] for row in rows])), strict=True):
            row[column] = float(p)
    return rows


def against_best(
    losses: Mapping[str, Sequence[np.ndarray]],
    clusters: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    best: str | None = None,
    given: bool = False,
) -> dict[str, float]:
    """Each method's p-value against the one with the lowest error, with Holm's correction.

    `losses` has each fold's test rows, and `clusters` numbers those rows so that dependent ones
    share a number. The mean paired loss is nearly normal over rows (Bayle, Bayle, Janson and
    Mackey 2020). The folds' own spread is a floor to its variance, since rows cannot show the
    luck of a whole fit. So one fold allows no test, unless the user has `given` that split.
    """
    shares = [fold / fold.sum() for fold in weights]
    errors = {
        method: np.array(list(map(np.dot, own, shares, strict=True)))
        for method, own in losses.items()
    }
    best = best or min(errors, key=lambda method: np.nan_to_num(errors[method].mean(), nan=np.inf))
    others = [method for method in losses if method != best]
    ids = np.unique(np.concatenate(clusters), return_inverse=True)[1]
    if len(shares) < 2 - given or not ids.any():
        return dict.fromkeys(losses, np.nan)
    share, count, p = np.concatenate(shares) / len(shares), ids.max() + 1, []
    for method in others:
        differences = np.concatenate(losses[method]) - np.concatenate(losses[best])
        mean = float(share @ differences)
        over_rows = (
            np.sum(np.bincount(ids, share * (differences - mean)) ** 2) * count / (count - 1)
        )
        over_folds = Estimate.of(errors[method] - errors[best]).error ** 2
        error = float(np.sqrt(np.fmax(OVERLAP * over_rows, over_folds)))
        p.append(Estimate(mean, error, int(count) - 1).p_differs())
    return {best: np.nan} | dict(zip(others, holm(np.array(p)).tolist(), strict=True))


def against_best_by_folds(
    figures: Mapping[str, np.ndarray], best: str, overlap: float
) -> dict[str, float]:
    """The same for a figure that only a whole fold has, such as the AUC."""
    others = [method for method in figures if method != best]
    apart = [(figures[method] - figures[best])[np.isfinite(figures[best])] for method in others]
    p = [Estimate.of(each, overlap).p_differs() if len(each) > 1 else np.nan for each in apart]
    return {best: np.nan} | dict(zip(others, holm(np.array(p)).tolist(), strict=True))
