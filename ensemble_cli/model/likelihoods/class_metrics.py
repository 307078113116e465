"""Scores of a classifier's labels and rankings, without loading scikit-learn."""

import numpy as np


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
        "accuracy": float(np.average(right, weights=weights)),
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
