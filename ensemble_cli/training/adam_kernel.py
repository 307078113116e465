"""AdamW's steps on one core. A network takes many in a row, so that it stays in the cache.

A row's units lie in the vector lanes, padded with units that stay 0, and a 1 follows them, which
multiplies the biases. A hidden layer's matrix is (input + 1, unit). The last layer's is
(output, input + 1), since the outputs are mostly too few to fill the lanes.
"""

from inspect import getsource
from math import exp, sqrt
from typing import Any, get_args
from zlib import crc32

import numpy as np
from numba import njit

from ensemble_cli.model.members.network import Activation
from ensemble_cli.training import lane_kernels
from ensemble_cli.training.backprop_kernel import ONE, ZERO
from ensemble_cli.training.compiling import compiled, inner
from ensemble_cli.training.lane_kernels import tanh
from ensemble_cli.training.lanes import WIDTH, load, spread, store, total

ACTIVATIONS = get_args(Activation)
TANH, LOGISTIC, RELU, SILU = map(ACTIVATIONS.index, ("tanh", "logistic", "relu", "silu"))
HALF, TINY, LEAST_LOG = np.float32(0.5), np.float32(1e-15), np.float32(-30)
"""The last two keep numbers from growing so small that they are denormal, and slow."""


@njit(inline="always")
def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


@compiled()
def matrix_of(flat: Any, sizes: Any, depth: int) -> Any:
    """A view of one layer. `sizes` are the layers' widths, the inputs first."""
    start = 0
    for below in range(depth):
        start += (sizes[below] + 1) * padded(sizes[below + 1])
    rows, width = sizes[depth] + 1, padded(sizes[depth + 1])
    if depth == len(sizes) - 2:
        rows, width = sizes[-1], padded(sizes[depth] + 1)
    return flat[start : start + rows * width].reshape(rows, width)


@inner()
def multiply(out: Any, left: Any, right: Any, rows: int, terms: int, width: int) -> None:
    """out[:rows, :width] = left[:rows, :terms] @ right[:terms, :width], six rows at a time."""
    for j in range(0, width, WIDTH):
        for p in range(0, rows, 6):
            q, r, s = min(p + 1, rows - 1), min(p + 2, rows - 1), min(p + 3, rows - 1)
            t, u = min(p + 4, rows - 1), min(p + 5, rows - 1)
            a = b = c = d = e = f = spread(ZERO)
            for k in range(terms):
                x = load(right, (k, j))
                a, b, c = a + left[p, k] * x, b + left[q, k] * x, c + left[r, k] * x
                d, e, f = d + left[s, k] * x, e + left[t, k] * x, f + left[u, k] * x
            for row, sums in ((p, a), (q, b), (r, c), (s, d), (t, e), (u, f)):
                store(out, (row, j), sums)


@inner()
def activated(z: Any, activation: int, one: Any) -> tuple[Any, Any]:
    """The value and its slope. `z` and `one` are both numbers, or both lanes."""
    if activation == RELU:
        return max(z, ZERO), (z > ZERO) * one
    if activation == TANH:
        value = tanh(z)
        return value, ONE - value * value
    if activation in (LOGISTIC, SILU):
        share = HALF + HALF * tanh(HALF * z)
        if activation == LOGISTIC:
            return share, share * (ONE - share)
        return z * share, share + z * share * (ONE - share)
    half = tanh(HALF * min(z, ZERO))  # ELU
    expm1 = (half + half) / (ONE - half)
    return max(z, ZERO) + expm1, ONE + expm1


@inner()
def forward(
    outputs: Any, inputs: Any, hidden: Any, slopes: Any, weights: Any, sizes: Any,
    activation: int, kept: Any, offsets: Any, network: int,
) -> None:  # fmt: skip
    """With dropout, a layer's masks (network, row, unit) lie in `kept` from its offset on."""
    rows = len(outputs)
    for depth in range(len(sizes) - 2):
        values, own, units = hidden[depth], slopes[depth], sizes[depth + 1]
        multiply(values, inputs, matrix_of(weights, sizes, depth), rows, sizes[depth] + 1, units)
        for row in range(rows):
            for j in range(0, units, WIDTH):
                value, slope = activated(load(values, (row, j)), activation, spread(ONE))
                if len(offsets):
                    mask = load(kept, (0, offsets[depth] + (network * rows + row) * units + j))
                    value, slope = value * mask, slope * mask
                store(values, (row, j), value)
                store(own, (row, j), slope)
            for j in range(units, padded(units)):
                values[row, j] = own[row, j] = 0
            values[row, units] = 1
        inputs = values
    last = matrix_of(weights, sizes, len(sizes) - 2)
    for row in range(rows):
        for output in range(len(last)):
            sums = spread(ZERO)
            for j in range(0, last.shape[1], WIDTH):
                sums = sums + load(inputs, (row, j)) * load(last, (output, j))
            outputs[row, output] = total(sums)


@inner()
def to_probabilities(outputs: Any) -> None:
    """A lone output is the log odds against a class whose output is 0."""
    rows, width = outputs.shape
    for row in range(rows):
        most = ZERO if width == 1 else outputs[row, 0]
        for output in range(width):
            most = max(most, outputs[row, output])
        whole = exp(max(-most, LEAST_LOG)) if width == 1 else ZERO
        for output in range(width):
            outputs[row, output] = exp(max(outputs[row, output] - most, LEAST_LOG))
            whole += outputs[row, output]
        for output in range(width):
            outputs[row, output] /= whole


@inner()
def backward(
    gradient: Any, deltas: Any, inputs: Any, hidden: Any, slopes: Any, weights: Any, sizes: Any,
    carried: Any, flipped: Any,
) -> None:  # fmt: skip
    """From the `deltas` of the outputs. A layer's `slopes` turn into its own deltas."""
    rows, top = len(deltas), len(sizes) - 2
    matrix, values = matrix_of(weights, sizes, top), hidden[top - 1] if top else inputs
    multiply(matrix_of(gradient, sizes, top), deltas.T, values, sizes[-1], rows, sizes[top] + 1)
    for depth in range(top - 1, -1, -1):
        width, units, own = sizes[depth], sizes[depth + 1], slopes[depth]
        multiply(carried, deltas, matrix, rows, sizes[depth + 2], units)
        for row in range(rows):
            for j in range(0, units, WIDTH):
                store(own, (row, j), load(own, (row, j)) * load(carried, (row, j)))
        values = hidden[depth - 1] if depth else inputs
        multiply(matrix_of(gradient, sizes, depth), values.T, own, width + 1, rows, units)
        if depth:
            layer = matrix_of(weights, sizes, depth)
            for unit in range(units):
                for i in range(width):
                    flipped[unit, i] = layer[i, unit]
        deltas, matrix = own, flipped


@inner(fastmath={"afn", "arcp", "contract", "reassoc", "nsz", "ninf"})
def update(state: Any, gradient: Any, factors: Any) -> None:
    """`stride` and `epsilon` include the corrections for the two moments' start at 0."""
    weights, means, squares = state[0], state[1], state[2]
    shrink, stride, epsilon = factors[0], factors[1], factors[2]
    first, second = factors[3], factors[4]
    for k in range(len(weights)):
        mean = first * means[k] + (ONE - first) * gradient[k]
        square = second * squares[k] + ((ONE - second) * gradient[k] * gradient[k] + TINY * TINY)
        weight = shrink * weights[k] - stride * mean / (sqrt(square) + epsilon)
        weights[k], squares[k] = ZERO if abs(weight) < TINY else weight, square
        means[k] = ZERO if abs(mean) < TINY else mean


def _compile(version: int) -> Any:
    """Numba's cache watches this file and a function's closure, so `version` goes in there."""

    @compiled()
    def take_steps(
        state: Any, table: Any, rows: Any, shares: Any, factors: Any, offsets: Any, kept: Any,
        teams: Any, penalty: float, sizes: Any, activation: int, classes: bool, rooms: Any,
    ) -> int:  # fmt: skip
        """Update `state` (network, weights and the two moments, cell).

        `teams` has each one's first network. `adam_steps.Steps` describes the other arrays.
        """
        inputs, hidden, slopes, outputs, deltas, gradient, carried, flipped = rooms
        size, batch, width = outputs.shape
        for first in teams:
            for step in range(rows.shape[1]):
                for member in range(size):
                    network, own = first + member, inputs[member]
                    for row in range(batch):
                        cells, into = table[rows[network, step, row]], own[row]
                        for i in range(sizes[0]):
                            into[i] = cells[i]
                    forward(
                        outputs[member], own, hidden[member], slopes[member], state[network, 0],
                        sizes, activation, kept, offsets[step], network,
                    )  # fmt: skip
                    if classes:
                        to_probabilities(outputs[member])
                for member in range(size):
                    network = first + member
                    for row in range(batch):
                        drawn, share = rows[network, step, row], shares[network, step, row]
                        for output in range(width):
                            value, apart = outputs[member, row, output], ZERO
                            for other in range(size):
                                apart += value - outputs[other, row, output]
                            miss = value - table[drawn, sizes[0] + output]
                            deltas[row, output] = share * (miss - penalty * apart)
                    backward(
                        gradient, deltas, inputs[member], hidden[member], slopes[member],
                        state[network, 0], sizes, carried, flipped,
                    )  # fmt: skip
                    update(state[network], gradient, factors[step])
        return version

    return take_steps


VERSION = crc32(f"{getsource(lane_kernels)}{ACTIVATIONS}".encode(), lane_kernels.VERSION)
take_steps = _compile(VERSION)
