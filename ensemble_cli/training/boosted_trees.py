"""Gradient boosting of oblivious trees, for several overlapping sets of rows in step.

The models share one number of trees: that at which the rows they leave out are predicted best.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members.trees import Trees
from ensemble_cli.seeds import Seed
from ensemble_cli.training.crew import shared
from ensemble_cli.training.rows import Rows

THRESHOLDS, MOST_ROWS = 255, 100_000
BINS = 16
"""An input's thresholds are tried in so many steps at a time, from a random offset."""
RIDGE, ROW_SHARE = 1.0, 0.7
MANY_CLASSES, SKETCH = 16, 6
BLOCK, PATIENCE = 10, 40
"""Trees between two looks at the held-out loss, and trees to wait for a better one."""
GPU_ROWS = 20_000
"""With fewer rows than this in all models together, one core is as fast as a GPU."""
_CODED = WeakKeyDictionary[Rows, tuple[list[np.ndarray], np.ndarray]]()

Lots = Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""For each tree: the inputs to try, a mask of the rows to use, and a draw for each attempt."""


@dataclass(frozen=True, eq=False)
class Ground:
    """What stays the same from tree to tree. `tree_kernel.grow_trees` describes the arrays."""

    codes: np.ndarray
    highest: np.ndarray
    shifts: np.ndarray
    weights: np.ndarray
    wanted: np.ndarray  # (output, row)
    start: np.ndarray  # (model, output, row), the outputs before the first tree
    likelihood: Likelihood
    rate: float

    @property
    def ridge(self) -> float:
        return RIDGE * self.likelihood.typical_curvature


class Grower(Protocol):
    def grow(self, block: Lots) -> tuple[np.ndarray, np.ndarray]:
        """Questions (tree, model, depth, 2) and leaves (tree, model, output, leaf)."""

    def outputs(self) -> np.ndarray:
        """(model, output, row), from the trees so far."""

    def gains(self) -> np.ndarray:
        """(model, input): how much each has lowered the loss so far."""


@dataclass(frozen=True)
class Boosted:
    depth: int
    rate: float
    trees: int  # at most
    attempts: int  # the most inputs that are tried for one question

    def grow(
        self, rows: Rows, seen: np.ndarray, seed: Seed, device: str = "cpu"
    ) -> tuple[list[Trees], np.ndarray]:
        """A model for each mask of rows in `seen`, and what each input gained (model, input)."""
        rng, likelihood, models = seed.rng(), rows.likelihood, len(seen)
        if len(rows) > MOST_ROWS:
            sample = np.sort(rng.choice(len(rows), MOST_ROWS, replace=False))
            rows, seen = rows.take(sample), seen[:, sample]
        thresholds, codes = _coded(rows)
        counts = np.array(list(map(len, thresholds)))
        shifts = np.ceil(np.log2(np.maximum((counts + 1) / BINS, 1))).astype(np.uint8)
        weights, held_out = (
            rows.weighted(each).astype(np.float32, order="C") for each in (seen, ~seen)
        )
        start = np.array([likelihood.constant(rows.target, own) for own in weights], np.float32)
        wanted, outputs = rows.wanted().T.copy(), np.repeat(start[..., None], len(rows), axis=2)
        ground = Ground(codes, counts, shifts, weights, wanted, outputs, likelihood, self.rate)
        grower = self._grower(ground, device, rng)
        shape = models, self.depth, min(self.attempts, int(np.ceil(0.7 * len(codes))))
        blocks, losses, kept = [], [], self.trees
        for first in range(0, self.trees, BLOCK):
            block = _inputs_to_try(grower.gains(), counts, (models, BLOCK, *shape[1:]), rng)
            lots = (
                (tried, rng.random(len(rows), np.float32) < ROW_SHARE, rng.random(shape))
                for tried in block[: self.trees - first]
            )
            blocks.append(grower.grow(lots))
            if held_out.any():
                residuals = likelihood.residuals(grower.outputs().mT, rows.target).ravel()
                losses.append(float(likelihood.mean_loss(residuals, held_out.ravel())))
                kept = (int(np.argmin(losses)) + 1) * BLOCK
                if first > 1.2 * kept + PATIENCE:
                    break
        questions, leaves = (np.concatenate(parts)[:kept] for parts in zip(*blocks, strict=True))
        leaves[0] += start[..., None]
        each = zip(questions.swapaxes(0, 1), leaves.swapaxes(0, 1), strict=True)
        return [_trees(asked, values, thresholds) for asked, values in each], grower.gains()

    def _grower(self, ground: Ground, device: str, rng: np.random.Generator) -> Grower:
        suits = ground.weights.size >= GPU_ROWS and len(ground.wanted) <= MANY_CLASSES
        if device != "cpu" and suits and find_spec("numba_cuda"):
            from ensemble_cli.training.tree_cuda import CudaGrower

            return CudaGrower(ground, self.depth, device)
        from ensemble_cli.training.tree_kernel import KernelGrower

        return KernelGrower(ground, rng)


def guides(slopes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of many classes' slopes, a few random projections (Iosipoi and Vakhrushev 2022)."""
    if slopes.shape[1] <= MANY_CLASSES:
        return slopes
    return rng.standard_normal((SKETCH, slopes.shape[1]), np.float32) / SKETCH**0.5 @ slopes


def _coded(rows: Rows) -> tuple[list[np.ndarray], np.ndarray]:
    """Each input's thresholds, and how many lie below each cell. All models of these rows ask."""
    if rows not in _CODED:
        count, width = rows.inputs.shape
        thresholds, codes = [np.zeros(0)] * width, np.empty((width, count), np.uint8)

        def code(_: int, some: slice) -> None:
            for column in range(width)[some]:
                thresholds[column] = _thresholds(rows.inputs[:, column])
                codes[column] = np.searchsorted(thresholds[column], rows.inputs[:, column])

        shared(code, width, codes.size * 1e-7)
        _CODED[rows] = thresholds, codes
    return _CODED[rows]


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
