"""Levenberg-Marquardt for many networks at once.

An epoch solves (JᵀJ + D + μI) step = Jᵀr - Dw, where r are the residuals, J their Jacobian and D
a diagonal weight decay (zero, except in the Bayesian trainer). A step that lowers the objective is
taken and μ falls; otherwise μ rises and the step is tried again.

For any likelihood this is generalised Gauss-Newton: r is minus the loss's gradient in the outputs,
and JᵀJ stands for JᵀHJ, with H its Hessian in the outputs.

On a table with many rows for each weight, JᵀJ comes from a window of the rows, another each epoch.
Jᵀr and the objective are always exact, so training ends at a true minimum.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.training import starts
from ensemble_cli.training.batched import Pass, Sample, TorchTrainer, product, whole_vectors
from ensemble_cli.training.request import Request
from ensemble_cli.training.settings import LevenbergMarquardt

MIN_DAMPING, MAX_DAMPING = 1e-20, 1e10
MIN_WINDOW = 512
STARTS = {"small": starts.spread, "nguyen-widrow": starts.nguyen_widrow}


class LevenbergMarquardtTrainer(TorchTrainer):
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.settings = settings = cast(LevenbergMarquardt, requests[0].spec.training)
        dtype = torch.float64 if settings.precision == "double" else torch.float32
        super().__init__(requests, device, dtype)
        # A bootstrap's distinct rows, weighted by their counts, are a third fewer than its draws.
        rows = [np.flatnonzero(request.counts) for request in requests]
        self.lengths = self.tensor(np.array(list(map(len, rows))))
        self.window = self.schedule(requests[0])
        if self.window:
            rows = [r.seed.rng("rows").permutation(x) for r, x in zip(requests, rows, strict=True)]
        self.rows = self.sample(rows, [r.counts[x] for r, x in zip(requests, rows, strict=True)])
        self.flat = self.tensor(np.stack([STARTS[settings.start](r) for r in requests]))
        self.damping = self.tensor(np.full(len(requests), settings.damping)).double()
        self.epoch = 0

    @staticmethod
    def footprint(request: Request) -> int:
        shape = request.spec.shape
        return 12 * len(request.counts) * (shape.inputs + shape.outputs + 1) + 40 * shape.size**2

    @staticmethod
    def schedule(request: Request) -> int:
        """The rows in this network's window, or 0 if it has too few rows for two windows."""
        per_weight = cast(LevenbergMarquardt, request.spec.training).curvature_rows
        shape = request.spec.shape  # a row gives an equation for each output
        equations = max(MIN_WINDOW, (per_weight or 0) * shape.size)
        window = whole_vectors(max(equations // shape.outputs, MIN_WINDOW // 4))
        return window if per_weight and 2 * window <= np.count_nonzero(request.counts) else 0

    def advance(self, epochs: int, running: np.ndarray) -> None:
        for _ in range(epochs):
            live = (self.tensor(running) & (self.damping <= MAX_DAMPING)).nonzero()[:, 0]
            if len(live):
                self.step(live, self.rows if len(live) == len(running) else self.rows[live])
            self.epoch += 1

    def decay(self, live: Tensor, curvature: Tensor, error: Tensor) -> Tensor | None:
        """D for the `live` networks, (network, weight)."""
        return None

    def step(self, live: Tensor, rows: Sample) -> None:
        weights, damping = self.flat[live], self.damping[live]
        curvature, slope, error = self.normal_equations(live, rows)
        if (decay := self.decay(live, curvature, error)) is not None:
            curvature.diagonal(dim1=1, dim2=2).add_(decay)
            slope, error = slope - decay * weights, error + (decay * weights**2).sum(1)
        while True:
            step = solve(curvature, damping[:, None], slope)
            trial = weights + step.to(self.dtype)
            after = rows.errors(self.shape, trial)
            better = (after if decay is None else after + (decay * trial**2).sum(1)) < error
            # A step that promised less than rounding would not fare better if it were shorter.
            retry = ~better & ~((step * slope).sum(1) <= torch.finfo(self.dtype).eps * error)
            lower = (damping * self.settings.decrease).clamp(min=MIN_DAMPING)
            damping = (damping * self.settings.increase).where(retry, lower)
            self.damping[live], self.flat[live] = damping, trial.where(better[:, None], weights)
            again = (retry & (damping <= MAX_DAMPING)).nonzero()[:, 0]
            if not len(again):
                return
            if len(again) < len(live):
                rows, decay = rows[again], None if decay is None else decay[again]
                live, weights, damping, curvature, slope, error = (
                    each.index_select(0, again)
                    for each in (live, weights, damping, curvature, slope, error)
                )

    def normal_equations(self, live: Tensor, rows: Sample) -> tuple[Tensor, Tensor, Tensor]:
        """JᵀJ (network, weight, weight), Jᵀr (network, weight) and the deviance (network,)."""
        weights, lengths = self.flat[live], self.lengths[live]
        if self.window:
            first = self.epoch % (lengths // self.window) * self.window  # never in the padding
            both = self._products(rows.part(first, self.window), weights)
            both *= (lengths / self.window)[:, None, None]
        else:
            both = self._products(rows, weights)
            if self.likelihood.quadratic:
                return both[:, :-1, :-1], both[:, :-1, -1], both[:, -1, -1]
        slope, error = torch.zeros_like(both[:, 0, :-1]), torch.zeros_like(both[:, 0, 0])
        cells = 4 * sum(self.shape.hidden) + 4 * self.shape.outputs
        for networks, inputs, wanted, root in rows.chunks(cells):
            forward = Pass(self.shape, self.shape.split(weights[networks]), inputs)
            slopes = self.likelihood.slopes(forward.output, wanted).mul_(root).mul_(root)
            slope[networks] -= torch.cat(forward.gradient(slopes), 1)
            error[networks] += self.likelihood.deviances(forward.output, wanted, root).sum((1, 2))
        return both[:, :-1, :-1], slope, error

    def _products(self, rows: Sample, weights: Tensor) -> Tensor:
        """[J r]ᵀ[J r], summed over chunks of rows. Its r holds only for the squared error."""
        size = self.shape.size + 1
        total = weights.new_zeros(len(weights), size, size)
        for networks, inputs, wanted, root in rows.chunks(size):
            forward = Pass(self.shape, self.shape.split(weights[networks]), inputs)
            jacobian = inputs.new_empty(len(inputs), size, inputs.shape[2])
            torch.mul(wanted[:, :1] - forward.output[:, :1], root, out=jacobian[:, -1:])
            for vector in self.likelihood.curvature_roots(forward.output, root):
                start = 0
                for delta, values in zip(forward.deltas(vector), forward.inputs, strict=True):
                    units, width = delta.shape[1], values.shape[1]
                    middle = start + units * width
                    block = jacobian[:, start:middle].unflatten(1, (units, width))
                    torch.mul(delta[:, :, None], values[:, None], out=block)
                    start = middle + units
                    jacobian[:, middle:start] = delta
                total[networks].add_(product(jacobian, jacobian.mT))
        return total


def cholesky(curvature: Tensor, diagonal: Tensor) -> tuple[Tensor, Tensor]:
    """The lower factor of curvature + diag(diagonal), and for whom there is none."""
    matrix = curvature.clone(memory_format=torch.contiguous_format).mT  # LAPACK's order
    matrix.diagonal(dim1=1, dim2=2).add_(diagonal)
    status = matrix.new_empty(len(matrix), dtype=torch.int32)
    torch.linalg.cholesky_ex(matrix, out=(matrix, status))
    return matrix, status != 0


def solve(curvature: Tensor, damping: Tensor, slope: Tensor) -> Tensor:
    """The damped step, or NaN, which no comparison accepts, if rounding left no solution."""
    factor, failed = cholesky(curvature, damping)
    half = torch.linalg.solve_triangular(factor, slope[..., None], upper=False)
    step = torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0]
    return step.masked_fill_(failed[:, None], torch.nan)
