"""Growing one oblivious tree for each of several models."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ensemble_cli.training.boosted_trees import BINS, Ground, Lots, guides
from ensemble_cli.training.compiling import compiled, inner
from ensemble_cli.training.crew import shared


class KernelGrower:
    def __init__(self, ground: Ground, rng: np.random.Generator) -> None:
        self.ground, self.rng, self._outputs = ground, rng, ground.start.copy()
        self._gains = np.zeros((len(ground.weights), len(ground.codes)))

    def outputs(self) -> np.ndarray:
        return self._outputs

    def gains(self) -> np.ndarray:
        return self._gains

    def grow(self, block: Lots) -> tuple[np.ndarray, np.ndarray]:
        questions, leaves = zip(*(self._tree(*lots) for lots in block), strict=True)
        return np.array(questions), np.array(leaves)

    def _tree(
        self, tried: np.ndarray, drawn: np.ndarray, draws: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        ground, outputs, (models, depth, _) = self.ground, self._outputs, tried.shape
        questions = np.zeros((models, depth, 2), np.int64)
        leaves = np.zeros((models, outputs.shape[1], 1 << depth), np.float32)
        slopes, curvatures = ground.likelihood.derivatives(outputs, ground.wanted)
        guiding = guides(slopes, self.rng)

        def grow(_: int, some: slice) -> None:
            grow_trees(
                ground.codes, ground.highest, ground.shifts, tried[some], draws[some],
                ground.weights[some] * drawn, guiding[some], slopes[some], curvatures[some],
                ground.rate, ground.ridge, outputs[some], questions[some], leaves[some],
                self._gains[some],
            )  # fmt: skip

        shared(grow, models, tried.size * len(drawn) * 1e-9)
        return questions, leaves


@compiled(fastmath=True)
def grow_trees(
    codes: np.ndarray, highest: np.ndarray, shifts: np.ndarray, tried: np.ndarray,
    draws: np.ndarray, weights: np.ndarray, guides: np.ndarray, slopes: np.ndarray,
    curvatures: np.ndarray, rate: float, ridge: float, outputs: np.ndarray, questions: np.ndarray,
    leaves: np.ndarray, gains: np.ndarray,
) -> None:  # fmt: skip
    """One Newton step of gradient boosting. The last four arrays are written to.

    codes       (input, row)               the number of thresholds below the cell
    highest     (input,)                   the highest code
    shifts      (input,)                   the bits to drop from a code to leave BINS values
    tried       (model, depth, attempt)    the inputs to choose among
    draws       (model, depth, attempt)    uniform random numbers
    weights     (model, row)               0 for a row that is not trained on
    guides      (model, guide, row)        what the questions are chosen by: slopes, or a sketch
    slopes, curvatures, outputs            (model, output, row)
    questions   (model, depth, 2)          an input, and the least code that answers yes
    leaves      (model, output, leaf)      zeros at first
    gains       (model, input)             how much each has lowered the loss so far
    """
    # Plain loops throughout: array expressions would triple the time that this takes to compile.
    (models, depth, attempts), (_, width, count) = tried.shape, guides.shape
    every = slopes.shape[1]
    parts = 2 if width == 1 else (width + 4) // 4 * 4  # one curvature, each guide, and padding
    leaf, rows = np.empty(count, np.uint32), np.empty(count, np.uint32)
    places, pulls = np.empty(count, np.uint32), np.empty((count, parts), np.float32)
    starts = np.empty(1 << depth, np.uint32)
    space = np.empty((BINS + 1) * parts << depth, np.float32)
    for model in range(models):
        used = 0
        for row in range(count):
            leaf[row], rows[used] = 0, row
            used += weights[model, row] > 0
        own = rows[:used]
        for n, row in enumerate(own):
            weight, curved = weights[model, row], np.float32(0)
            for output in range(every):
                curved += curvatures[model, output, row]
            pulls[n, 0] = weight * curved / every
            for guide in range(parts - 1):
                pulls[n, 1 + guide] = weight * guides[model, guide, row] if guide < width else 0

        for level in range(depth):
            size = _lay_out(leaf, own, 1 << level, parts, starts, places)
            best, before, column, least = -1.0, 0.0, 0, 0
            for attempt in range(attempts):
                other = tried[model, level, attempt]
                shift = np.uint32(shifts[other])
                offset = np.uint32(draws[model, level, attempt] * (1 << shift))
                sums = space[: ((highest[other] + offset >> shift) + 1) * size]
                top = _histogram(codes[other], offset, shift, own, places, pulls, size, sums)
                step, score, before = _best_step(sums, top, parts, size, np.float32(ridge))
                if score > best:
                    best, column, least = score, other, max(1, (step + 1 << shift) - offset)
            questions[model, level, 0], questions[model, level, 1] = column, least
            gains[model, column] += max(best - before, 0)
            for row in range(count):
                leaf[row] = 2 * leaf[row] + (codes[column, row] >= least)

        for output in range(every):
            values = leaves[model, output]
            for n in range(len(values)):
                space[n] = ridge
            for row in own:
                values[leaf[row]] -= rate * (weights[model, row] * slopes[model, output, row])
                space[leaf[row]] += weights[model, row] * curvatures[model, output, row]
            for n in range(len(values)):
                values[n] /= space[n]
            for row in range(count):
                outputs[model, output, row] += values[leaf[row]]


@inner()
def _lay_out(
    leaf: np.ndarray, used: np.ndarray, leaves: int, parts: int, starts: np.ndarray,
    places: np.ndarray,
) -> np.uint32:  # fmt: skip
    """Give cells to the leaves that have a row, which deep down are few. Returns how many."""
    for n in range(leaves):
        starts[n] = 0
    for n in range(len(used)):
        starts[leaf[used[n]]] = parts
    size = 0
    for n in range(leaves):
        starts[n], size = size, size + starts[n]
    for n in range(len(used)):
        places[n] = starts[leaf[used[n]]]
    return np.uint32(max(size, parts))


def _adder(count: int) -> Any:
    """add(sums, place, more, start): so many floats of `more` to `sums`, in one instruction."""
    run = ir.VectorType(ir.FloatType(), count).as_pointer()

    @intrinsic
    def add(typing: Any, sums: Any, place: Any, more: Any, start: Any) -> Any:
        def generate(context: Any, code: Any, signature: Any, given: Any) -> None:
            def address(kind: Any, array: Any, at: Any) -> Any:
                first = context.make_array(kind)(context, code, array).data
                return code.bitcast(code.gep(first, [at]), run)

            into, other = address(sums, *given[:2]), address(more, *given[2:])
            both = code.fadd(code.load(into, align=4), code.load(other, align=4))
            code.store(both, into, align=4)

        return types.none(sums, types.intp, more, types.intp), generate

    return add


_add_two, _add_four = _adder(2), _adder(4)


@inner()
def _histogram(
    cells: np.ndarray, offset: np.uint32, shift: np.uint32, used: np.ndarray, places: np.ndarray,
    pulls: np.ndarray, size: np.uint32, sums: np.ndarray,
) -> int:  # fmt: skip
    """Fill `sums` (step, leaf, part), and return the highest step that has a row.

    A step has `size` cells, and `places` has where each row's leaf begins among them.
    """
    for cell in range(len(sums)):
        sums[cell] = 0
    parts = pulls.shape[1]
    if parts == 2:
        for n in range(len(used)):
            _add_two(sums, (cells[used[n]] + offset >> shift) * size + places[n], pulls, 2 * n)
    else:
        for n in range(len(used)):
            place = np.intp((cells[used[n]] + offset >> shift) * size + places[n])
            for part in range(0, parts, 4):
                _add_four(sums, place + part, pulls, n * parts + part)
    last = len(sums) - 1
    while last and not sums[last]:
        last -= 1
    return last // int(size)


# Inlined, since a copy of its own would round otherwise when fresh than when it is cached.
@inner(inline="always")
def _best_step(
    sums: np.ndarray, top: int, parts: int, size: int, ridge: np.float32
) -> tuple[int, np.float32, np.float32]:
    """The step to split above, its score Σ slope²/curvature, and the score of no split."""
    leaves = size // parts
    for step in range(top):
        below, here = sums[step * size :], sums[(step + 1) * size :]
        for cell in range(size):
            here[cell] += below[cell]
    whole, chosen, best, score = sums[top * size :], 0, np.float32(-1), np.float32(0)
    for step in range(top + 1):
        score, left = np.float32(0), sums[step * size :]
        if parts == 2:
            for n in range(leaves):
                pulled, rest = left[2 * n + 1], whole[2 * n + 1] - left[2 * n + 1]
                one, other = left[2 * n] + ridge, whole[2 * n] - left[2 * n] + ridge
                score += (pulled * pulled * other + rest * rest * one) / (one * other)
        else:
            for n in range(leaves):
                first = np.uint64(n * parts)
                a = b = np.float32(0)
                for part in range(first + np.uint64(1), first + np.uint64(parts)):
                    pulled, rest = left[part], whole[part] - left[part]
                    a, b = a + pulled * pulled, b + rest * rest
                one, other = left[first] + ridge, whole[first] - left[first] + ridge
                score += (a * other + b * one) / (one * other)
        if score > best and (step < top or not top):
            chosen, best = step, score
    return chosen, best, score
