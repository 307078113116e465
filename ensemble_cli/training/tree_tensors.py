"""The trees of `tree_kernel`, grown by operations on whole tensors, for a GPU."""

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training.boosted_trees import BINS, Ground, Lots
from ensemble_cli.training.gpu import Replay

COPIES = 8
"""The rows are dealt among so many copies of each sum, since additions to one cell queue up."""
GRID = 2.0**24


class TensorGrower:
    def __init__(self, ground: Ground, depth: int, device: str) -> None:
        arrays = ground.codes, ground.shifts, ground.weights, ground.wanted, ground.start
        codes, shifts, self.weights, self.wanted, self._outputs = (
            torch.tensor(each, device=device) for each in arrays
        )
        self.ground, self.codes, self.shifts = ground, codes.short(), shifts.short()
        models, width, rows = self._outputs.shape
        self._gains = codes.new_zeros(models, len(codes), dtype=torch.float64)
        self.questions = codes.new_zeros(models, depth, 2, dtype=torch.int64)
        self.leaves = self._outputs.new_zeros(models, width, 1 << depth)
        self.copy = torch.arange(rows, device=device).expand(models, -1) % COPIES
        self.ends, self.replay = torch.arange(1, BINS + 2, device=device), Replay(device)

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
        pulls = _summable(weights * torch.cat([slopes, curvatures.mean(1, keepdim=True)], 1))
        shifts = self.shifts[tried][..., None]
        offsets = (draws[..., None] * (1 << shifts)).short()
        leasts = ((self.ends << shifts) - offsets).clamp_(min=1)
        questions = torch.stack([tried[..., None].expand_as(leasts), leasts], -1).flatten(2, 3)
        leaf = self.copy  # (model, row): the copy, and then a bit for each answer
        for level in range(tried.shape[1]):
            steps = self.codes[tried[:, level]].add_(offsets[:, level]) >> shifts[:, level]
            places = torch.add(steps, leaf[:, None], alpha=BINS + 1)
            sums = _sums(pulls[:, None], places[:, :, None], (BINS + 1) << level)
            gain, best = _best_split(sums.unflatten(-1, (-1, BINS + 1)), ground.ridge)
            asked = questions[:, level].gather(1, best[..., None].expand(-1, 1, 2))[:, 0]
            self.questions[:, level] = asked
            self._gains.scatter_add_(1, asked[:, :1], gain)
            leaf = torch.add(self.codes[asked[:, 0]] >= asked[:, 1:], leaf, alpha=2)

        count, both = self.leaves.shape[2], _summable(weights * torch.stack([slopes, curvatures]))
        pulled, curved = _sums(both, leaf[:, None], count)
        self.leaves.copy_(-ground.rate * pulled / (curved + ground.ridge))
        self._outputs += self.leaves.gather(2, (leaf % count)[:, None].expand_as(self._outputs))


def _summable(values: Tensor) -> Tensor:
    """On a grid where sums are exact, so that the order of adding cannot change a result."""
    return (values * GRID).round_().div_(GRID).double()


def _sums(values: Tensor, places: Tensor, cells: int) -> Tensor:
    """(..., cell): the values (..., row) added up by place, and then over the copies."""
    values, places = torch.broadcast_tensors(values, places)
    sums = values.new_zeros(*values.shape[:-1], COPIES * cells).scatter_add_(-1, places, values)
    return sums.unflatten(-1, (COPIES, cells)).sum(-2)


def _best_split(sums: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """From (model, attempt, output + 1, leaf, step): the gain, and which attempt and step."""
    left = sums.cumsum(-1)
    sides = torch.cat([left, left[..., -1:] - left], 3)
    scores = (sides[:, :, :-1].square() / (sides[:, :, -1:] + ridge)).sum((2, 3))
    unsplit = sides[:, :, -1, left.shape[3] :, 1:].sum(2) == 0
    before = scores[:, :1, -1].clone()
    scores[..., 1:].masked_fill_(unsplit, -1)
    score, best = scores.flatten(1).max(1, keepdim=True)
    return (score - before).clamp_(min=0), best
