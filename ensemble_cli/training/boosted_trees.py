"""Gradient boosting of oblivious trees, for several overlapping sets of rows in step.

The models share one number of trees: that at which the rows they leave out are predicted best.
"""

from dataclasses import dataclass

import numpy as np

from ensemble_cli.model.members.trees import Trees
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows

THRESHOLDS, MOST_ROWS = 255, 100_000
RIDGE, ROW_SHARE = 1.0, 0.7
MANY_CLASSES, SKETCH = 16, 6
BLOCK, PATIENCE = 10, 40
"""Trees between two looks at the held-out loss, and trees to wait for a better one."""


@dataclass(frozen=True)
class Boosted:
    depth: int
    rate: float
    trees: int  # at most
    attempts: int  # the most inputs that are tried for one question

    def grow(self, rows: Rows, seen: np.ndarray, seed: Seed) -> tuple[list[Trees], np.ndarray]:
        """A model for each mask of rows in `seen`, and what each input gained (model, input)."""
        from ensemble_cli.training.tree_kernel import BINS, grow_trees

        rng, likelihood, models = seed.rng(), rows.likelihood, len(seen)
        if len(rows) > MOST_ROWS:
            sample = np.sort(rng.choice(len(rows), MOST_ROWS, replace=False))
            rows, seen = rows.take(sample), seen[:, sample]
        thresholds = list(map(_thresholds, rows.inputs.T))
        codes = np.array(
            list(map(np.searchsorted, thresholds, rows.inputs.T, strict=True)), np.uint8
        )
        counts = np.array(list(map(len, thresholds)))
        shifts = np.ceil(np.log2(np.maximum((counts + 1) / BINS, 1))).astype(np.uint8)
        weights, held_out = (
            rows.weighted(each).astype(np.float32, order="C") for each in (seen, ~seen)
        )
        start = np.array([likelihood.constant(rows.target, own) for own in weights], np.float32)
        outputs = np.repeat(start[..., None], len(rows), axis=2)  # (model, output, row)
        questions = np.zeros((self.trees, models, self.depth, 2), np.int64)
        leaves = np.zeros((self.trees, models, likelihood.outputs, 1 << self.depth), np.float32)
        gains, ridge = np.zeros((models, len(codes))), RIDGE * likelihood.typical_curvature
        shape = models, self.depth, min(self.attempts, int(np.ceil(0.7 * len(codes))))
        losses, kept = [], self.trees
        for first in range(0, self.trees, BLOCK):
            block = _inputs_to_try(gains, counts, (models, BLOCK, *shape[1:]), rng)
            for tree, tried in zip(range(first, self.trees), block, strict=False):
                slopes, curvatures = likelihood.derivatives(outputs, rows.target)
                drawn = weights * (rng.random(len(rows), np.float32) < ROW_SHARE)
                grow_trees(
                    codes, counts, shifts, tried, rng.random(shape), drawn, _guides(slopes, rng),
                    slopes, curvatures, self.rate, ridge, outputs, questions[tree], leaves[tree],
                    gains,
                )  # fmt: skip
            if held_out.any():
                residuals = likelihood.residuals(outputs.mT, rows.target).ravel()
                losses.append(float(likelihood.mean_loss(residuals, held_out.ravel())))
                kept = (int(np.argmin(losses)) + 1) * BLOCK
                if first > 1.2 * kept + PATIENCE:
                    break
        leaves[0] += start[..., None]
        each = zip(questions[:kept].swapaxes(0, 1), leaves[:kept].swapaxes(0, 1), strict=True)
        return [_trees(asked, values, thresholds) for asked, values in each], gains


def _guides(slopes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of many classes' slopes, a few random projections (Iosipoi and Vakhrushev 2022)."""
    if slopes.shape[1] <= MANY_CLASSES:
        return slopes
    return rng.standard_normal((SKETCH, slopes.shape[1]), np.float32) / SKETCH**0.5 @ slopes


def _thresholds(cells: np.ndarray) -> np.ndarray:
    """Between distinct values, and a hair off the middle so that no new value falls on one."""
    values, counts = np.unique(cells, return_counts=True)
    gaps = np.arange(len(values) - 1)
    if len(gaps) > THRESHOLDS:
        gaps = np.unique(np.searchsorted(np.cumsum(counts), np.linspace(0, len(cells), THRESHOLDS)))
        gaps = gaps[gaps < len(values) - 1]
    return values[gaps] + 0.5001 * np.diff(values.astype(float))[gaps]


def _inputs_to_try(
    gains: np.ndarray, counts: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """(tree, model, depth, attempt), without repeats, and more often those that have helped."""
    odds = (gains + gains.mean(axis=1, keepdims=True) + 1e-20) * (counts > 0) + 1e-30
    keys = rng.standard_exponential((*shape[:-1], len(counts)), np.float32) / odds[:, None, None]
    chosen = np.argpartition(keys, shape[-1] - 1)[..., : shape[-1]]
    return np.ascontiguousarray(chosen.swapaxes(0, 1))


def _trees(questions: np.ndarray, leaves: np.ndarray, thresholds: list[np.ndarray]) -> Trees:
    asked, numbers = np.unique(questions @ [2 * (THRESHOLDS + 1), 1], return_inverse=True)
    source, least = np.divmod(asked, 2 * (THRESHOLDS + 1))
    values = [
        thresholds[column][code - 1] if code <= len(thresholds[column]) else np.inf
        for column, code in zip(source.tolist(), least.tolist(), strict=True)
    ]
    levels = np.ascontiguousarray(numbers.reshape(len(questions), -1).T, np.int32)
    return Trees(source, np.array(values), levels, np.ascontiguousarray(leaves.swapaxes(0, 1)))
