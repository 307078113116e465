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
    lower = np.zeros((size + 3, _whole(size)), diagonal.dtype)
    for j in range(size):
        own = lower[j]
        pivot = np.sqrt(matrix[j, j] + diagonal[j] - _dot(own, own, j))
        for i in range(j + 1, size, 4):  # four rows share each load of `own`
            a = b = c = d = diagonal.dtype.type(0)
            for k in range(_whole(j)):
                a, b = a + own[k] * lower[i, k], b + own[k] * lower[i + 1, k]
                c, d = c + own[k] * lower[i + 2, k], d + own[k] * lower[i + 3, k]
            for row in range(min(4, size - i)):
                lower[i + row, j] = (matrix[j, i + row] - (a, b, c, d)[row]) / pivot
        own[j] = pivot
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
        columns = np.zeros_like(lower)  # of the factor's inverse
        for i in range(len(lower)):
            for j in range(i):
                skip = j // VECTOR * VECTOR
                columns[j, i] = -_dot(lower[i, skip:], columns[j, skip:], i - skip) / lower[i, i]
            columns[i, i] = 1 / lower[i, i]
        for j in range(len(lower)):
            results[n, j] = _dot(columns[j], columns[j], len(lower))
    return results
