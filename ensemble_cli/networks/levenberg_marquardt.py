"""Levenberg-Marquardt for many networks at once.

An epoch solves (JᵀJ + D + μI) step = Jᵀr - Dw, where r are the residuals, J their Jacobian and D
a diagonal weight decay (zero, except in the Bayesian trainer). A step that lowers the objective is
taken and μ falls; otherwise μ rises and the step is tried again.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.networks import starts
from ensemble_cli.networks.batched import Pass, Sample, TorchTrainer, product
from ensemble_cli.networks.request import Request
from ensemble_cli.networks.settings import LevenbergMarquardt

MIN_DAMPING, MAX_DAMPING = 1e-20, 1e10
STARTS = {"small": starts.small, "nguyen-widrow": starts.nguyen_widrow}


class LevenbergMarquardtTrainer(TorchTrainer):
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.settings = settings = cast(LevenbergMarquardt, requests[0].kind.training)
        dtype = torch.float64 if settings.precision == "double" else torch.float32
        super().__init__(requests, device, dtype)
        # A bootstrap's distinct rows, weighted by their counts, are a third fewer than its draws.
        rows = [np.flatnonzero(request.counts) for request in requests]
        self.window = (settings.curvature_rows or 1 << 40) * self.shape.size
        if max(map(len, rows)) > self.window:
            rows = [r.seed.rng("rows").permutation(x) for r, x in zip(requests, rows, strict=True)]
        self.rows = self.sample(rows, [r.counts[x] for r, x in zip(requests, rows, strict=True)])
        self.flat = self.tensor(np.stack([STARTS[settings.start](r) for r in requests]))
        self.error = self.rows.errors(self.shape, self.flat)  # (network,)
        self.damping = torch.full_like(self.error, settings.damping)  # (network,)
        self.decay = torch.zeros_like(self.flat, dtype=torch.float64)  # (network, weight)
        self.epoch = 0

    @staticmethod
    def footprint(request: Request) -> int:
        shape = request.kind.shape
        return 12 * len(request.counts) * (shape.inputs + 2) + 40 * shape.size**2

    def advance(self, epochs: int, running: np.ndarray) -> None:
        for _ in range(epochs):
            live = (self.tensor(running) & (self.damping <= MAX_DAMPING)).nonzero()[:, 0]
            if not len(live):
                return
            curvature, slope = self.normal_equations(self._rows_of(live), self.flat[live])
            self.adapt(live, curvature)
            while len(live):
                retry = self.try_step(live, curvature, slope).nonzero()[:, 0]
                live, curvature, slope = live[retry], curvature[retry], slope[retry]
            self.epoch += 1

    def adapt(self, live: Tensor, curvature: Tensor) -> None:
        """A chance to change the weight decay before a step."""

    def normal_equations(self, rows: Sample, weights: Tensor) -> tuple[Tensor, Tensor]:
        """JᵀJ (network, weight, weight) and Jᵀr (network, weight), in double precision.

        On long tables JᵀJ comes from a window of the rows, another each epoch. Jᵀr is always
        exact, so training ends at the same minima.
        """
        length = rows.table.shape[2]
        if length <= self.window:
            both = self._products(rows, weights, slice(None))
            return both[:, :-1, :-1], both[:, :-1, -1]
        first = self.epoch % (length // self.window) * self.window
        both = self._products(rows, weights, slice(first, first + self.window))
        slope = torch.zeros_like(both[:, 0, :-1])
        for networks, inputs, target, root in rows.chunks(4 * sum(self.shape.hidden) + 4):
            forward = Pass(self.shape, self.shape.split(weights[networks]), inputs)
            slope[networks] += torch.cat(forward.gradient((target - forward.output) * root**2), 1)
        return both[:, :-1, :-1] * (length / self.window), slope

    def _products(self, rows: Sample, weights: Tensor, window: slice) -> Tensor:
        """[J r]ᵀ[J r], summed over chunks of rows."""
        size = self.shape.size + 1
        total = weights.new_zeros(len(weights), size, size, dtype=torch.float64)
        for networks, inputs, target, root in rows.chunks(size, window):
            forward = Pass(self.shape, self.shape.split(weights[networks]), inputs)
            jacobian = inputs.new_empty(len(inputs), size, inputs.shape[2])
            start = 0
            for delta, values in zip(forward.deltas(root), forward.inputs, strict=True):
                units, width = delta.shape[1], values.shape[1]
                middle = start + units * width
                block = jacobian[:, start:middle].unflatten(1, (units, width))
                torch.mul(delta[:, :, None], values[:, None], out=block)
                start = middle + units
                jacobian[:, middle:start] = delta
            torch.mul(target - forward.output, root, out=jacobian[:, start:])
            total[networks] += product(jacobian, jacobian.mT)
        return total

    def try_step(self, live: Tensor, curvature: Tensor, slope: Tensor) -> Tensor:
        """Take each live network's step if it helps. Return who should try again."""
        weights, decay, damping = self.flat[live], self.decay[live], self.damping[live]
        factor, failed = cholesky(curvature, decay + damping[:, None])
        half = torch.linalg.solve_triangular(
            factor, (slope - decay * weights)[..., None], upper=False
        )
        step = torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0]
        trial = weights + step.to(self.dtype)
        error, before = self._rows_of(live).errors(self.shape, trial), self.error[live]
        better = ~failed & (error + (decay * (trial**2 - weights**2)).sum(1) < before)
        self.flat[live] = torch.where(better[:, None], trial, weights)
        self.error[live] = torch.where(better, error, before)
        lower = (damping * self.settings.decrease).clamp(min=MIN_DAMPING)
        self.damping[live] = damping = torch.where(better, lower, damping * self.settings.increase)
        return ~better & (damping <= MAX_DAMPING)

    def _rows_of(self, live: Tensor) -> Sample:
        return self.rows if len(live) == len(self.flat) else self.rows[live]


def cholesky(curvature: Tensor, diagonal: Tensor) -> tuple[Tensor, Tensor]:
    """The lower factor of curvature + diag(diagonal), and for whom there is none."""
    matrix = curvature.clone()
    matrix.diagonal(dim1=1, dim2=2).add_(diagonal)
    factor, status = torch.linalg.cholesky_ex(matrix.mT)  # symmetric, and now in LAPACK's order
    return factor, status != 0
