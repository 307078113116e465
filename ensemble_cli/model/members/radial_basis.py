"""A radial-basis network: the form in which a Gaussian process is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.model.members.member import Member
from ensemble_cli.model.members.network import Ramps

CHUNK_ROWS = 128


def radial(points: np.ndarray, centres: np.ndarray, smoothness: float) -> np.ndarray:
    """(point, centre): (1 + smoothness·r)·exp(-r), at the distance r.

    That is the exponential kernel at a smoothness of 0, and Matérn's 3/2 at 1.
    """
    return _units(points, _poles(centres), smoothness)


def _poles(centres: np.ndarray) -> np.ndarray:
    """What a point, its square and 1 are multiplied by to give the squared distances."""
    return np.vstack([-2 * centres.T, np.ones_like(centres[:, 0]), np.vecdot(centres, centres)])


def _units(points: np.ndarray, poles: np.ndarray, smoothness: float) -> np.ndarray:
    squares = np.vecdot(points, points)
    r = np.column_stack([points, squares, np.ones_like(squares)]) @ poles
    np.sqrt(np.abs(r, out=r), out=r)  # rounding may leave a 0 below 0
    decay = np.negative(r)
    r *= smoothness
    r += 1
    return np.multiply(r, np.exp(decay, out=decay), out=r)


def warped(values: np.ndarray, stretch: np.ndarray, source: np.ndarray, axes: int) -> np.ndarray:
    """(row, axis): the sum of each input's stretched ramps. The first ramps are one for each."""
    return values[:, :axes] * stretch[:axes] + values[:, axes:] @ _bends(stretch, source, axes)


def _bends(stretch: np.ndarray, source: np.ndarray, axes: int) -> np.ndarray:
    return stretch[axes:, None] * (source[axes:, None] == source[:axes])


@dataclass(frozen=True, eq=False)
class RadialBasis(Member):
    ramps: Ramps
    stretch: np.ndarray  # (ramp,), what it adds to its input's axis
    centres: np.ndarray  # (centre, axis)
    smoothness: float
    weights: np.ndarray  # (centre + ramp + 1, output): of the units, a linear term and a bias
    ridges: np.ndarray  # the noise over the prior variance of the units, and of each ramp's weight

    tag = "radial-basis"
    noun = "Gaussian process"

    @property
    def size(self) -> int:
        return self.weights.size + self.centres.size

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        stretch, centres, weights = (
            each.astype(inputs.dtype) for each in (self.stretch, self.centres, self.weights)
        )
        values, poles, (count, axes) = self.ramps.embed(inputs), _poles(centres), centres.shape
        outputs = values @ weights[count:-1] + weights[-1]
        points = warped(values, stretch, self.ramps.source, axes)
        for first in range(0, len(inputs), CHUNK_ROWS):
            rows = slice(first, first + CHUNK_ROWS)
            outputs[rows] += _units(points[rows], poles, self.smoothness) @ weights[:count]
        return outputs

    def onnx(self, graph: Any, inputs: str) -> str:
        g, centres, (count, axes) = graph, self.centres.astype(float), self.centres.shape
        values, own = self.ramps.onnx(g, inputs), np.arange(len(self.stretch))
        points = g.Mul(g.Gather(values, own[:axes], axis=1), self.stretch[:axes])
        if len(bends := _bends(self.stretch, self.ramps.source, axes)):
            points = g.Add(points, g.MatMul(g.Gather(values, own[axes:], axis=1), bends))
        squares = g.Add(g.MatMul(points, -2 * centres.T), g.ReduceSum(g.Mul(points, points), [1]))
        r = g.Sqrt(g.Max(g.Add(squares, (centres**2).sum(axis=1)), 0.0))
        units = g.Mul(g.Add(g.Mul(r, self.smoothness), 1.0), g.Exp(g.Neg(r)))
        linear = g.Add(g.MatMul(values, self.weights[count:-1]), self.weights[-1])
        return g.Add(g.MatMul(units, self.weights[:count]), linear)

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"ramps": vars(self.ramps)}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> RadialBasis:
        stored["ramps"] = Ramps(**stored["ramps"])
        return cls(**stored)
