"""AdamW's steps in torch, with every network's step in the same batched multiplies."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training.adam_steps import BETAS, EPSILON, Course, Steps
from ensemble_cli.training.batched import Pass
from ensemble_cli.training.gpu import Replay
from ensemble_cli.training.torch_engine import TorchEngine

GPU_PIECES = 32
"""The update gives a small tensor to one multiprocessor, so the weights are handed over as many."""


class TensorStepper:
    def __init__(self, course: Course, device: str) -> None:
        self.course, self.engine = course, TorchEngine(course.shape, device)
        self.flat, self.kept = self.array(course.start), self.array(course.kept)
        self.layers, self.taken = course.shape.split(self.flat), self.flat.new_zeros(())
        self.gradient, mean, square = (torch.zeros_like(self.flat) for _ in range(3))
        piece = -(-self.flat.numel() // (4 * (1 if device == "cpu" else GPU_PIECES))) * 4
        self.pieces = [a.view(-1).split(piece) for a in (self.flat, self.gradient, mean, square)]
        self.replay = None if device == "cpu" else Replay(device)

    def array(self, values: np.ndarray) -> Tensor:
        return self.engine.array(values)

    def to_numpy(self, values: Tensor) -> np.ndarray:
        return self.engine.to_numpy(values)

    def weights(self) -> np.ndarray:
        return self.to_numpy(self.flat)

    def take(self, steps: Steps, running: np.ndarray) -> None:
        take = partial(self._steps, steps.table)
        rows, shares = steps.rows.transpose(0, 1), steps.shares.transpose(0, 1)
        if self.replay:
            rates, offsets = self.array(steps.rates), self.array(steps.offsets)
            self.replay.in_pieces(take, rows, shares, rates, offsets)
        else:
            take(rows, shares, steps.rates.tolist(), steps.offsets.tolist())

    def _steps(self, table: Tensor, *each: Any) -> None:
        for arguments in zip(*each, strict=True):
            self._step(table, *arguments)

    def _mask(self, offset: int | Tensor, cells: int) -> Tensor:
        if isinstance(offset, int):
            return self.kept[offset : offset + cells]
        return self.kept[offset + torch.arange(cells, device=offset.device)]

    def _step(self, table: Tensor, rows: Tensor, shares: Tensor, rate: Any, offsets: Any) -> None:
        """The rate and the masks' offsets are numbers, or tensors where the step is replayed."""
        course, shape, team = self.course, self.course.shape, self.course.team
        drawn = table.index_select(0, rows.reshape(-1)).view(*rows.shape, -1).mT
        masks = [
            self._mask(offset, rows.numel() * units).view(*rows.shape, units).mT
            for offset, units in zip(offsets, shape.hidden, strict=False)
        ]
        forward = Pass(shape, self.layers, drawn[:, : shape.inputs], masks)
        residuals = course.likelihood.slopes(forward.output, drawn[:, shape.inputs :])
        if team.penalty:
            outputs = forward.output.view(-1, team.size, course.batch)
            apart = outputs - outputs.mean(1, keepdim=True)
            residuals -= team.penalty * apart.view_as(residuals)
        torch.cat(forward.gradient(residuals.mul_(shares[:, None])), 1, out=self.gradient)
        self.taken += 1
        weights, gradient, mean, square = self.pieces
        # The kernel behind torch.optim.AdamW(fused=True), which takes a second to import.
        torch._fused_adamw_(
            weights, gradient, mean, square, [], [self.taken] * len(weights),
            lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=course.decay, eps=EPSILON,
            amsgrad=False, maximize=False,
        )  # fmt: skip
