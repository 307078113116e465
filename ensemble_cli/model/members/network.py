"""One network as a flat array of weights, and its forward pass."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from ensemble_cli.model.members.folded import Folded
from ensemble_cli.model.members.member import Member

Activation = Literal["tanh", "logistic", "relu", "silu", "elu"]

CHUNK_CELLS = 1 << 17
"""Hidden values computed at once: few enough to stay in the processor's cache."""


def _logistic(z: np.ndarray) -> np.ndarray:
    values = np.negative(z)
    with np.errstate(over="ignore", under="ignore"):  # infinity and 0 give the right limits
        np.exp(values, out=values)
        values += 1
        return np.reciprocal(values, out=values)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": lambda z: np.tanh(z, out=z),
    "logistic": _logistic,
    "relu": lambda z: np.maximum(z, 0, out=z),
    "silu": lambda z: z * _logistic(z),
    "elu": lambda z: np.maximum(z, 0) + np.expm1(np.minimum(z, 0)),
}
# Composed of operators that ONNX Runtime has in double precision.
ONNX_ACTIVATIONS: dict[str, Callable[[Any, str], str]] = {
    "tanh": lambda g, z: g.Tanh(z),
    "logistic": lambda g, z: g.logistic(z),
    "relu": lambda g, z: g.Max(z, 0.0),
    "silu": lambda g, z: g.Mul(z, g.logistic(z)),
    "elu": lambda g, z: g.Add(g.Max(z, 0.0), g.Sub(g.Exp(g.Min(z, 0.0)), 1.0)),
}


@dataclass(frozen=True)
class Shape:
    """Layer sizes. The outputs are linear, and no hidden layer makes a linear model."""

    inputs: int
    hidden: tuple[int, ...]
    activation: Activation
    outputs: int = 1

    @cached_property
    def layers(self) -> list[tuple[int, int]]:
        """(inputs, units) of each layer."""
        return list(pairwise((self.inputs, *self.hidden, self.outputs)))

    @cached_property
    def size(self) -> int:
        return sum((inputs + 1) * units for inputs, units in self.layers)

    def split(self, weights: Any) -> list[tuple[Any, Any]]:
        """Views of an array or tensor (..., weight): a matrix and a bias for each layer.

        The matrix is (..., unit, input) and the bias is (..., unit, 1).
        """
        views, start = [], 0
        for inputs, units in self.layers:
            middle = start + units * inputs
            matrix = weights[..., start:middle].reshape(*weights.shape[:-1], units, inputs)
            start = middle + units
            views.append((matrix, weights[..., middle:start, None]))
        return views


@dataclass(frozen=True, eq=False)
class Ramps:
    """A fixed piecewise-linear embedding, which a network reads in place of its inputs.

    Each ramp is height · clip((input - centre) · slope, -1, 1). A steep one is a step, and a
    shallow one is the input itself with its outliers clipped.
    """

    source: np.ndarray  # (ramp,), the input that it reads
    centre: np.ndarray  # (ramp,)
    slope: np.ndarray  # (ramp,)
    height: np.ndarray  # (ramp,)
    soft: bool = False  # whether u / √(1 + u²) takes the place of the clip

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs.T.take(self.source, axis=0).T
        values -= self.centre
        values *= self.slope
        if self.soft:
            roots = values * values
            roots += 1
            values /= np.sqrt(roots, out=roots)
        else:
            values.clip(-1, 1, out=values)
        return np.multiply(values, self.height, out=values)

    def onnx(self, g: Any, inputs: str) -> str:
        values = g.Mul(g.Sub(g.Gather(inputs, self.source, axis=1), self.centre), self.slope)
        if self.soft:
            return g.Div(g.Mul(values, self.height), g.Sqrt(g.Add(g.Mul(values, values), 1.0)))
        return g.Mul(g.Clip(values, -1.0, 1.0), self.height)


@dataclass(frozen=True, eq=False)
class Network(Member):
    """A network's weights (weight,), or its weights at each checkpoint (checkpoint, weight)."""

    shape: Shape
    weights: np.ndarray
    ramps: Ramps | None = None

    tag = noun = "network"

    @property
    def size(self) -> int:
        return self.shape.size

    def at(self, checkpoint: int | slice | np.ndarray) -> Network:
        return Network(self.shape, self.weights[checkpoint], self.ramps)

    @cached_property
    def _folded(self) -> Folded | None:
        ramps, plain = self.ramps, self.shape.activation == "relu" and self.weights.ndim == 1
        if not (plain and ramps and not ramps.soft):
            return None
        parts = np.array([ramps.centre, ramps.slope, ramps.height])
        return Folded.of(self.shape.split(self.weights), ramps.source, parts)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map inputs (row, input) to outputs (row, output) or (checkpoint, row, output)."""
        if inputs.dtype == float and self._folded:
            return self._folded.predict(inputs)
        *hidden, (last, last_bias) = self.shape.split(self.weights.astype(inputs.dtype, copy=False))
        activate = ACTIVATIONS[self.shape.activation]
        outputs = np.empty(
            (*self.weights.shape[:-1], self.shape.outputs, len(inputs)), inputs.dtype
        )
        width = max(self.shape.hidden, default=1) * self.weights.size // self.shape.size
        step = max(256, CHUNK_CELLS // width)
        for start in range(0, len(inputs), step):
            chunk = inputs[start : start + step]
            values = (self.ramps.embed(chunk) if self.ramps else chunk).T
            for matrix, bias in hidden:
                values = matrix @ values
                values += bias
                values = activate(values)
            outputs[..., start : start + step] = last @ values + last_bias
        return outputs.mT

    def onnx(self, graph: Any, inputs: str) -> str:
        values = self.ramps.onnx(graph, inputs) if self.ramps else inputs
        for depth, (matrix, bias) in enumerate(self.shape.split(self.weights)):
            values = ONNX_ACTIVATIONS[self.shape.activation](graph, values) if depth else values
            values = graph.Add(graph.MatMul(values, matrix.T), bias.T)
        return values

    def stored(self) -> dict[str, Any]:
        return {
            "type": self.tag,
            **asdict(self.shape),
            "weights": self.weights,
            "ramps": self.ramps and vars(self.ramps),
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Network:
        shape = Shape(
            stored["inputs"], tuple(stored["hidden"]), stored["activation"], stored["outputs"]
        )
        return cls(shape, stored["weights"], stored["ramps"] and Ramps(**stored["ramps"]))
