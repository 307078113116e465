"""Learning how large errors are from their rows' signals: an additive model of log(scale).

It is a gamma regression of the errors' sizes on ramps. A ridge, chosen on held-out parts, keeps
the scale constant unless the rows show otherwise. A second, stiffer fit for each side lets the
lopsidedness change with the prediction.
"""

from dataclasses import dataclass

import numpy as np

from ensemble_cli.model.members.network import Network, Ramps, Shape
from ensemble_cli.model.spread import OWN_SIGNALS
from ensemble_cli.training.ranking import highest

KNOTS = (0.003, 0.03, 0.25, 0.5, 0.75, 0.97, 0.997)
MOST_INPUTS, STEPS = 24, 8
RIDGES, OWN_RIDGE, SIDE_RIDGE = (30, 100, 300, 1000, 10_000), 15, 300
POWER = 1.3
"""Of the errors that are averaged: squares would follow a few large ones, and sizes too few."""
CAP = 7
"""One row pulls as if it were at most this many times the size expected."""


@dataclass(frozen=True, eq=False)
class _Errors:
    signals: np.ndarray  # (row, signal)
    errors: np.ndarray  # (row,), the target less the prediction, with a mean |·|^POWER of 1
    weights: np.ndarray  # (row,)

    def take(self, rows: np.ndarray) -> _Errors:
        return _Errors(self.signals[rows], self.errors[rows], self.weights[rows])


def learn_scales(
    signals: np.ndarray, errors: np.ndarray, weights: np.ndarray, parts: np.ndarray
) -> tuple[Network, np.ndarray]:
    """A map from signals to log scales (below, above), and each row's from the other `parts`."""
    largest = np.abs(errors).max() or 1
    size = np.average(np.abs(errors / largest) ** POWER, weights=weights) ** (1 / POWER)
    unit = float(largest * size) or 1.0
    rows = _Errors(signals, errors / unit, weights / weights.mean())
    knots = np.quantile(signals, KNOTS, axis=0, method="nearest").T
    held_out = np.zeros((len(RIDGES), len(errors), 2))
    for part in range(parts.max() + 1 if parts.any() else 0):
        ramps, fits = _fit(rows.take(parts != part), knots, RIDGES)
        held_out[:, parts == part] = _with_ones(ramps.embed(signals[parts == part])) @ fits
    logs = POWER * np.where(errors > 0, held_out[..., 1], held_out[..., 0])
    ratios = np.abs(rows.errors) ** POWER * np.exp(-logs)
    losses = logs + np.minimum(ratios, CAP) + CAP * np.log(np.maximum(ratios / CAP, 1))
    best = int(np.argmin(losses @ weights))
    ramps, (fit,) = _fit(rows, knots, RIDGES[best : best + 1])
    flat = np.r_[fit[:-1].T.ravel(), fit[-1] + np.log(unit)]
    shape = Shape(len(ramps.source), (), "tanh", 2)
    return Network(shape, flat, ramps), held_out[best] + np.log(unit)


def _fit(rows: _Errors, knots: np.ndarray, ridges: tuple[int, ...]) -> tuple[Ramps, np.ndarray]:
    """The ramps, and for each ridge the coefficients (ramp and bias, side)."""
    inputs = rows.signals.shape[1] - OWN_SIGNALS
    sizes, own = np.abs(rows.errors) ** POWER, _ramps(knots, np.arange(OWN_SIGNALS) + inputs)
    own_terms = _with_ones(own.embed(rows.signals))
    chosen = np.arange(inputs)
    if inputs > MOST_INPUTS:
        logs = own_terms @ _gamma(own_terms, sizes, rows.weights, [OWN_RIDGE], 0)[0]
        pulls = rows.weights * (np.minimum(sizes * np.exp(-logs), CAP) - 1)
        chosen = _telling(rows.signals[:, :inputs], knots[:inputs], pulls)
    ramps = _ramps(knots, np.r_[chosen, np.arange(OWN_SIGNALS) + inputs])
    terms, free = _with_ones(ramps.embed(rows.signals)), len(ramps.source) - len(own.source)
    fits = np.zeros((len(ridges), terms.shape[1], 2))
    for fit, common in zip(fits, _gamma(terms, sizes, rows.weights, ridges, free), strict=True):
        z = rows.errors / np.exp(terms @ common / POWER)
        fit += common[:, None] / POWER
        for side, sign in enumerate((-1, 1)):
            squares = np.maximum(sign * z, 0) ** 2
            squares /= squares.mean() or 1
            tilt = _gamma(own_terms, squares, rows.weights, [0], 0, SIDE_RIDGE, 2 * CAP)[0]
            fit[free:, side] += tilt / 2
    return ramps, fits


def _gamma(
    terms: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    ridges: tuple[int, ...] | list[int],
    free: int,
    rest: float = OWN_RIDGE,
    cap: float = CAP,
) -> np.ndarray:
    """Coefficients (ridge, term) of log E[size], by Fisher scoring.

    The first `free` terms take each of `ridges` in turn, and the others `rest`. The last is a bias.
    """
    weighted = terms.T * weights
    gram, fits = weighted @ terms, np.zeros((len(ridges), terms.shape[1]))
    for fit, ridge in zip(fits, ridges, strict=True):
        penalty = np.r_[np.full(free, ridge), np.full(len(fit) - free - 1, rest), 1e-3]
        inverse = np.linalg.inv(gram + np.diag(penalty))
        for _ in range(STEPS):
            pulls = np.minimum(sizes * np.exp(-terms @ fit), cap) - 1
            fit += 0.7 * inverse @ (weighted @ pulls - penalty * fit)
    return fits


def _telling(inputs: np.ndarray, knots: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """The inputs whose value, or whose distance from the median, goes most with `pulls`."""
    centred = np.clip(inputs, knots[:, 0], knots[:, -1]) - knots[:, len(KNOTS) // 2]
    scores = [
        np.abs((pulls - pulls.mean()) @ each) / (each.std(axis=0) + 1e-12)
        for each in (centred, np.abs(centred))
    ]
    return highest(np.maximum(*scores), MOST_INPUTS)


def _ramps(knots: np.ndarray, signals: np.ndarray) -> Ramps:
    """Between each signal's knots, and in double precision: some are in the target's unit."""
    low, high = knots[signals, :-1], knots[signals, 1:]
    wide = high - low > 1e-6 * (high[:, -1:] - low[:, :1]) + 1e-12 * np.abs(high)
    low, high, source = low[wide], high[wide], signals[np.nonzero(wide)[0]]
    return Ramps(source, (low + high) / 2, 2 / (high - low), np.full(len(source), 0.5))


def _with_ones(terms: np.ndarray) -> np.ndarray:
    return np.c_[terms, np.ones(len(terms))]
