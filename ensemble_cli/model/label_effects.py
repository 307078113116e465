"""What each label of a category adds to the target, beyond what the other inputs explain.

    target = background(other inputs) + Σ effect[label] + noise

The effects are random intercepts, found by backfitting: a label's mean residual is shrunk by
n / (n + noise variance / variance of the effects), so that a rare label counts for little. With
weights the means are weighted, and n is the number of equal rows that would say as much (Kish).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.likelihoods.likelihood import Weights

PARTS, SWEEPS = 10, 8
LATEST_PARTS = 2
"""In time, the latest fifth of the rows is held out as a whole, so it is one part."""
MOST_TERMS, ROWS_FOR_EACH_TERM = 200, 10
CLEARLY = 3.0
"""Standard errors between two labels' means."""


@dataclass(frozen=True, eq=False)
class Background:
    """An additive model: each input clipped, and bent at its quartiles."""

    terms: np.ndarray  # (row, term), centred, on the rows that it is fitted to
    weights: Weights
    inverse: np.ndarray  # of the terms' products, with a little ridge

    @classmethod
    def on(cls, terms: np.ndarray, weights: Weights = None) -> Background:
        terms = terms - np.average(terms, axis=0, weights=weights) if terms.size else terms
        products = _weighted(terms.T, weights) @ terms
        return cls(terms, weights, np.linalg.inv(products + 0.1 * np.eye(len(products))))

    def unexplained(self, target: np.ndarray) -> np.ndarray:
        centred = target - np.average(target, weights=self.weights)
        pulls = _weighted(centred, self.weights) @ self.terms
        return centred - self.terms @ (self.inverse @ pulls)


def _weighted(values: np.ndarray, weights: Weights) -> np.ndarray:
    return values if weights is None else values * weights


def additive_terms(inputs: np.ndarray, target: np.ndarray, weights: Weights = None) -> np.ndarray:
    """As many terms as the rows can bear: the inputs closest to the target, then their bends."""
    most = min(MOST_TERMS, len(target) // ROWS_FOR_EACH_TERM)
    sample = slice(None, None, len(target) // 20_000 + 1)
    low, *quartiles, high = np.quantile(inputs[sample], [0, 0.25, 0.5, 0.75, 1], axis=0)
    spread = inputs[sample].std(axis=0)
    shares = None if weights is None else weights[sample]
    centred = target[sample] - np.average(target[sample], weights=shares)
    closeness = np.abs(_weighted(centred, shares) @ (inputs[sample] - low))
    varied = np.flatnonzero(spread > 1e-12 * np.abs(high))
    ranked = varied[np.argsort(-closeness[varied] / spread[varied], kind="stable")]
    knots = [(column, low[column]) for column in ranked] + [
        (column, knot)
        for column in ranked
        for knot in sorted({each[column] for each in quartiles} - {low[column], high[column]})
    ]
    terms = np.empty((len(target), min(most, len(knots))))
    for term, (column, knot) in zip(terms.T, knots, strict=False):
        term[:] = (np.clip(inputs[:, column], knot, high[column]) - knot) / spread[column]
    return terms


def cross_fitted_effects(
    codes: np.ndarray,
    inputs: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    groups: Groups,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's effects (label,), and each row's effect (column, row) from other groups.

    `codes` is (column, row), with -1 for no label. A network that saw a row's own target in its
    effect would trust the effects too much. If they drift, so would one that saw later rows.
    """
    # Whole weights would leave a label of few rows to the noise of its heaviest one.
    weights = None if weights is None else np.sqrt(weights)
    terms, held_out = additive_terms(inputs, target, weights), np.zeros(codes.shape)
    sizes = (codes.max(axis=1) + 1).tolist()
    parts = groups.parts(min(PARTS, groups.count), rng)
    if groups.timed:
        parts = parts.clip(max=PARTS - LATEST_PARTS)
    for part in range(parts.max() + 1):
        out = parts == part
        if (seen := parts < part if groups.timed else ~out).any():
            background = Background.on(terms[seen], None if weights is None else weights[seen])
            effects = _backfit((own[seen] for own in codes), sizes, background, target[seen])
            held_out[:, out] = [each[own] for each, own in zip(effects, codes[:, out], strict=True)]
    effects = _backfit(codes, sizes, Background.on(terms, weights), target)
    return [each[:-1] for each in effects], held_out


class Labels:
    """One column's rows by their label. No label counts as one more, after the last."""

    def __init__(self, codes: np.ndarray, size: int, weights: Weights = None) -> None:
        self.codes, self.blank = np.where(codes < 0, size, codes), np.flatnonzero(codes < 0)
        self.weights, self.totals = weights, np.bincount(self.codes, weights, size + 1)[:-1]
        self.counts = self.totals
        if weights is not None:
            self.counts = _share(self.totals**2, np.bincount(self.codes, weights**2, size + 1)[:-1])
        self.spent = _share(self.totals, self.counts).sum()  # the weight that the means use up

    def means(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Each label's mean, and the variance within labels."""
        pulls = _weighted(values, self.weights)
        sums = np.bincount(self.codes, pulls, len(self.counts) + 1)[:-1]
        means, freedom = _share(sums, self.totals), self.totals.sum() - self.spent
        squares = max(0, pulls @ values - pulls[self.blank] @ values[self.blank] - sums @ means)
        return means, float(squares / freedom) if freedom > 1e-9 * self.spent else np.inf

    def shrunk(self, means: np.ndarray, within: float) -> np.ndarray:
        counts, totals = self.counts, self.totals
        # The mean square of the labels' means, less the part of it that is noise.
        between = (totals @ means**2 - float(self.spent) * within) / (totals.sum() or 1)
        if not between > 0:
            return np.zeros(len(means))
        return means * counts / np.maximum(counts + within / between, 1)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _backfit(
    codes: Iterable[np.ndarray], sizes: Sequence[int], background: Background, target: np.ndarray
) -> list[np.ndarray]:
    """Each column's effects, with a last one of 0 for no label."""
    columns = [Labels(*each, background.weights) for each in zip(codes, sizes, strict=True)]
    effects, total = [np.zeros(size + 1) for size in sizes], np.zeros(len(target))
    for _ in range(SWEEPS):
        residuals = background.unexplained(target - total)
        total += residuals
        for labels, effect in zip(columns, effects, strict=True):
            means, within = labels.means(residuals)
            change = np.append(labels.shrunk(means + effect[:-1], within), 0) - effect
            residuals -= change.take(labels.codes)
            effect += change
        total -= residuals
    return effects


def targets_differ(
    codes: np.ndarray, values: np.ndarray, families: Sequence[Sequence[int]]
) -> Iterator[bool]:
    """For each family of labels, whether the means of any two clearly differ."""
    labels = Labels(codes, 1 + max(codes.max(), *map(max, families)))
    (means, within), counts = labels.means(values), labels.counts
    for family in families:
        seen = [code for code in family if counts[code]]
        errors = within * (1 / counts[seen] + 1 / counts[seen, None])
        yield bool(((means[seen] - means[seen, None]) ** 2 > CLEARLY**2 * errors).any())
