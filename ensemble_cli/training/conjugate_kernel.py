"""Conjugate gradients on (JᵀJ + diagonal) step = slope. `lane_kernels` describes the slots."""

from inspect import getsource
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit

from ensemble_cli.training import lane_kernels
from ensemble_cli.training.backprop_kernel import ONE, ZERO
from ensemble_cli.training.compiling import compiled
from ensemble_cli.training.lane_kernels import (
    BLOCKS,
    LEFT,
    RIGHT,
    add_products,
    add_weighted,
    backward,
    forward,
    layer_of,
    vectors,
    weigh,
)
from ensemble_cli.training.lanes import WIDTH, load, spread, total


@njit(inline="always")
def _move(changes: Any, values: Any, direction: Any, weights: Any, sizes: Any) -> None:
    """How fast each unit's value changes as the weights move in this direction."""
    for depth in range(1, len(sizes)):
        first, _, width, units = layer = layer_of(sizes, depth)
        weigh(changes, values, direction, layer)
        if depth > 1:
            add_weighted(changes, changes, weights, layer)
        if depth < len(sizes) - 1:
            for slot in range(first + width, first + width + units):
                changes[slot] = changes[slot] * (ONE - values[slot] * values[slot])


@njit(inline="always")
def _curve(deltas: Any, changes: Any, roots: Any, row: int) -> None:
    """The outputs' deltas: their changes times Σ root rootᵀ."""
    outputs = roots.shape[1]
    for unit in range(outputs):
        deltas[unit] = spread(ZERO)
    for root in roots:
        along = spread(ZERO)
        for unit in range(outputs):
            along = along + load(root, (unit, row)) * changes[unit]
        for unit in range(outputs):
            deltas[unit] = deltas[unit] + load(root, (unit, row)) * along


@njit(inline="always")
def _add_gradient(out: Any, deltas: Any, values: Any, blocks: int, sizes: Any, sums: Any) -> None:
    """From arrays (slot, block), which have some slots to spare for the last tiles."""
    for depth in range(1, len(sizes)):
        first, matrix, width, units = layer_of(sizes, depth)
        own = deltas[first + width : first + width + units + units % LEFT]
        columns: Any = np.int64(width)
        for tile in range(0, columns, RIGHT):
            sums[:] = 0
            add_products(sums, own, values[first + tile :], blocks)
            for i in range(min(RIGHT, columns - tile)):
                for unit in range(units):
                    out[matrix + unit * width + tile + i] += sums[i, unit]
        for unit in range(units):
            bias = spread(ZERO)
            for block in range(blocks):
                bias = bias + own[unit, block]
            out[matrix + units * width + unit] += total(bias)


@njit(error_model="numpy")
def _add_curved(out: Any, direction: Any, weights: Any, sizes: Any, roots: Any, rooms: Any) -> None:
    """Add JᵀJ times the direction to `out`. The first room holds the forward pass."""
    values, deltas = vectors(rooms[0]), vectors(rooms[1])
    changes, last = deltas[BLOCKS], 1 + np.int64(sizes[:-1].sum())
    sums = np.empty((RIGHT, sizes[1:].max() + LEFT), np.float32)
    for start in range(0, roots.shape[2] // WIDTH, BLOCKS):
        blocks = min(BLOCKS, roots.shape[2] // WIDTH - start)
        for block in range(blocks):
            _move(changes, values[start + block], direction, weights, sizes)
            _curve(deltas[block, last:], changes[last:], roots, (start + block) * WIDTH)
            backward(deltas[block], values[start + block], weights, sizes)
        _add_gradient(out, deltas.T, values[start:].T, blocks, sizes, sums)


def _compile(version: int) -> Any:
    """As in `lane_kernels`. The closure must hold no function, or the cache never matches."""

    @compiled(fastmath={"reassoc"})
    def solve(
        inputs: Any, live: Any, weights: Any, sizes: Any, roots: Any, first: int, diagonals: Any,
        slopes: Any, tolerance: float, iterations: int, rooms: Any,
    ) -> Any:  # fmt: skip
        """The steps, and which fell short. `roots` is (network, root, output, row from `first`)."""
        values, steps = vectors(rooms[0]), np.zeros_like(slopes)
        short = np.zeros(len(live), np.bool)
        for n in range(len(live)):
            for block in range(roots.shape[3] // WIDTH):
                forward(values[block], inputs[live[n]], first + block * WIDTH, weights[n], sizes)
            left, direction = slopes[n].copy(), slopes[n].copy()
            square = (left * left).sum()
            enough = tolerance**2 * square
            for _ in range(iterations):
                if square <= enough:
                    break
                curved = diagonals[n] * direction
                _add_curved(curved, direction, weights[n], sizes, roots[n], rooms)
                length = square / (direction * curved).sum()
                steps[n] += length * direction
                left -= length * curved
                before, square = square, (left * left).sum()
                direction = left + square / before * direction
            short[n] = square > enough
        return steps, short, version

    return solve


solve = _compile(crc32(getsource(lane_kernels).encode(), lane_kernels.VERSION))
