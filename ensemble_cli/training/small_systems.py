"""Batches of small positive definite systems, for which a call to LAPACK costs more than the work.

A system that rounding has left without a Cholesky factor gives NaN.
"""

from typing import Any

import numpy as np

from ensemble_cli.training.compiling import compiled

REORDERED = {"reassoc", "contract"}  # lets sums run in the vector lanes, and keeps NaN meaningful
VECTOR = 16


@compiled(inline="always")
def _whole(count: int) -> int:
    return -(-count // VECTOR) * VECTOR


@compiled(fastmath=REORDERED, inline="always")
def _dot(a: Any, b: Any, end: int) -> Any:
    """Of the first `end` numbers. Those that follow in one of the two must be 0."""
    total = a.dtype.type(0)
    for k in range(_whole(end)):
        total += a[k] * b[k]
    return total


@compiled(fastmath=REORDERED)
def _factor(matrix: Any, diagonal: Any) -> Any:
    """The lower factor of matrix + diagonal, with rows padded to whole vectors."""
    size = len(matrix)
    lower = np.zeros((size + 4, _whole(size)), diagonal.dtype)
    for j in range(0, size, 2):
        own, next_, k = lower[j], lower[j + 1], min(j + 1, size - 1)
        pivot = np.sqrt(matrix[j, j] + diagonal[j] - _dot(own, own, j))
        link = (matrix[j, k] - _dot(own, next_, j)) / pivot
        second = np.sqrt(matrix[k, k] + diagonal[k] - _dot(next_, next_, j) - link * link)
        over, under = np.reciprocal(pivot), np.reciprocal(second)
        for i in range(j + 2, size, 4):  # two columns and four rows share each load
            a = b = c = d = e = f = g = h = diagonal.dtype.type(0)
            for n in range(_whole(j)):
                p, q = own[n], next_[n]
                w, x, y, z = lower[i, n], lower[i + 1, n], lower[i + 2, n], lower[i + 3, n]
                a, b, c, d = a + p * w, b + p * x, c + p * y, d + p * z
                e, f, g, h = e + q * w, f + q * x, g + q * y, h + q * z
            for row, one, other in ((i, a, e), (i + 1, b, f), (i + 2, c, g), (i + 3, d, h)):
                if row < size:
                    lower[row, j] = left = (matrix[j, row] - one) * over
                    lower[row, k] = (matrix[k, row] - other - left * link) * under
        own[j] = pivot
        if k > j:
            next_[j], next_[k] = link, second
    return lower[:size]


@compiled(fastmath=REORDERED)
def solve(matrices: Any, diagonals: Any, sides: Any) -> Any:
    """(network, weight): (matrix + diagonal)⁻¹ side, in the precision of `diagonals`."""
    results = np.empty_like(diagonals)
    for n in range(len(matrices)):
        lower = _factor(matrices[n], diagonals[n])
        x = np.zeros_like(lower[0])
        for i in range(len(lower)):
            x[i] = (sides[n, i] - _dot(lower[i], x, i)) / lower[i, i]
        for i in range(len(lower) - 1, -1, -1):
            results[n, i] = known = x[i] / lower[i, i]
            for k in range(i):
                x[k] -= known * lower[i, k]
    return results


@compiled(fastmath=REORDERED)
def variances(matrices: Any, diagonals: Any) -> Any:
    """(network, weight): the diagonal of (matrix + diagonal)⁻¹."""
    results = np.empty_like(diagonals)
    for n in range(len(matrices)):
        lower = _factor(matrices[n], diagonals[n])
        columns = np.zeros((len(lower) + 3, lower.shape[1]), lower.dtype)  # of the factor's inverse
        for i in range(len(lower)):
            own, over = lower[i], -np.reciprocal(lower[i, i])
            for j in range(0, i, 4):
                a = b = c = d = lower.dtype.type(0)
                for k in range(np.uint64(j // VECTOR * VECTOR), np.uint64(_whole(i))):
                    a, b = a + own[k] * columns[j, k], b + own[k] * columns[j + 1, k]
                    c, d = c + own[k] * columns[j + 2, k], d + own[k] * columns[j + 3, k]
                columns[j, i], columns[j + 1, i] = a * over, b * over
                columns[j + 2, i], columns[j + 3, i] = c * over, d * over
            columns[i, i] = 1 / lower[i, i]
        for j in range(len(lower)):
            results[n, j] = _dot(columns[j], columns[j], len(lower))
    return results
