"""AdamW on mini-batches, with every network's step in the same batched multiplies.

The rate rises over the first tenth of the steps, then falls to zero along a cosine.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training import starts
from ensemble_cli.training.batched import Pass
from ensemble_cli.training.request import Request, pad, shared_table
from ensemble_cli.training.sample import Sample, held_out_sample
from ensemble_cli.training.settings import Adam
from ensemble_cli.training.torch_engine import TorchEngine, free_bytes

BETAS, EPSILON, WARM_UP = (0.9, 0.99), 1e-8, 0.1
MASK_OFFSETS = 1 << 16
TABLE_CELLS = {"cpu": 1 << 26, "cuda": 1 << 30}
"""More embedded inputs than this are not kept, but made for each mini-batch."""


def rate_share(progress: float) -> float:
    """The share of the full rate, when `progress` of the steps are done."""
    return min(1, progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


class AdamTrainer:
    free_bytes = staticmethod(free_bytes)

    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.shape, self.likelihood = requests[0].spec.shape, requests[0].spec.rows.likelihood
        self.requests, self.engine = requests, TorchEngine(self.shape, device)
        self.tensor, self.table, first_rows = self.engine.array, None, np.zeros(len(requests))
        rows = sum(len(spec.rows) for spec in {request.spec for request in requests})
        if rows * self.shape.inputs <= TABLE_CELLS.get(device, np.inf):
            table, first_rows = shared_table(requests)
            self.table = self.tensor(table)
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
        index = self.tensor(pad(patterns, np.int32) + first_rows[:, None].astype(np.int32))
        self.patterns = torch.nn.functional.pad(index, padding)  # (network, slot)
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

    @staticmethod
    def environment(request: Request, device: str) -> AbstractContextManager[Any]:
        return TorchEngine.environment()

    def weights(self) -> np.ndarray:
        return self.engine.to_numpy(self.flat)

    @cached_property
    def validation(self) -> Sample:
        return held_out_sample(self.engine, self.requests)

    def validation_errors(self) -> np.ndarray:
        return self.validation.errors(np.arange(len(self.flat)), self.weights())

    def advance(self, epochs: int, running: np.ndarray) -> None:
        for _ in range(epochs):
            order = self.tensor(self.rng.permutation(self.patterns.shape[1]))
            patterns = self.patterns[:, order].tensor_split(self.batches, 1)
            real = self.real[:, None, order].tensor_split(self.batches, 2)
            for rows, counted in zip(patterns, real, strict=True):
                self.step(rows, counted)

    def step(self, rows: Tensor, real: Tensor) -> None:
        count, batch = rows.shape
        table = self._drawn(rows).mT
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

    def _drawn(self, rows: Tensor) -> Tensor:
        """(network, row, input + output)."""
        if self.table is not None:
            return self.table.index_select(0, rows.reshape(-1)).view(*rows.shape, -1)
        table = np.empty((*rows.shape, self.shape.inputs + self.shape.outputs), np.float32)
        for request, own, drawn in zip(self.requests, table, rows.cpu().numpy(), strict=True):
            request.spec.fill(own, drawn)
        return self.tensor(table)

    def _masks(self, count: int, batch: int) -> list[Tensor]:
        if not self.settings.dropout:
            return []
        offsets = self.rng.integers(MASK_OFFSETS, size=len(self.shape.hidden)).tolist()
        return [
            self.kept[offset : offset + count * units * batch].view(count, units, batch)
            for offset, units in zip(offsets, self.shape.hidden, strict=True)
        ]
