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
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, cast

import numpy as np

from ensemble_cli.training import starts
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.sample import Array, Engine, Sample, held_out_sample, whole_vectors
from ensemble_cli.training.settings import LevenbergMarquardt

MIN_DAMPING, MAX_DAMPING = 1e-20, 1e10
DAMPING = 0.03
"""At the start, for each row, since JᵀJ grows with the rows."""
STALL = 4
"""A network has converged when so many steps have gained less than the tolerance on average."""
MIN_WINDOW = 512
LANE_WEIGHTS, LANE_WEIGHTS_OF_CLASSES = 600, 2000
"""With more weights than this, LAPACK's factorisation is worth loading torch for. With several
outputs that comes later, since torch forms JᵀJ once for each."""
STARTS = {"small": starts.spread, "nguyen-widrow": starts.nguyen_widrow}


def engine_for(spec: NetworkSpec, device: str) -> Engine:
    shape, settings = spec.shape, cast(LevenbergMarquardt, spec.training)
    if device == "cpu" and settings.iterates(shape):
        from ensemble_cli.training.conjugate_engine import ConjugateEngine

        return ConjugateEngine(shape, cast(int, settings.iterations), settings.factors(shape))
    most = LANE_WEIGHTS if shape.outputs == 1 else LANE_WEIGHTS_OF_CLASSES
    if device == "cpu" and settings.in_lanes(shape) and shape.size <= most:
        from ensemble_cli.training.lane_engine import LaneEngine

        return LaneEngine(shape)
    from ensemble_cli.training.torch_engine import TorchEngine

    return TorchEngine(shape, device, np.float32 if settings.precision == "single" else np.float64)


def window_of(spec: NetworkSpec) -> int:
    per_weight = cast(LevenbergMarquardt, spec.training).curvature_rows or 0
    equations = max(MIN_WINDOW, per_weight * spec.shape.size)  # a row gives one for each output
    return whole_vectors(max(equations // spec.shape.outputs, MIN_WINDOW // 4))


class LevenbergMarquardtTrainer:
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.requests, spec = requests, requests[0].spec
        self.settings = settings = cast(LevenbergMarquardt, spec.training)
        self.shape, self.engine = spec.shape, engine_for(spec, device)
        self.window, self.windows = window_of(spec), self.schedule(requests[0])
        # A bootstrap's distinct rows, weighted by their counts, are a third fewer than its draws.
        rows = [np.flatnonzero(request.counts) for request in requests]
        if self.windows:
            rows = [r.seed.rng("rows").permutation(x) for r, x in zip(requests, rows, strict=True)]
        counts = [request.counts[own] for request, own in zip(requests, rows, strict=True)]
        self.rows = Sample(self.engine, requests, rows, counts)
        self.flat = np.array([STARTS[settings.start](r) for r in requests], self.engine.dtype)
        self.damping = np.array([settings.damping or DAMPING * len(own) for own in rows])
        self.gains = np.ones(
            (len(requests), STALL)
        )  # the share of the objective that each step won
        self.epoch = 0

    @staticmethod
    def footprint(request: Request) -> int:
        shape = request.spec.shape
        return 8 * len(request.counts) * (shape.inputs + 6 * shape.outputs) + 40 * shape.size**2

    @staticmethod
    def schedule(request: Request) -> int:
        """How many windows take turns, or 0. It is a power of two, so that few batches differ."""
        room = int(np.count_nonzero(request.counts)) // window_of(request.spec)
        windowed = room > 1 and cast(LevenbergMarquardt, request.spec.training).curvature_rows
        return 1 << room.bit_length() - 1 if windowed else 0

    @staticmethod
    def environment(request: Request, device: str) -> AbstractContextManager[Any]:
        return engine_for(request.spec, device).environment()

    @staticmethod
    def free_bytes() -> int:
        from ensemble_cli.training.torch_engine import free_bytes

        return free_bytes()

    def weights(self) -> np.ndarray:
        return self.flat

    @cached_property
    def validation(self) -> Sample:
        return held_out_sample(self.engine, self.requests)

    def validation_errors(self) -> np.ndarray:
        return self.validation.errors(np.arange(len(self.flat)), self.flat)

    def advance(self, epochs: int, running: np.ndarray) -> None:
        for _ in range(epochs):
            moving = self.gains.mean(axis=1) >= self.settings.tolerance
            if len(live := np.flatnonzero(running & moving & (self.damping <= MAX_DAMPING))):
                self.step(live)
            self.epoch += 1

    def decay(self, live: np.ndarray, curvature: Array, error: np.ndarray) -> np.ndarray:
        """D for the `live` networks, (network, weight). The step takes its precision."""
        return np.zeros((len(live), self.shape.size), self.engine.dtype)

    def step(self, live: np.ndarray) -> None:
        weights, first = self.flat[live], self.epoch % (self.windows or 1) * self.window
        window = slice(first, first + self.window) if self.windows else None
        curvature, slope, error = self.rows.normal_equations(live, weights, window)
        decay = self.decay(live, curvature, error)
        slope, error = slope - decay * weights, error + (decay * weights**2).sum(1)
        while True:
            damping = self.damping[live]
            step = self.engine.solve(curvature, decay + damping[:, None].astype(decay.dtype), slope)
            trial = weights + step.astype(weights.dtype)  # NaN, if any, is never better
            after = self.rows.errors(live, trial) + (decay * trial**2).sum(1)
            better = after < error
            self.gains[live, self.epoch % STALL] = np.where(better, 1 - after / error, 0)
            # A step that promised less than rounding would not fare better if it were shorter.
            retry = ~better & ~((step * slope).sum(1) <= np.finfo(weights.dtype).eps * error)
            lower = np.maximum(damping * self.settings.decrease, MIN_DAMPING)
            self.damping[live] = np.where(retry, damping * self.settings.increase, lower)
            self.flat[live[better]] = trial[better]
            if not len(again := np.flatnonzero(retry & (self.damping[live] <= MAX_DAMPING))):
                return
            curvature = curvature[self.engine.array(again)]
            live, weights, decay, slope, error = (
                each[again] for each in (live, weights, decay, slope, error)
            )
