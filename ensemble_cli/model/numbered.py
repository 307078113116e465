"""Finding the numbers that are really labels, such as those of shops or schools."""

import numpy as np

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.label_effects import Background, Labels, additive_terms

FEWEST, ROWS_FOR_EACH = 21, 3
"""Of fewer values, trees and ramps tell each apart."""
MOST_COLUMNS, SAMPLE_ROWS = 4, 50_000
LEAST_SHARE = 0.03
"""Of the variance that an additive model leaves, what a column's values must predict."""
LARGE_STEP, BY_CHANCE, MARGIN = 1.5, 0.22, 2
"""A squared step between neighbouring values' means, over what noise gives on average; how often
noise exceeds it; and five times the deviation of that count for one step."""
JAGGED = 0.5
PRIOR_ROWS = 2
"""A label's mean is shrunk as if it had so many more rows of 0."""


def numbered_labels(
    rows: Dataset, inputs: np.ndarray, targets: list[np.ndarray], groups: Groups
) -> list[int]:
    """The columns of whole numbers in which each value has an effect unlike its neighbours'.

    `inputs` are the rows' features. Only one row of a group counts, since the others are alike.
    """
    ids = np.arange(len(inputs)) if groups.timed else groups.ids
    independent = np.unique(ids, return_index=True)[1]
    sample, candidates = independent[:: len(independent) // SAMPLE_ROWS + 1], {}
    for index, column in enumerate(rows.columns):
        cells = rows.inputs[:, index]
        if column.kind == "number" and not (cells > np.floor(cells)).any():
            values, codes = np.unique(cells[sample], return_inverse=True)
            count = int(np.isfinite(values).sum())
            if FEWEST <= count <= (codes < count).sum() / ROWS_FOR_EACH:
                candidates[index] = Labels(np.where(codes < count, codes, -1), count)
    shares = dict.fromkeys(candidates, 0.0)
    for target in targets if candidates else ():
        own = target[sample]
        residuals = Background.on(additive_terms(inputs[sample], own)).unexplained(own)
        for index, labels in candidates.items():
            shares[index] = max(shares[index], _explained(labels, own, residuals))
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_COLUMNS]
    return sorted(index for index in ranked if shares[index] >= LEAST_SHARE)


def _explained(labels: Labels, target: np.ndarray, residuals: np.ndarray) -> float:
    """What the labels explain of the residuals, or 0 if their means are noise or lie on a curve.

    A curve says more than labels do of a value that is new, such as next year.
    """
    means, within = labels.means(residuals)
    noise = within * (1 / labels.counts[1:] + 1 / labels.counts[:-1])
    large = np.diff(means) ** 2 > LARGE_STEP * noise
    real = large.mean() >= min(0.5, BY_CHANCE + MARGIN / np.sqrt(len(large)))
    if not (real and _is_jagged(means) and _is_jagged(labels.means(target)[0])):
        return 0.0
    # Each row is predicted by the others of its label, so that rare, wild values earn nothing.
    present = labels.codes < len(means)
    codes, own = labels.codes[present], residuals[present]
    others = ((labels.counts * means)[codes] - own) / (labels.counts[codes] - 1 + PRIOR_ROWS)
    return float(1 - np.mean((own - others) ** 2) / np.mean(own**2))


def _is_jagged(means: np.ndarray) -> bool:
    """By von Neumann's ratio, which is 1 if their order says nothing."""
    return bool(np.mean(np.diff(means) ** 2) > JAGGED * 2 * means.var())
