"""Scores of a classifier's labels and rankings, without loading scikit-learn."""

import numpy as np

BINS, LEAST_IN_BIN = 10, 5


def class_metrics(
    probabilities: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """Balanced accuracy and AUC are means over the classes that occur, each against the rest."""
    right, totals = probabilities.argmax(axis=1) == target, np.bincount(target, weights)
    present = np.flatnonzero(totals)
    recalls = np.bincount(target, weights * right)[present] / totals[present]
    areas = [np.nan]
    if len(present) > 1:
        curves = (roc(probabilities[:, each], target == each, weights) for each in present)
        areas = [np.trapezoid(hits, false_alarms) for false_alarms, hits in curves]
    return {
        "balanced_accuracy": float(recalls.mean()),
        "auc": float(np.mean(areas)),
    }


def roc(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The false and the true positive rate, as the threshold falls."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    false, true = (
        np.bincount(ranks + 1, weights * side).cumsum() for side in (~positive, positive)
    )
    return false / false[-1], true / true[-1]


def confusion(probabilities: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows of each (actual class, predicted class)."""
    counts = np.zeros((probabilities.shape[1],) * 2)
    np.add.at(counts, (target.astype(int), probabilities.argmax(axis=1)), weights)
    return counts


def calibration(probabilities: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, bin): the mean probability given, and how often it happened. Two classes count as one."""
    shown = np.arange(probabilities.shape[1])[probabilities.shape[1] == 2 :]
    stated, happened = probabilities[:, shown].ravel(), (target[:, None] == shown).ravel()
    bins, weights = np.minimum(stated * BINS, BINS - 1).astype(int), np.repeat(weights, len(shown))
    full = np.bincount(bins) >= min(LEAST_IN_BIN, len(bins) / BINS)
    total, *sums = (np.bincount(bins, weights * each)[full] for each in (1, stated, happened))
    return np.array(sums) / total
