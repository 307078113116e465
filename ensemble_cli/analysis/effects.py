"""Partial dependence (Friedman 2001) of a fitted model on the user's own columns, in bins."""

from concurrent.futures import Executor

import numpy as np

from ensemble_cli.analysis.importance import spread_sample
from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.model.insight import Effect
from ensemble_cli.model.model import Predictor

COLUMNS, BINS, BACKGROUND_ROWS = 6, 12, 64
LEAST_IN_BIN, SAMPLE_ROWS = 3, 20_000


def effects(
    predictor: Predictor,
    rows: Dataset,
    importance: np.ndarray,
    rng: np.random.Generator,
    threads: Executor,
) -> tuple[Effect, ...]:
    """Of the most important columns. Some rows are given each bin's values in turn."""
    rows = rows.where(rng.permutation(len(rows.target))[:SAMPLE_ROWS])
    background = rows.inputs[spread_sample(rows.row_weights, BACKGROUND_ROWS, rng, rows.target)]
    ranked, made = np.argsort(-importance, kind="stable")[:COLUMNS], []
    for index in ranked[importance[ranked] > 0].tolist():
        if len(bins := _bins(rows.columns[index], rows.inputs[:, index])) < 2:
            continue
        cells, order = np.tile(background, (len(bins), 1, 1)), rng.permutation(BACKGROUND_ROWS)
        for own, values in zip(cells, bins, strict=True):
            own[:, index] = values[((order + 0.5) * len(values) / BACKGROUND_ROWS).astype(int)]
        made.append(threads.submit(_effect, predictor, index, bins, cells))
    return tuple(each.result() for each in made)


def _effect(predictor: Predictor, index: int, bins: list[np.ndarray], cells: np.ndarray) -> Effect:
    inputs = predictor.preprocessing.encode(cells.reshape(-1, cells.shape[2]))
    predictions = predictor.ensemble.predict(inputs)  # in single precision, for half the time
    means = predictions.reshape(*cells.shape[:2], -1).mean(axis=1)
    return Effect(index, np.array([values.mean() for values in bins]), means)


def _bins(column: Column, cells: np.ndarray) -> list[np.ndarray]:
    """The sorted cells of each: the commonest labels or runs of numbers, and then the blanks."""
    present, blanks = np.sort(cells[~np.isnan(cells)]), cells[np.isnan(cells)]
    starts = np.unique(present, return_index=True)[1]
    if not column.labelled and len(starts) > BINS:
        count = max(1, min(BINS, len(present) // LEAST_IN_BIN))
        cuts = np.arange(count) * len(present) // count
        # A value that many rows share stays whole, and apart from its neighbours.
        heaps = np.flatnonzero(np.diff(starts, append=len(present)) > len(present) / count)
        ends = np.r_[starts, len(present)][heaps + 1]
        starts = np.union1d(np.searchsorted(present, present[cuts]), ends[ends < len(present)])
    bins = sorted(np.split(present, starts[1:]), key=len, reverse=True)[: 2 * BINS]
    bins = bins[:BINS] if column.labelled else bins
    kept = sorted((each for each in bins if len(each) >= LEAST_IN_BIN), key=lambda each: each[0])
    return kept + [blanks] * (len(blanks) >= LEAST_IN_BIN)
