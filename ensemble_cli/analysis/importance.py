"""Permutation importance, from stand-ins: the same recipe trained without some of the rows."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.training.ranking import highest

SHUFFLED_ROWS, FULLY_SHUFFLED = 500, 32
"""The work: so many predictions times the root of the rows, over at most so many columns."""
TASKS, TASK_CELLS = 8, 1 << 20
"""It is cut into about so many tasks for the threads, or into more so that none has more cells."""


@dataclass(frozen=True, eq=False)
class StandIn:
    ensemble: Ensemble
    rows: np.ndarray  # (row,): rows of the data set that it never saw
    inputs: np.ndarray  # (row, feature): those, as it reads them
    source: np.ndarray  # (feature,): the column behind each
    predictions: np.ndarray  # (row, value), with no choice of the method's made on the row


def loss_rises(
    stand_ins: Sequence[StandIn], dataset: Dataset, rng: np.random.Generator, threads: Executor
) -> tuple[float, np.ndarray]:
    """The held-out loss, and what each column (column,) adds to it when it is shuffled.

    All features of a column move together. A wide table's columns get a first look, and the
    likeliest a second.
    """
    columns, rises = np.arange(len(dataset.columns)), np.zeros(len(dataset.columns))
    budget = SHUFFLED_ROWS * np.sqrt(sum(len(each.rows) for each in stand_ins))
    if len(columns) > FULLY_SHUFFLED:
        budget /= 2
        draws = max(20, budget / len(columns))
        _, rises, changes = _shuffled(stand_ins, dataset, columns, draws, rng, threads)
        columns = highest(changes, FULLY_SHUFFLED)
        rises = np.minimum(rises, changes[columns].min())
    draws = np.clip(budget / len(columns), 200, 4000)
    loss, rises[columns], _ = _shuffled(stand_ins, dataset, columns, draws, rng, threads)
    return loss, rises


def _shuffled(
    stand_ins: Sequence[StandIn],
    dataset: Dataset,
    columns: np.ndarray,
    draws: float,
    rng: np.random.Generator,
    threads: Executor,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, and for each column the mean change in a row's loss and that change's mean size."""
    count, pending = int(np.ceil(draws / len(stand_ins))), []
    for each in stand_ins:
        weights = dataset.row_weights[each.rows]
        drawn = spread_sample(weights, count, rng, each.predictions[:, 0])
        losses = partial(_losses, dataset, each, drawn, spread_sample(weights, count, rng))
        cells = (1 + len(columns)) * count * len(each.source)
        pieces = min(1 + len(columns), max(TASKS // len(stand_ins), 1 + cells // TASK_CELLS))
        pending.append(threads.map(losses, np.array_split(np.r_[-1, columns], pieces)))
    before, *after = np.hstack([np.concatenate(list(each)) for each in pending])
    change = after - before
    return float(before.mean()), change.mean(axis=1), np.abs(change).mean(axis=1)


def _losses(
    dataset: Dataset, stand_in: StandIn, drawn: np.ndarray, lenders: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """(column, row): the drawn rows' losses with that column the lenders'. -1 is no column."""
    own, others, ensemble = stand_in.inputs[drawn], stand_in.inputs[lenders], stand_in.ensemble
    inputs = np.where(stand_in.source == columns[:, None, None], others, own)
    predictions = ensemble.predict(inputs.reshape(-1, own.shape[1]))
    target = dataset.target[stand_in.rows[drawn]]
    misses = ensemble.likelihood.misses(predictions.reshape(len(columns), len(drawn), -1), target)
    return ensemble.likelihood.losses(misses)


def spread_sample(
    weights: np.ndarray, count: int, rng: np.random.Generator, along: np.ndarray | None = None
) -> np.ndarray:
    """`count` rows in random order, in proportion to their weights and evenly `along` a value."""
    order = rng.permutation(len(weights))
    order = order if along is None else order[np.argsort(along[order], kind="stable")]
    cumulative = np.cumsum(weights[order] / weights.max())
    points = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return rng.permutation(order[np.searchsorted(cumulative[:-1], points, side="right")])
