"""AdamW's steps for a few small networks on a GPU: two kernels a step, where torch launches forty.

A row's cells are its inputs, each layer's units, and a 1, which multiplies the biases. A weight's
gradient is the sum over the rows of one cell's value times another's delta.
"""

from functools import partial
from inspect import getsource
from typing import Any
from zlib import crc32

import numpy as np
from numba import cuda, float32, uint32
from torch import Tensor

from ensemble_cli.training import adam_kernel, launching
from ensemble_cli.training.adam_kernel import ACTIVATIONS, activated, to_probabilities, update
from ensemble_cli.training.adam_steps import KERNEL_CELLS, KERNEL_UNITS, Course, Steps
from ensemble_cli.training.backprop_kernel import ONE, ZERO
from ensemble_cli.training.gpu import Replay
from ensemble_cli.training.torch_engine import TorchEngine

SUMS, PARTS = 32, 8
"""A block works on so many sums at once, with so many threads to each."""
THREADS = SUMS * PARTS
STAGGERED = KERNEL_UNITS + 4  # so that the parts of one sum lie in different banks of memory


class CudaStepper:
    def __init__(self, course: Course, device: str) -> None:
        self.course, shape, self.replay = course, course.shape, Replay(device)
        engine = TorchEngine(shape, device)
        self.array, self.to_numpy = engine.array, engine.to_numpy
        sizes = np.array([shape.inputs, *shape.hidden, shape.outputs], np.int32)
        firsts = np.r_[0, sizes.cumsum()]
        ends = np.full((2, shape.size), firsts[-1], np.int32)  # the cells that each weight joins
        for depth, (matrix, bias) in enumerate(shape.split(ends)):
            matrix[0] = np.arange(*firsts[depth : depth + 2])
            matrix[1] = bias[1] = np.arange(*firsts[depth + 1 : depth + 3])[:, None]
        self.sizes, self.ends = self.array(sizes), self.array(ends)
        self.state = self.array(np.stack([course.start, *2 * [0 * course.start]], axis=1))
        self.cells = self.state.new_ones(len(course.start), course.batch, 2, firsts[-1] + 1)
        self.kept = self.array(np.r_[course.kept, 0])  # a kernel takes no empty array

    def weights(self) -> np.ndarray:
        return self.to_numpy(self.state[:, 0])

    def take(self, steps: Steps, running: np.ndarray) -> None:
        offsets = steps.offsets if steps.offsets.size else np.full((len(steps.rates), 1), -1)
        self.replay.in_pieces(
            partial(self._steps, steps.table),
            steps.rows.transpose(0, 1), steps.shares.transpose(0, 1),
            self.array(offsets), self.array(steps.factors(self.course.decay)),
        )  # fmt: skip

    def _steps(
        self, table: Tensor, rows: Tensor, shares: Tensor, offsets: Tensor, factors: Tensor
    ) -> None:
        course, networks = self.course, len(self.state)
        passes = launching.bound(
            _passes, (course.batch, networks), THREADS,
            self.cells, self.state, table, rows, shares, offsets, self.kept, self.sizes,
            ACTIVATIONS.index(course.shape.activation), int(not course.likelihood.quadratic),
        )  # fmt: skip
        blocks = -(-course.shape.size // SUMS), networks
        learn = launching.bound(_learn, blocks, THREADS, self.state, self.cells, self.ends, factors)
        for step in range(len(rows)):
            passes(step)
            learn(step)


@cuda.jit(device=True, fastmath=True)
def _product(
    parts: Any, matrix: Any, vector: Any, sums: int, terms: int, across: int, along: int,
    first: int, part: int,
) -> Any:  # fmt: skip
    """Thread n gets Σₖ matrix[n · across + k · along] · vector[k]. All threads must call it."""
    cuda.syncthreads()
    for n in range(first, sums, SUMS):
        total = ZERO
        for k in range(part, terms, PARTS):
            total += matrix[uint32(n * across + k * along)] * vector[uint32(k)]
        parts[part, n] = total
    cuda.syncthreads()
    total = ZERO
    if cuda.threadIdx.x < sums:
        for k in range(PARTS):
            total += parts[k, cuda.threadIdx.x]
    return total


def _compile(version: int) -> tuple[Any, Any]:
    """Numba's cache watches this file and a function's closure, so `version` goes in there."""

    @launching.kernel
    def passes(
        cells: Any, state: Any, table: Any, rows: Any, shares: Any, offsets: Any, kept: Any,
        sizes: Any, activation: int, classes: int, step: int,
    ) -> None:  # fmt: skip
        """A block fills one row of `cells` (network, row, value and delta, cell)."""
        _, row, network, unit = version, cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
        values = cuda.shared.array((1, KERNEL_CELLS), float32)
        deltas = cuda.shared.array(KERNEL_CELLS, float32)
        parts = cuda.shared.array((PARTS, STAGGERED), float32)
        value, weights, drawn = values[0], state[network, 0], table[rows[step, network, row]]
        for cell in range(unit, sizes[0], THREADS):
            value[cell], deltas[cell] = drawn[cell], ZERO
        first, start, top = 0, 0, len(sizes) - 2
        for depth in range(top + 1):
            width, units = sizes[depth], sizes[depth + 1]
            matrix, below = weights[start:], value[first:]
            z = _product(parts, matrix, below, units, width, width, 1, unit // PARTS, unit % PARTS)
            first, start = first + width, start + (width + 1) * units
            if unit < units:
                z, slope = z + matrix[width * units + unit], ONE
                if depth < top:
                    z, slope = activated(z, activation, ONE)
                    if offsets[step, 0] >= 0:
                        mask = offsets[step, depth] + (network * cells.shape[1] + row) * units
                        z, slope = z * kept[mask + unit], slope * kept[mask + unit]
                value[first + unit], deltas[first + unit] = z, slope

        cuda.syncthreads()
        if classes and unit == 0:
            to_probabilities(values[:, first : first + sizes[-1]])
        cuda.syncthreads()
        if unit < sizes[-1]:
            miss = value[first + unit] - drawn[sizes[0] + unit]
            deltas[first + unit] = shares[step, network, row] * miss
        for depth in range(top, 0, -1):
            width, units = sizes[depth], sizes[depth + 1]
            above, first, start = deltas[first:], first - width, start - (width + 1) * units
            matrix = weights[start:]
            back = _product(parts, matrix, above, width, units, 1, width, unit % SUMS, unit // SUMS)
            if unit < width:
                deltas[first + unit] *= back
        cuda.syncthreads()
        for cell in range(unit, cells.shape[3] - 1, THREADS):
            cells[network, row, 0, cell], cells[network, row, 1, cell] = value[cell], deltas[cell]

    @launching.kernel
    def learn(state: Any, cells: Any, ends: Any, factors: Any, step: int) -> None:
        _, lane, part = version, cuda.threadIdx.x % SUMS, cuda.threadIdx.x // SUMS
        weight, network, total = cuda.blockIdx.x * SUMS + lane, cuda.blockIdx.y, ZERO
        parts = cuda.shared.array((PARTS, SUMS), float32)
        if weight < ends.shape[1]:
            values = cells[network, :, 0, ends[0, weight]]
            deltas = cells[network, :, 1, ends[1, weight]]
            for row in range(part, len(values), PARTS):
                total += values[uint32(row)] * deltas[uint32(row)]
        parts[part, lane] = total
        cuda.syncthreads()
        if weight < ends.shape[1] and part == 0:
            for k in range(1, PARTS):
                parts[0, lane] += parts[k, lane]
            update(state[network, :, weight : weight + 1], parts[0, lane:], factors[step])

    return passes, learn


_passes, _learn = _compile(crc32(getsource(adam_kernel).encode(), adam_kernel.VERSION))
