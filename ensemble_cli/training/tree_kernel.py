"""Growing one oblivious tree for each of several models."""

import numpy as np

from ensemble_cli.training.compiling import compiled

BINS = 16
"""An input's thresholds are tried in so many steps at a time, from a random offset."""


@compiled(fastmath=True)
def grow_trees(
    codes: np.ndarray, shifts: np.ndarray, tried: np.ndarray, draws: np.ndarray,
    weights: np.ndarray, guides: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray,
    rate: float, ridge: float, outputs: np.ndarray, questions: np.ndarray, leaves: np.ndarray,
    gains: np.ndarray,
) -> None:  # fmt: skip
    """One Newton step of gradient boosting. The last four arrays are written to.

    codes       (input, row)               the number of thresholds below the cell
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
    leaf, rows = np.empty(count, np.uint32), np.empty(count, np.uint32)
    own = np.empty(count, np.uint32)  # the leaves of the rows that are used
    pulls = np.empty((count, width + 1), np.float32)  # each guide, and one curvature
    space = np.empty((BINS + 1) * (width + 1) << depth, np.float32)
    for model in range(models):
        used = 0
        for row in range(count):
            leaf[row], rows[used], own[used], pulls[used, width] = 0, row, 0, 0
            for guide in range(width):
                pulls[used, guide] = weights[model, row] * guides[model, guide, row]
            for output in range(every):
                pulls[used, width] += weights[model, row] * curvatures[model, output, row] / every
            used += weights[model, row] > 0

        for level in range(depth):
            best, before, column, least = -1.0, 0.0, 0, 0
            for attempt in range(attempts):
                other = tried[model, level, attempt]
                shift = np.uint32(shifts[other])
                offset = np.uint32(draws[model, level, attempt] * (1 << shift))
                sums = space[: (BINS + 1) * (width + 1) << level]
                top = _histogram(codes[other], offset, shift, rows[:used], own, pulls, level, sums)
                step, score, before = _best_step(sums, top, width, 1 << level, np.float32(ridge))
                if score > best:
                    best, column, least = score, other, max(1, (step + 1 << shift) - offset)
            questions[model, level, 0], questions[model, level, 1] = column, least
            gains[model, column] += max(best - before, 0)
            for row in range(count):
                leaf[row] = 2 * leaf[row] + (codes[column, row] >= least)
            for n in range(used):
                own[n] = leaf[rows[n]]

        for output in range(every):
            values = leaves[model, output]
            for n in range(len(values)):
                space[n] = ridge
            for n in range(used):
                values[own[n]] -= rate * (weights[model, rows[n]] * slopes[model, output, rows[n]])
                space[own[n]] += weights[model, rows[n]] * curvatures[model, output, rows[n]]
            for n in range(len(values)):
                values[n] /= space[n]
            for row in range(count):
                outputs[model, output, row] += values[leaf[row]]


@compiled(fastmath=True)
def _histogram(
    cells: np.ndarray, offset: np.uint32, shift: np.uint32, used: np.ndarray, leaf: np.ndarray,
    pulls: np.ndarray, level: int, sums: np.ndarray,
) -> int:  # fmt: skip
    """Fill `sums` (step, output + 1, leaf), and return the highest step that has a row."""
    for cell in range(len(sums)):
        sums[cell] = 0
    parts, leaves, top = np.uint64(pulls.shape[1]), np.uint64(1 << level), np.uint64(0)
    for n in range(len(used)):
        step = np.uint64(cells[used[n]] + offset) >> shift
        top = max(top, step)
        place = step * parts * leaves + leaf[n]
        if parts == 2:
            sums[place] += pulls[n, 0]
            sums[place + leaves] += pulls[n, 1]
        else:
            for part in range(parts):
                sums[place + np.uint64(part) * leaves] += pulls[n, part]
    return int(top)


# Without fastmath, under which a fresh kernel rounds otherwise than one from the cache.
@compiled(fastmath=False)
def _best_step(
    sums: np.ndarray, top: int, width: int, leaves: int, ridge: np.float32
) -> tuple[int, np.float32, np.float32]:
    """The step to split above, its score Σ slope²/curvature, and the score of no split."""
    size = (width + 1) * leaves
    for step in range(top):
        below, here = sums[step * size :], sums[(step + 1) * size :]
        for cell in range(size):
            here[cell] += below[cell]
    whole, chosen, best, score = sums[top * size :], 0, np.float32(-1), np.float32(0)
    curved = whole[width * leaves :]
    for step in range(top + 1):
        score, left = np.float32(0), sums[step * size + width * leaves :]
        for output in range(width):
            pulled, total = sums[step * size + output * leaves :], whole[output * leaves :]
            for n in range(leaves):
                rest = total[n] - pulled[n]
                score += pulled[n] * pulled[n] / (left[n] + ridge)
                score += rest * rest / (curved[n] - left[n] + ridge)
        if score > best and (step < top or not top):
            chosen, best = step, score
    return chosen, best, score
