"""AdamW on mini-batches: which rows each step sees, and at what rate.

The rate rises over the first tenth of the steps, then falls to zero along a cosine.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from importlib.util import find_spec
from typing import Any, cast

import numpy as np

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training import starts
from ensemble_cli.training.adam_steps import KERNEL_CELLS, KERNEL_UNITS, Course, Stepper, Steps
from ensemble_cli.training.request import Request, Team, pad, shared_table
from ensemble_cli.training.sample import Array, Sample, held_out_sample, whole_vectors
from ensemble_cli.training.settings import Adam

WARM_UP = 0.1
MASK_OFFSETS = 1 << 16
TABLE_CELLS = {"cpu": 1 << 26, "cuda": 1 << 30}
"""More embedded inputs than this are not kept, but made for each mini-batch."""
FEW_ROWS, FEW_PRODUCTS = 5000, 5e7
"""With more rows in a step, or rows times weights, torch's matrix products use a GPU better."""


def rate_share(progress: Any) -> Any:
    """The share of the full rate, when `progress` of the steps are done."""
    return np.minimum(1, progress / WARM_UP) * (1 + np.cos(np.pi * progress)) / 2


def in_lanes(shape: Shape, device: str) -> bool:
    return device == "cpu" and max(shape.hidden, default=0) <= KERNEL_UNITS


def _suits_cuda_kernels(course: Course) -> bool:
    units = *course.shape.hidden, course.shape.outputs
    small = max(units) <= KERNEL_UNITS and course.shape.inputs + sum(units) <= KERNEL_CELLS
    rows = len(course.start) * course.batch
    few = rows <= min(FEW_ROWS, FEW_PRODUCTS / course.shape.size)
    return small and few and not course.team.penalty


def _stepper(course: Course, device: str) -> Stepper:
    if in_lanes(course.shape, device):
        from ensemble_cli.training.adam_lanes import LaneStepper

        return LaneStepper(course)
    if device == "cuda" and _suits_cuda_kernels(course) and find_spec("numba_cuda"):
        from ensemble_cli.training.adam_cuda import CudaStepper

        return CudaStepper(course, device)
    from ensemble_cli.training.adam_tensors import TensorStepper

    return TensorStepper(course, device)


class AdamTrainer:
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.requests, self.device, spec = requests, device, requests[0].spec
        self.shape, self.settings = spec.shape, cast(Adam, spec.training)
        self.batches, self.taken = self.schedule(requests[0]), 0
        self.rng, team = requests[0].seed.rng("order"), requests[0].team or Team(1, 0)
        patterns = [request.patterns() for request in requests]
        longest = max(map(len, patterns))
        # Padded to one size, which fills whole vectors: the multiplies are faster that way.
        batch = min(self.settings.batch, -(-longest // (16 * self.batches)) * 16)
        # A team shares its seed, for the sake of the mini-batches, but not its initial weights.
        start = np.stack([starts.small(r, n % team.size) for n, r in enumerate(requests)])
        course = Course(
            spec.shape, spec.rows.likelihood, start, batch, self.settings.decay, team, self._kept()
        )
        self.stepper = _stepper(course, device)
        self.table, first_rows = None, np.zeros(len(requests))
        rows = sum(len(spec.rows) for spec in {request.spec for request in requests})
        if rows * self.shape.inputs <= TABLE_CELLS.get(device, np.inf):
            table, first_rows = shared_table(requests)
            self.table = self.stepper.array(table)
        each = zip(requests, patterns, strict=True)
        shares = [r.spec.rows.weighted(np.full(len(own), 1 / batch), own) for r, own in each]
        index = pad(patterns, np.int32) + first_rows[:, None].astype(np.int32)
        self.patterns, self.shares = (
            self.stepper.array(np.pad(each, [(0, 0), (0, self.batches * batch - longest)]))
            for each in (index, pad(shares, np.float32))
        )  # (network, slot)

    def _kept(self) -> np.ndarray:
        """Drawing a mask costs as much as the pass that it serves, so each is a window of this."""
        if not (dropout := self.settings.dropout):
            return np.zeros(0, np.float32)
        cells = len(self.requests) * max(self.shape.hidden, default=0) * self.settings.batch
        draws = self.requests[0].seed.rng("dropout").random(cells + MASK_OFFSETS, np.float32)
        return (draws >= dropout) / np.float32(1 - dropout)

    @staticmethod
    def footprint(request: Request) -> int:
        shape, batch = request.spec.shape, cast(Adam, request.spec.training).batch
        values = min(batch, len(request.counts)) * (shape.inputs + 4 * sum(shape.hidden))
        padded = sum((width + 1) * whole_vectors(units) for width, units in shape.layers)
        return 24 * padded + 4 * values + 24 * len(request.counts)

    @staticmethod
    def schedule(request: Request) -> int:
        """The steps in an epoch."""
        return -(-int(request.counts.sum()) // cast(Adam, request.spec.training).batch)

    @staticmethod
    def environment(request: Request, device: str) -> AbstractContextManager[Any]:
        if in_lanes(request.spec.shape, device) and not request.spec.training.patience:
            return np.errstate(all="ignore")
        from ensemble_cli.training.torch_engine import TorchEngine

        return TorchEngine.environment()

    @staticmethod
    def free_bytes() -> int:
        from ensemble_cli.training.torch_engine import free_bytes

        return free_bytes()

    def weights(self) -> np.ndarray:
        return self.stepper.weights()

    @cached_property
    def validation(self) -> Sample:
        from ensemble_cli.training.torch_engine import TorchEngine

        return held_out_sample(TorchEngine(self.shape, self.device), self.requests)

    def validation_errors(self) -> np.ndarray:
        return self.validation.errors(np.arange(len(self.requests)), self.weights())

    def advance(self, epochs: int, running: np.ndarray) -> None:
        settings, batches = self.settings, self.batches
        masked = len(self.shape.hidden) if settings.dropout else 0
        at_once = 1 if self.table is None else batches
        for _ in range(epochs):
            order = self.rng.permutation(self.patterns.shape[1]).reshape(batches, -1)
            offsets = self.rng.integers(MASK_OFFSETS, size=(batches, masked))
            numbers, self.taken = self.taken + np.arange(1, batches + 1), self.taken + batches
            rates = settings.rate * rate_share((numbers - 0.5) / (settings.epochs * batches))
            for first in range(0, batches, at_once):
                some = slice(first, first + at_once)
                slots = self.stepper.array(order[some])
                table, rows = self._drawn(self.patterns[:, slots])
                shares = self.shares[:, slots]
                steps = Steps(table, rows, shares, numbers[some], rates[some], offsets[some])
                self.stepper.take(steps, running)

    def _drawn(self, rows: Array) -> tuple[Array, Array]:
        """A table (row, input + output) that has these rows, and where they are in it."""
        if self.table is not None:
            return self.table, rows
        each = self.stepper.to_numpy(rows).reshape(len(rows), -1)
        table = np.empty((*each.shape, self.shape.inputs + self.shape.outputs), np.float32)
        for request, own, drawn in zip(self.requests, table, each, strict=True):
            request.spec.fill(own, drawn)
        places = np.arange(each.size, dtype=np.int32).reshape(rows.shape)
        return self.stepper.array(table.reshape(each.size, -1)), self.stepper.array(places)
