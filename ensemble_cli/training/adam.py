"""AdamW on mini-batches, with every network's step in the same batched multiplies.

The rate rises over the first tenth of the steps, then falls to zero along a cosine.
"""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training import starts
from ensemble_cli.training.batched import Pass, TorchTrainer
from ensemble_cli.training.request import Request, pad
from ensemble_cli.training.settings import Adam

BETAS, EPSILON, WARM_UP = (0.9, 0.99), 1e-8, 0.1
MASK_OFFSETS = 1 << 16


def rate_share(progress: float) -> float:
    """The share of the full rate, when `progress` of the steps are done."""
    return min(1, progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


class AdamTrainer(TorchTrainer):
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        super().__init__(requests, device)
        self.settings = cast(Adam, requests[0].spec.training)
        self.team = team = requests[0].team
        patterns = [request.patterns() for request in requests]
        longest, most = max(map(len, patterns)), self.settings.batch
        self.batches = self.schedule(requests[0])
        # Padded to one size, which fills whole vectors: the multiplies are faster that way.
        size = min(most, -(-longest // (16 * self.batches)) * 16)
        padding = (0, self.batches * size - longest)
        each = zip(requests, patterns, strict=True)
        real = pad([r.spec.rows.weighted(np.ones(len(own)), own) for r, own in each], np.float32)
        self.patterns = torch.nn.functional.pad(self.index(patterns), padding)  # (network, slot)
        self.real = torch.nn.functional.pad(self.tensor(real), padding)
        # A team shares its seed, for the sake of the mini-batches, but not its initial weights.
        first = [starts.small(r, n % team.size if team else 0) for n, r in enumerate(requests)]
        self.flat = self.tensor(np.stack(first))
        self.layers = self.shape.split(self.flat)
        self.gradient, self.mean, self.square = (torch.zeros_like(self.flat) for _ in range(3))
        self.steps, self.steps_on_device = 0, self.flat.new_zeros(())
        self.rng = requests[0].seed.rng("order")
        if dropout := self.settings.dropout:
            # Drawing a mask costs as much as the pass that it serves, so each is a window of this.
            cells = len(requests) * max(self.shape.hidden, default=0) * self.settings.batch
            draws = requests[0].seed.rng("dropout").random(cells + MASK_OFFSETS, np.float32)
            self.kept = self.tensor((draws >= dropout) / np.float32(1 - dropout))

    @staticmethod
    def footprint(request: Request) -> int:
        shape, batch = request.spec.shape, cast(Adam, request.spec.training).batch
        values = min(batch, len(request.counts)) * (shape.inputs + 4 * sum(shape.hidden))
        return 24 * shape.size + 4 * values + 24 * len(request.counts)

    @staticmethod
    def schedule(request: Request) -> int:
        """The steps in an epoch."""
        return -(-int(request.counts.sum()) // cast(Adam, request.spec.training).batch)

    def advance(self, epochs: int, running: np.ndarray) -> None:
        for _ in range(epochs):
            order = self.tensor(self.rng.permutation(self.patterns.shape[1]))
            patterns = self.patterns[:, order].tensor_split(self.batches, 1)
            real = self.real[:, None, order].tensor_split(self.batches, 2)
            for rows, counted in zip(patterns, real, strict=True):
                self.step(rows, counted)

    def step(self, rows: Tensor, real: Tensor) -> None:
        count, batch = rows.shape
        table = self.table.index_select(0, rows.reshape(-1)).view(count, batch, -1).mT
        inputs, wanted = table[:, : self.shape.inputs], table[:, self.shape.inputs :]
        forward = Pass(self.shape, self.layers, inputs, self._masks(count, batch))
        residuals = self.likelihood.slopes(forward.output, wanted)
        if self.team:
            outputs = forward.output.view(-1, self.team.size, batch)
            apart = outputs - outputs.mean(1, keepdim=True)
            residuals -= self.team.penalty * apart.view_as(residuals)
        torch.cat(forward.gradient(residuals.mul_(real).div_(batch)), 1, out=self.gradient)
        progress = (self.steps + 0.5) / (self.settings.epochs * self.batches)
        self.steps += 1
        self.steps_on_device += 1
        # The kernel behind torch.optim.AdamW(fused=True), which takes a second to import.
        torch._fused_adamw_(
            [self.flat], [self.gradient], [self.mean], [self.square], [], [self.steps_on_device],
            lr=self.settings.rate * rate_share(progress), beta1=BETAS[0], beta2=BETAS[1],
            weight_decay=self.settings.decay, eps=EPSILON, amsgrad=False, maximize=False,
        )  # fmt: skip

    def _masks(self, count: int, batch: int) -> list[Tensor]:
        if not self.settings.dropout:
            return []
        offsets = self.rng.integers(MASK_OFFSETS, size=len(self.shape.hidden)).tolist()
        return [
            self.kept[offset : offset + count * units * batch].view(count, units, batch)
            for offset, units in zip(offsets, self.shape.hidden, strict=True)
        ]
