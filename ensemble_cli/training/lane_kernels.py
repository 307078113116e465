"""The passes of a tanh network, with a block of rows in the vector lanes.

A block's `values` hold a 1, the inputs, and then each layer's units. Its `deltas` hold the gradient
in each unit's weighted sum, in the same slots. `sizes` are the layers' widths, the inputs first.
"""

from inspect import getsource
from typing import Any
from zlib import crc32

import numpy as np
from numba import carray, njit

from ensemble_cli.training import backprop_kernel, lanes
from ensemble_cli.training.backprop_kernel import LIMIT, ONE, P0, P1, P2, P3, Q0, Q1, Q2, Q3, ZERO
from ensemble_cli.training.compiling import compiled
from ensemble_cli.training.lanes import WIDTH, load, pointer, spread, store, total

BLOCKS = 1024 // WIDTH
"""Summed at once: enough to repay adding up the lanes, and few enough to stay in the cache."""
LEFT, RIGHT = 2, 3
"""The tile of sums that `add_products` keeps in registers."""
SHARING = np.uint64(5)
"""The units that share each load of a value in `add_weighted`."""


@njit(inline="always")
def vectors(array: Any) -> Any:
    return carray(pointer(array.ctypes.data), array.shape[:-1])


@njit(inline="always")
def tanh(z: Any) -> Any:
    z = min(max(z, -LIMIT), LIMIT)
    s = z * z
    return z * (P0 + s * (P1 + s * (P2 + s * P3))) / (Q0 + s * (Q1 + s * (Q2 + s * Q3)))


@njit(inline="always")
def add_weighted(sums: Any, values: Any, weights: Any, layer: Any) -> None:
    """Add a layer's matrix times its `values` to its units' slots in `sums`."""
    first, matrix, width, units = layer
    whole = units - units % SHARING
    for unit in range(np.uint64(0), whole, SHARING):
        out = sums[first + width + unit :]
        a, b, c, d, e = out[0], out[1], out[2], out[3], out[4]
        for i in range(width):
            x, at = values[first + i], matrix + unit * width + i
            a, b = a + weights[at] * x, b + weights[at + width] * x
            at += width + width
            c, d = c + weights[at] * x, d + weights[at + width] * x
            e = e + weights[at + width + width] * x
        out[0], out[1], out[2], out[3], out[4] = a, b, c, d, e
    for unit in range(whole, units):
        z = sums[first + width + unit]
        for i in range(width):
            z = z + weights[matrix + unit * width + i] * values[first + i]
        sums[first + width + unit] = z


@njit(inline="always")
def weigh(sums: Any, values: Any, weights: Any, layer: Any) -> None:
    first, matrix, width, units = layer
    for unit in range(units):
        sums[first + width + unit] = spread(weights[matrix + units * width + unit])
    add_weighted(sums, values, weights, layer)


@njit(inline="always")
def layer_of(sizes: Any, depth: int) -> tuple[Any, Any, Any, Any]:
    """Its first input's slot, its first weight, and how many inputs and units it has."""
    first, matrix = np.uint64(1), np.uint64(0)  # unsigned, which spares the checks for negatives
    for below in range(1, depth):
        first += sizes[below - 1]
        matrix += sizes[below] * sizes[below - 1] + sizes[below]
    return first, matrix, np.uint64(sizes[depth - 1]), np.uint64(sizes[depth])


@njit(inline="always")
def forward(values: Any, inputs: Any, row: int, weights: Any, sizes: Any) -> None:
    values[0] = spread(ONE)
    for i in range(sizes[0]):
        values[1 + i] = load(inputs, (i, row))
    for depth in range(1, len(sizes)):
        first, _, width, units = layer = layer_of(sizes, depth)
        weigh(values, values, weights, layer)
        if depth < len(sizes) - 1:
            for slot in range(first + width, first + width + units):
                values[slot] = tanh(values[slot])


@njit(inline="always")
def backward(deltas: Any, values: Any, weights: Any, sizes: Any) -> None:
    """Carry the outputs' deltas back to the hidden units."""
    for depth in range(len(sizes) - 1, 1, -1):
        first, matrix, width, units = layer_of(sizes, depth)
        for i in range(width):
            after = spread(ZERO)
            for unit in range(units):
                after = after + weights[matrix + unit * width + i] * deltas[first + width + unit]
            deltas[first + i] = after * (ONE - values[first + i] * values[first + i])


@njit(inline="always")
def add_products(sums: Any, left: Any, right: Any, blocks: int) -> None:
    """Add left @ right.T to `sums` (right, left)."""
    for i in range(0, len(left), LEFT):
        a = b = c = d = e = f = spread(ZERO)
        for block in range(blocks):
            p, q = left[i, block], left[i + 1, block]
            x, y, z = right[0, block], right[1, block], right[2, block]
            a, b, c, d, e, f = a + p * x, b + q * x, c + p * y, d + q * y, e + p * z, f + q * z
        for j, one, other in ((0, a, b), (1, c, d), (2, e, f)):
            sums[j, i] += total(one)
            sums[j, i + 1] += total(other)


def _compile(version: int) -> tuple[Any, Any]:
    """Numba's cache watches this file and a function's closure, so `version` goes in there."""

    @compiled()
    def outputs(out: Any, inputs: Any, live: Any, weights: Any, sizes: Any, room: Any) -> int:
        """Fill `out` (network, output, row)."""
        values = vectors(room)[0]
        for n in range(len(live)):
            table, own, result = inputs[live[n]], weights[n], out[n]
            for row in range(0, out.shape[2], WIDTH):
                forward(values, table, row, own, sizes)
                for unit in range(sizes[-1]):
                    store(result, (unit, row), values[len(values) - sizes[-1] + unit])
        return version

    @compiled()
    def moments(
        out: Any, inputs: Any, live: Any, weights: Any, sizes: Any, at_outputs: Any, first: int,
        pairs: Any, parts: Any, rooms: Any,
    ) -> int:  # fmt: skip
        """Add to `out` (network, sum) the sums over rows of (delta · delta) · (value · value).

        `at_outputs` is (network, root, output, row). Each of `parts` has the bounds, in `pairs`, of
        some pairs of deltas and some pairs of values, and gives a sum for each one of both.
        """
        values, deltas = vectors(rooms[0]), vectors(rooms[1])
        left, right = vectors(rooms[2]), vectors(rooms[3])
        roots, width, rows = at_outputs.shape[1:]
        for n in range(len(live)):
            table, own = inputs[live[n]], weights[n]
            for start in range(0, rows, BLOCKS * WIDTH):
                blocks = min(BLOCKS, (rows - start) // WIDTH)
                for block in range(blocks):
                    row = start + block * WIDTH
                    forward(values[block], table, first + row, own, sizes)
                    for root in range(roots):
                        into = deltas[block * roots + root]
                        into[0] = spread(ONE)
                        for unit in range(width):
                            into[len(into) - width + unit] = load(at_outputs[n, root], (unit, row))
                        backward(into, values[block], own, sizes)
                done = 0
                for low, middle, high in parts:
                    count = middle - low
                    for k in range(count):
                        i, j = pairs[low + k, 0], pairs[low + k, 1]
                        for block in range(blocks):
                            both = spread(ZERO)
                            for each in range(block * roots, (block + 1) * roots):
                                both = both + deltas[each, i] * deltas[each, j]
                            left[k, block] = both
                    for tile in range(middle, high, RIGHT):
                        for k in range(RIGHT):
                            i, j = pairs[tile + k, 0], pairs[tile + k, 1]
                            for block in range(blocks):
                                right[k, block] = values[block, i] * values[block, j]
                        sums = out[n, done : done + RIGHT * count].reshape(RIGHT, count)
                        add_products(sums, left[:count], right, blocks)
                        done += RIGHT * count
        return version

    return outputs, moments


VERSION = crc32(f"{getsource(backprop_kernel)}{getsource(lanes)}{WIDTH}".encode())
outputs, moments = _compile(VERSION)
