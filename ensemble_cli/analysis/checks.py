"""Held-out predictions against what happened, in bins that hold no single row."""

import numpy as np

from ensemble_cli.model.forecast import Forecast
from ensemble_cli.model.insight import LEVEL
from ensemble_cli.model.likelihoods.class_metrics import calibration, confusion

BINS, COVERAGE_BINS, LEAST_IN_BIN = 15, 5, 10


def checks(forecast: Forecast, target: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """By name, each where there are rows enough for it:

    agreement    (bin, 4)    the mean prediction and target, and the target's 10% and 90% points
    confusion    (actual class, predicted class)
    calibration  (2, bin)    the probability given, and how often it happened
    coverage     (bin, 4)    the bin's class or least and greatest prediction, as two numbers; the
                             share of its rows that are covered; the intervals' or sets' mean size
    """
    predictions, made = forecast.predictions, {}
    if forecast.likelihood.quadratic:
        place = predictions[:, 0]
        made["agreement"] = np.array([
            [
                *np.average([place[own], target[own]], axis=1, weights=weights[own]),
                *np.quantile(target[own], [0.1, 0.9]),
            ]
            for own in _runs(place, BINS)
        ])  # fmt: skip
        bins = _runs(place, COVERAGE_BINS)
    else:
        made["confusion"] = confusion(predictions, target, weights)
        made["calibration"] = calibration(predictions, target, weights)
        place, bins = target, [np.flatnonzero(target == each) for each in np.unique(target)]
    if forecast.uncertainty.errors.supports(LEVEL):
        figures = np.array(forecast.coverage(target, LEVEL), float)
        made["coverage"] = np.array([
            [place[own].min(), place[own].max(), *np.average(figures[:, own], 1, weights[own])]
            for own in bins
        ])  # fmt: skip
    return made


def _runs(values: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows in order of their values, cut into equal runs."""
    count = max(1, min(most, len(values) // LEAST_IN_BIN))
    return np.array_split(np.argsort(values, kind="stable"), count)
