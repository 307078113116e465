"""The arrays that `adam_kernel` trains in."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.training import adam_kernel, lanes
from ensemble_cli.training.adam_kernel import matrix_of
from ensemble_cli.training.adam_steps import Course, Steps
from ensemble_cli.training.crew import shared
from ensemble_cli.training.lanes import WIDTH


def _room(*shape: int) -> np.ndarray:
    """Aligned zeros, whose last axis is padded to whole vectors."""
    vectors = -(-shape[-1] // WIDTH)
    return lanes.zeros(*shape[:-1], vectors).reshape(*shape[:-1], vectors * WIDTH)


def _rooms(course: Course, length: int) -> tuple[np.ndarray, ...]:
    """For one thread."""
    shape, batch = course.shape, course.batch
    size, widest = course.team.size, max(shape.hidden, default=0)
    inputs = _room(size, batch, shape.inputs + 1)
    inputs[..., shape.inputs] = 1
    values, slopes = _room(2, size, len(shape.hidden), batch, widest + 1)
    outputs = np.zeros((size, batch, shape.outputs), np.float32)
    deltas, gradient = np.zeros_like(outputs[0]), _room(length)
    carried, flipped = _room(batch, widest + 1), _room(widest, widest + 1)
    return inputs, values, slopes, outputs, deltas, gradient, carried, flipped


class LaneStepper:
    def __init__(self, course: Course) -> None:
        self.course, shape = course, course.shape
        self.sizes = np.array([shape.inputs, *shape.hidden, shape.outputs])
        *hidden, (last, _) = shape.layers
        length = sum(_room(width + 1, units).size for width, units in hidden)
        length += _room(shape.outputs, last + 1).size
        self.state = _room(len(course.start), 3, length)
        for own, flat in zip(self.state[:, 0], course.start, strict=True):
            for view, (matrix, bias) in zip(self._layers(own), shape.split(flat), strict=True):
                view[:] = np.c_[matrix, bias]
        self.rooms = defaultdict[int, Any](partial(_rooms, course, length))
        self.kept = np.pad(course.kept, (0, WIDTH))[None]

    def _layers(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views (unit, input + 1)."""
        *hidden, last = (matrix_of(flat, self.sizes, n) for n in range(len(self.sizes) - 1))
        each = zip([*(matrix.T for matrix in hidden), last], self.course.shape.layers, strict=True)
        return [view[:units, : width + 1] for view, (width, units) in each]

    def array(self, values: np.ndarray) -> np.ndarray:
        return values

    def to_numpy(self, values: np.ndarray) -> np.ndarray:
        return values

    def weights(self) -> np.ndarray:
        flat = np.empty_like(self.course.start, np.float32)
        for own, into in zip(self.state[:, 0], flat, strict=True):
            each = zip(self._layers(own), self.course.shape.split(into), strict=True)
            for view, (matrix, bias) in each:
                matrix[:], bias[:] = view[:, :-1], view[:, -1:]
        return flat

    def take(self, steps: Steps, running: np.ndarray) -> None:
        course, team = self.course, self.course.team
        factors = steps.factors(course.decay)
        teams = team.size * np.flatnonzero(running.reshape(-1, team.size).any(axis=1))
        rows, shares = np.ascontiguousarray(steps.rows), np.ascontiguousarray(steps.shares)

        def take(piece: int, some: slice) -> None:
            adam_kernel.take_steps(
                self.state, steps.table, rows, shares, factors, steps.offsets, self.kept,
                teams[some], np.float32(team.penalty / team.size), self.sizes,
                adam_kernel.ACTIVATIONS.index(course.shape.activation),
                not course.likelihood.quadratic, self.rooms[piece],
            )  # fmt: skip

        shared(take, len(teams), rows.size * course.shape.size * 1e-10)
