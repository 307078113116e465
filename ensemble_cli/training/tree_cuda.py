"""The trees of `tree_kernel`, grown on a GPU with a thread for each row."""

from typing import Any

import numpy as np
import torch
from numba import cuda, float64
from torch import Tensor

from ensemble_cli.training import launching
from ensemble_cli.training.boosted_trees import BINS, Ground, Lots
from ensemble_cli.training.gpu import Replay

COPIES = 8
"""The rows are dealt among so many copies of each sum, since additions to one cell queue up."""
GRID = 2.0**24
STEPS, LEAVES, THREADS = BINS + 1, 16, 256
"""A block scores every step of so many leaves at once, or adds up so many rows."""


class CudaGrower:
    def __init__(self, ground: Ground, depth: int, device: str) -> None:
        arrays = ground.codes, ground.shifts, ground.weights, ground.wanted, ground.start
        self.codes, self.shifts, self.weights, self.wanted, self._outputs = (
            torch.tensor(each, device=device) for each in arrays
        )
        self.ground, self.replay = ground, Replay(device)
        models, width, rows = self._outputs.shape
        self._gains = self.codes.new_zeros(models, len(self.codes), dtype=torch.float64)
        self.questions = self.codes.new_zeros(models, depth, 2, dtype=torch.int64)
        self.leaves = self._outputs.new_zeros(models, width, 1 << depth)
        self.copies = torch.arange(rows, device=device) % COPIES << depth

    def outputs(self) -> np.ndarray:
        return self._outputs.cpu().numpy()

    def gains(self) -> np.ndarray:
        return self._gains.cpu().numpy()

    def grow(self, block: Lots) -> tuple[np.ndarray, np.ndarray]:
        questions, leaves = [], []
        for lots in block:
            self.replay(self._tree, *map(torch.from_numpy, lots))
            questions.append(self.questions.clone())
            leaves.append(self.leaves.clone())
        return torch.stack(questions).cpu().numpy(), torch.stack(leaves).cpu().numpy()

    def _tree(self, tried: Tensor, drawn: Tensor, draws: Tensor) -> None:
        ground, weights = self.ground, (self.weights * drawn)[:, None]
        slopes, curvatures = ground.likelihood.derivatives(self._outputs, self.wanted)
        pulls = _summable(weights * torch.cat([curvatures.mean(1, keepdim=True), slopes], 1))
        shifts = self.shifts[tried].long()
        leaf = self._ask(torch.stack([tried, (draws * (1 << shifts)).long(), shifts], -1), pulls)
        both = _summable(weights * torch.stack([slopes, curvatures]))
        sums = both.new_zeros(*both.shape[:-1], COPIES * self.leaves.shape[2])
        sums.scatter_add_(-1, (leaf + self.copies)[:, None].expand_as(both), both)
        pulled, curved = sums.unflatten(-1, (COPIES, -1)).sum(-2)
        self.leaves.copy_(-ground.rate * pulled / (curved + ground.ridge))
        self._outputs += self.leaves.gather(2, leaf[:, None].expand_as(self._outputs))

    def _ask(self, tried: Tensor, pulls: Tensor) -> Tensor:
        """Choose the questions, and return each row's leaf (model, row).

        `tried` is (model, level, attempt, input and offset and shift), and `pulls` is
        (model, a curvature and each slope, row).
        """
        (models, depth, attempts, _), (_, parts, rows) = tried.shape, pulls.shape
        leaf, blocks = tried.new_zeros(models, rows), -(-rows // THREADS)
        sums = pulls.new_zeros(models, attempts, parts, 1 << depth - 1, COPIES, STEPS)
        gains, best = pulls.new_empty(models, attempts, STEPS), tried.new_empty(models)
        both, bound = (self.codes, tried, leaf), launching.bound
        tally = bound(_tally, (blocks, attempts, models), THREADS, sums, pulls, *both)
        score = bound(_score, (attempts, models), (STEPS, LEAVES), gains, sums, self.ground.ridge)
        written = self.questions, self._gains
        answer = bound(_answer, (blocks, models), THREADS, *written, gains, best, *both)
        for level in range(depth):
            tally(level)
            score(level)
            torch.argmax(gains.flatten(1), 1, out=best)
            answer(level)
        return leaf


def _summable(values: Tensor) -> Tensor:
    """On a grid where sums are exact, so that the order of adding cannot change a result."""
    return (values * GRID).round_().div_(GRID).double()


@launching.kernel
def _tally(sums: Any, pulls: Any, codes: Any, tried: Any, leaf: Any, level: int) -> None:
    row, attempt, model = cuda.grid(1), cuda.blockIdx.y, cuda.blockIdx.z
    if row < codes.shape[1]:
        column, offset, shift = tried[model, level, attempt]
        place = leaf[model, row], cuda.blockIdx.x % COPIES, codes[column, row] + offset >> shift
        for part in range(pulls.shape[1]):
            if pulls[model, part, row]:
                cuda.atomic.add(sums[model, attempt, part], place, pulls[model, part, row])


@launching.kernel
def _score(gains: Any, sums: Any, ridge: float, level: int) -> None:
    """What a split above each step would add to Σ slope²/curvature. It leaves `sums` at zero."""
    step, lane, attempt, model = (
        cuda.threadIdx.x,
        cuda.threadIdx.y,
        cuda.blockIdx.x,
        cuda.blockIdx.y,
    )
    totals = cuda.shared.array((2, LEAVES, STEPS), float64)
    own, shared = sums[model, attempt], totals[0]
    gain = above = one = other = both = 0.0
    for leaf in range(lane, max(1 << level, LEAVES), LEAVES):
        for part in range(len(own)):
            here = left = whole = 0.0
            for copy in range(COPIES if leaf < 1 << level else 0):
                here += own[part, leaf, copy, step]
                own[part, leaf, copy, step] = 0
            shared[lane, step] = here
            cuda.syncthreads()
            for below in range(STEPS):
                whole += shared[lane, below]
                left = whole if below == step else left
            cuda.syncthreads()
            if part == 0:
                one, other, both = left + ridge, whole - left + ridge, whole + ridge
                above += whole - left
            else:
                gain += left**2 / one + (whole - left) ** 2 / other - whole**2 / both
    totals[0, lane, step], totals[1, lane, step] = gain, above
    cuda.syncthreads()
    if lane == 0:
        for each in range(1, LEAVES):
            gain, above = gain + totals[0, each, step], above + totals[1, each, step]
        gains[model, attempt, step] = gain if above or not step else -np.inf


@launching.kernel
def _answer(
    questions: Any, totals: Any, gains: Any, best: Any, codes: Any, tried: Any, leaf: Any,
    level: int,
) -> None:  # fmt: skip
    row, model = cuda.grid(1), cuda.blockIdx.y
    attempt, step = divmod(best[model], STEPS)
    column, offset, shift = tried[model, level, attempt]
    least = (step + 1 << shift) - offset
    if row < codes.shape[1]:
        leaf[model, row] = 2 * leaf[model, row] + (codes[column, row] >= least)
    if row == 0:
        questions[model, level, 0], questions[model, level, 1] = column, least
        totals[model, column] += max(gains[model, attempt, step], 0.0)
