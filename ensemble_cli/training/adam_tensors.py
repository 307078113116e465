"""AdamW's steps in torch, with every network's step in the same batched multiplies."""

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training.adam_steps import BETAS, EPSILON, Course, Steps
from ensemble_cli.training.batched import Pass
from ensemble_cli.training.torch_engine import TorchEngine


class TensorStepper:
    def __init__(self, course: Course, device: str) -> None:
        self.course, self.engine = course, TorchEngine(course.shape, device)
        self.flat, self.kept = self.array(course.start), self.array(course.kept)
        self.layers, self.taken = course.shape.split(self.flat), self.flat.new_zeros(())
        self.gradient, self.mean, self.square = (torch.zeros_like(self.flat) for _ in range(3))

    def array(self, values: np.ndarray) -> Tensor:
        return self.engine.array(values)

    def to_numpy(self, values: Tensor) -> np.ndarray:
        return self.engine.to_numpy(values)

    def weights(self) -> np.ndarray:
        return self.to_numpy(self.flat)

    def take(self, steps: Steps, running: np.ndarray) -> None:
        rows, shares = steps.rows.unbind(1), steps.shares.unbind(1)
        for each in zip(rows, shares, steps.rates.tolist(), steps.offsets.tolist(), strict=True):
            self._step(steps.table, *each)

    def _step(
        self, table: Tensor, rows: Tensor, shares: Tensor, rate: float, offsets: list[int]
    ) -> None:
        course, shape, team = self.course, self.course.shape, self.course.team
        drawn = table.index_select(0, rows.reshape(-1)).view(*rows.shape, -1).mT
        masks = [
            self.kept[offset : offset + rows.numel() * units].view(*rows.shape, units).mT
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
        # The kernel behind torch.optim.AdamW(fused=True), which takes a second to import.
        torch._fused_adamw_(
            [self.flat], [self.gradient], [self.mean], [self.square], [], [self.taken],
            lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=course.decay, eps=EPSILON,
            amsgrad=False, maximize=False,
        )  # fmt: skip
