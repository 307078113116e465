"""Learning a model's `Spread` from its stand-ins' errors."""

from collections.abc import Sequence

import numpy as np

from ensemble_cli.analysis.importance import StandIn
from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.spread import OWN_SIGNALS, Spread, Territory, disagreement
from ensemble_cli.training.ranking import highest
from ensemble_cli.training.scales import learn_scales

PARTS, AXES, CENTRES, LEAST_IN_CENTRE, SAMPLE_ROWS = 5, 32, 40, 4, 4000
BEYOND = 0.7
"""A row outside the training rows is so on two counts: by its distance, and by an input's range."""


def learn_spread(
    stand_ins: Sequence[StandIn],
    held_out: Dataset,
    groups: Groups,
    inputs: np.ndarray,
    trained: np.ndarray,
    source: np.ndarray,
    families: np.ndarray,
    variances: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Spread, np.ndarray]:
    """The spread, and the scales (row, below and above) that other rows give each held-out one.

    held_out, groups, inputs    the stand-ins' rows in turn, with their inputs to the final model
    trained                     (row, feature): all of the final model's training inputs
    source                      (feature,): the column behind each
    variances                   (column,): how much of the target's variance each explains
    """
    sample = trained[rng.permutation(len(trained))[:SAMPLE_ROWS]].astype(float)
    own = np.bincount(source, sample.var(axis=0), len(variances))
    stretch = np.sqrt(np.divide(variances, own, out=np.zeros(len(own)), where=own > 0))[source]
    territory = _territory(sample, stretch, rng)
    predictions = np.concatenate([each.predictions for each in stand_ins])
    apart = np.concatenate(list(map(_disagreement, stand_ins)))
    signals = np.hstack([inputs, predictions, apart, territory.distances(inputs)])

    errors, weights = held_out.target - predictions[:, 0], held_out.row_weights
    if groups.timed:  # which way the latest rows drifted says nothing of the next ones
        errors = np.abs(errors) * rng.permutation(np.resize([-1, 1], len(errors)))
    parts = groups.parts(min(PARTS, groups.count), rng)
    network, logs = learn_scales(signals, errors, weights, parts)
    z = errors / np.exp(np.where(errors > 0, logs[:, 1], logs[:, 0]))

    limits = np.array([
        np.r_[trained.min(axis=0), np.zeros(OWN_SIGNALS)],
        np.r_[trained.max(axis=0), 0, apart.max(), territory.distances(sample).max()],
    ])  # fmt: skip
    limits[1, -1] = max(limits[1, -1], signals[:, -1].max())
    gains = np.r_[BEYOND * stretch, 0, 1, BEYOND]
    complete = [not column.gaps for column in held_out.columns]
    labelled = [column.labelled for column in held_out.columns]
    unknown = variances * np.array([complete, labelled])
    below, above = (HeldOutErrors.of(sign * z, weights, groups.count) for sign in (-1, 1))
    spread = Spread(families, territory, network, limits, gains, unknown, below, above)
    return spread, np.exp(logs)


def _disagreement(stand_in: StandIn) -> np.ndarray:
    ensemble = stand_in.ensemble
    return disagreement(ensemble.each(stand_in.inputs)[..., 0], ensemble.weights)


def _territory(sample: np.ndarray, stretch: np.ndarray, rng: np.random.Generator) -> Territory:
    """A few rounds of k-means on the inputs that matter most. No centre stands for few rows."""
    axes = highest(stretch * sample.std(axis=0), AXES)
    points = np.unique(sample[:, axes] * stretch[axes], axis=0)
    count = max(1, min(CENTRES, len(points) // (2 * LEAST_IN_CENTRE)))
    centres = points[rng.permutation(len(points))[:count]]
    for _ in range(5):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        inside = nearest == np.arange(len(centres))[:, None]
        inside = inside[inside.sum(axis=1) >= min(LEAST_IN_CENTRE, len(points))]
        centres = inside @ points / inside.sum(axis=1, keepdims=True)
    return Territory(axes, stretch[axes], centres)
