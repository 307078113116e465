"""How far a number may lie from its prediction, row by row.

    target = prediction + scale(row, side) · z

The scale is learnt from held-out errors, and grows where a row is unlike the training rows.
z has one distribution for all rows: that of the held-out errors over their own held-out scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import UNSEEN, Column
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.members import Network

OWN_SIGNALS = 3
"""A row's signals are its inputs, its prediction, the members' disagreement and its distance."""


@dataclass(frozen=True, eq=False)
class Territory:
    """Where the training rows lie. Its inputs are stretched by their effect on the target."""

    source: np.ndarray  # (axis,), the input
    stretch: np.ndarray  # (axis,)
    centres: np.ndarray  # (centre, axis), stretched; each is the mean of several rows

    def distances(self, inputs: np.ndarray) -> np.ndarray:
        """(row, 1): to the nearest centre, in the target's unit."""
        points = inputs[:, self.source] * self.stretch
        nearest = (points @ (-2 * self.centres.T) + (self.centres**2).sum(axis=1)).min(axis=1)
        return np.sqrt(np.maximum(nearest + np.einsum("ra,ra->r", points, points), 0))[:, None]

    def onnx(self, g: Any, inputs: str) -> str:
        points = g.Mul(g.Gather(inputs, self.source, axis=1), self.stretch)
        apart = g.Add(g.MatMul(points, -2 * self.centres.T), (self.centres**2).sum(axis=1))
        squares = g.Add(g.ReduceMin(apart, axes=[1]), g.ReduceSum(g.Mul(points, points), [1]))
        return g.Sqrt(g.Max(squares, 0.0))


def disagreement(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(row, 1): the weighted standard deviation of predictions (member, row)."""
    return np.sqrt(weights @ (predictions - weights @ predictions) ** 2)[:, None]


def _onnx_is_new(g: Any, column: Column, cells: str) -> str:
    if not column.numbers:
        return g.number(g.Equal(cells, UNSEEN))
    keys = np.array([column.numbers], float)
    known = g.looked_up(cells, keys, np.ones_like(keys))
    return g.Where(g.missing(cells), 0.0, g.Sub(1.0, known))


@dataclass(frozen=True, eq=False)
class Spread:
    families: np.ndarray  # (family, member): each member's weight, in the row of its kind
    territory: Territory
    scales: Network  # from the signals to the logarithms of the scales below and above
    # A signal beyond what training showed adds (its gain · the excess)² to the variance.
    limits: np.ndarray  # (low and high, signal)
    gains: np.ndarray  # (signal,)
    # The variance that a column adds if its cell is blank, and if its label is new.
    unknown: np.ndarray  # (blank and new, column)
    below: HeldOutErrors  # of -z
    above: HeldOutErrors  # of z

    def predict(
        self, columns: Sequence[Column], cells: np.ndarray, inputs: np.ndarray, each: np.ndarray,
        mixed: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Scales (row, below and above), given each member's predictions and the ensemble's."""
        weights = self.families.sum(axis=1)
        apart = disagreement((self.families / weights[:, None]) @ each[..., 0], weights)
        signals = np.hstack([inputs, mixed, apart, self.territory.distances(inputs)])
        beyond = (signals - np.clip(signals, *self.limits)) * self.gains
        added = np.isnan(cells) @ self.unknown[0] + np.einsum("rs,rs->r", beyond, beyond)
        for index in np.flatnonzero(self.unknown[1]).tolist():
            added += columns[index].is_new(cells[:, index]) * self.unknown[1, index]
        return np.sqrt(np.exp(2 * self.scales.predict(signals)) + added[:, None])

    def onnx(
        self, g: Any, columns: Sequence[Column], cells: str, inputs: str, each: list[str],
        mixed: str,
    ) -> str:  # fmt: skip
        weights = self.families.sum(axis=1, keepdims=True)
        kinds = g.MatMul(g.Concat(*each, axis=1), (self.families / weights).T)
        apart = g.Sub(kinds, g.MatMul(kinds, weights))
        apart = g.Sqrt(g.MatMul(g.Mul(apart, apart), weights))
        signals = g.Concat(inputs, mixed, apart, self.territory.onnx(g, inputs), axis=1)
        inside = g.Min(g.Max(signals, self.limits[0]), self.limits[1])
        beyond = g.Mul(g.Sub(signals, inside), self.gains)
        variances = g.Sum(
            g.Exp(g.Mul(self.scales.onnx(g, signals), 2.0)),
            g.ReduceSum(g.Mul(beyond, beyond), [1]),
            g.MatMul(g.number(g.missing(cells)), self.unknown[0, :, None]),
            *(
                g.Mul(_onnx_is_new(g, columns[index], g.Gather(cells, [index], axis=1)), variance)
                for index, variance in enumerate(self.unknown[1])
                if variance
            ),
        )
        return g.Sqrt(variances)

    def z(self, level: float) -> float:
        """A quantile, ranked from its own tail. Too few errors for that give the largest of all."""
        sign, tail, share = (1, self.above, level) if level >= 0.5 else (-1, self.below, 1 - level)
        if tail.supports(share):
            return sign * tail.quantile(share)
        return sign * float(max(self.below.errors[-1], self.above.errors[-1]))

    def stored(self) -> dict[str, Any]:
        parts = {name: vars(getattr(self, name)) for name in ("territory", "below", "above")}
        return vars(self) | parts | {"scales": self.scales.stored()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Spread:
        stored["territory"] = Territory(**stored["territory"])
        stored["scales"] = Network.from_stored(stored["scales"])
        stored |= {side: HeldOutErrors(**stored[side]) for side in ("below", "above")}
        return cls(**stored)
