"""A bag of 20 networks against other programs', through each one's public interface. One core."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import peers
from measuring import Line
from scipy.stats import gmean

from ensemble_cli import EnsembleRegressor
from ensemble_cli.datasets.generated import GENERATED

Bag = Callable[[np.ndarray, np.ndarray, np.ndarray, float], tuple[float, np.ndarray]]
"""From x, y, new rows and the share of its default iterations, to seconds and predictions."""
SAMPLES = {(300, 5): 8, (2016, 5): 4, (20_000, 30): 1}
"""On few rows, one sample's errors differ by a few percent either way."""
WIDE = {(300, 100): 4, (3000, 100): 2}
LENGTHS, NEW_ROWS, TOLERANCE = (1 / 8, 1 / 4, 1 / 2, 1, 2), 5000, 1.01


@dataclass(frozen=True)
class Trial:
    seconds: float
    validation: float
    test: float


def ours(x: np.ndarray, y: np.ndarray, new: np.ndarray, length: float) -> tuple[float, np.ndarray]:
    settings = {} if length == 1 else {"training.epochs": round(40 * length)}
    start = perf_counter()
    model = EnsembleRegressor("bagging", settings=settings).fit(x, y)
    return perf_counter() - start, model.predict(new)


def trial(bag: Bag, rows: int, inputs: int, length: float) -> Trial:
    """Geometric means over samples of Friedman #1. Only the fit is timed."""
    generator, each = replace(GENERATED["friedman1"], rows=rows + 2 * NEW_ROWS, inputs=inputs), []
    for seed in range((SAMPLES | WIDE)[rows, inputs]):
        data = generator.sample(np.random.default_rng(seed))
        seconds, predicted = bag(data.inputs[:rows], data.target[:rows], data.inputs[rows:], length)
        each.append([seconds, *((predicted - data.target[rows:]) ** 2).reshape(2, -1).mean(axis=1)])
    return Trial(*gmean(each))


def compared(what: str, own: Trial, other: Trial, goal: float | None = None) -> Line:
    measured = " and ".join(f"{t.seconds:.3g} s (MSE {t.test:.3f})" for t in (own, other))
    ratio = other.seconds / own.seconds
    return Line(
        what, measured, np.nan if goal and own.test > TOLERANCE * other.test else ratio, goal
    )


def sklearn(folder: Path) -> Iterator[Line]:
    """At the defaults, and then each at the shortest length that validates as both can."""
    defaults, shortest = [], []
    for bag in (ours, peers.sklearn_bag):
        trial(bag, 300, 5, 1 / 8)  # loading libraries is not timed
    for rows, inputs in SAMPLES:
        both = [{}, {}]
        for length in LENGTHS:
            for trials, bag in zip(both, (ours, peers.sklearn_bag), strict=True):
                trials[length] = trial(bag, rows, inputs, length)
        size = f"{rows:,} × {inputs}"
        defaults.append(compared(f"scikit-learn, defaults, {size}", both[0][1], both[1][1], 5))
        bar = TOLERANCE * max(min(t.validation for t in trials.values()) for trials in both)
        picked = [next(t for t in trials.values() if t.validation <= bar) for trials in both]
        shortest.append(compared(f"scikit-learn, shortest, {size}", *picked))
    for lines, goal in ((defaults, 10), (shortest, None)):
        yield from lines
        yield Line("their geometric mean", "", gmean([line.ratio for line in lines]), goal)
    for rows, inputs in WIDE:
        trial(ours, rows, inputs, 1 / 40)  # they have a kernel of their own to load
        both = [trial(bag, rows, inputs, 1) for bag in (ours, peers.sklearn_bag)]
        yield compared(f"scikit-learn, defaults, {rows:,} × {inputs}", *both)


def nnet(folder: Path) -> Iterator[Line]:
    for rows in (300, 2016):
        each = map(partial(trial, rows=rows, inputs=5, length=1), (ours, peers.nnet_bag))
        yield compared(f"R's nnet, defaults, {rows:,} × 5", *each)


BENCHMARKS = (sklearn, nnet)
