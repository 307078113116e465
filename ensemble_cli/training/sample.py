"""Many networks' rows on a device, and the objective that they define.

What is written here and in the likelihoods runs on NumPy arrays and on tensors alike. The passes
through the networks are an engine's work. Weights and results are always NumPy arrays.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from ensemble_cli.training.request import Request
from ensemble_cli.training.settings import LANES

Array = Any
"""A NumPy array or a tensor, as the engine has it."""


class Engine(Protocol):
    """Networks of one shape on one device.

    `inputs` is (network, input, row). Of its networks only `live` are meant, and every other
    argument and result has one entry for each of those.
    """

    dtype: type[np.floating]

    @staticmethod
    def environment() -> AbstractContextManager[Any]: ...

    def array(self, values: np.ndarray) -> Array: ...

    def to_numpy(self, values: Array) -> np.ndarray: ...

    def outputs(self, inputs: Array, live: np.ndarray, weights: np.ndarray) -> Array:
        """(network, output, row)."""

    def gradient(
        self, inputs: Array, live: np.ndarray, weights: np.ndarray, at_outputs: Array
    ) -> np.ndarray:
        """(network, weight): a gradient (network, output, row) carried back and summed."""

    def curvature(
        self, inputs: Array, live: np.ndarray, weights: np.ndarray, roots: list[Array], first: int
    ) -> Array:
        """(network, weight, weight): Σ ggᵀ, over each row's gradient g from each of `roots`.

        They cover the rows from `first` on, or some of them.
        """

    def solve(self, curvature: Array, diagonal: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """(curvature + diagonal)⁻¹ slope in the diagonal's precision, or NaN if there is none."""

    def variances(self, curvature: Array, diagonal: np.ndarray) -> np.ndarray:
        """The diagonal of that inverse, or NaN."""


def whole_vectors(rows: int) -> int:
    """Round up, so that no line of a table has a slow scalar tail."""
    return -(-rows // LANES) * LANES


class Sample:
    """Each network's own rows, padded to one length with rows of no weight."""

    def __init__(
        self,
        engine: Engine,
        requests: Sequence[Request],
        rows: Sequence[np.ndarray],
        counts: Sequence[np.ndarray],
    ) -> None:
        self.engine, self.likelihood = engine, requests[0].spec.rows.likelihood
        shape, self.lengths = requests[0].spec.shape, np.array(list(map(len, rows)))
        inputs, wanted, root, outputs = (
            np.zeros((len(rows), width, whole_vectors(self.lengths.max())), engine.dtype)
            for width in (shape.inputs, shape.outputs, 1, shape.outputs)
        )
        for n, (request, own, count) in enumerate(zip(requests, rows, counts, strict=True)):
            table = request.spec.rows
            inputs[n, :, : len(own)] = request.spec.inputs(own).T
            wanted[n, :, : len(own)] = table.wanted(own).T
            root[n, :, : len(own)] = np.sqrt(table.weighted(count, own))
        self.inputs, self.wanted, self.root = map(engine.array, (inputs, wanted, root))
        # A step is tried before it is taken, so the next epoch's outputs are mostly known.
        self._outputs = engine.array(outputs)
        self._tried = np.full((len(rows), shape.size), np.nan, engine.dtype)
        self._errors = np.zeros(len(rows), engine.dtype)

    def errors(self, live: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each network's deviance: for numbers, its weighted sum of squared errors."""
        if (new := (self._tried[live] != weights).any(axis=1)).any():
            fresh, own = live[new], self._index(live[new])
            self._outputs[own] = outputs = self.engine.outputs(self.inputs, fresh, weights[new])
            deviances = self.likelihood.deviances(outputs, self.wanted[own], self.root[own])
            self._errors[fresh] = self.engine.to_numpy(deviances.sum(axis=(1, 2)))
            self._tried[fresh] = weights[new]
        return self._errors[live]

    def normal_equations(
        self, live: np.ndarray, weights: np.ndarray, window: slice | None = None
    ) -> tuple[Array, np.ndarray, np.ndarray]:
        """JᵀJ, Jᵀr and the deviance. JᵀJ is estimated from a `window` of rows, if one is given."""
        errors, own = self.errors(live, weights), self._index(live)
        outputs, root = self._outputs[own], self.root[own]
        slopes = self.likelihood.slopes(outputs, self.wanted[own]) * root * root
        slope = -self.engine.gradient(self.inputs, live, weights, slopes)
        if window:
            scale = np.sqrt(self.lengths[live] / (window.stop - window.start))[:, None, None]
            outputs, root = outputs[..., window], root[..., window] * self.engine.array(scale)
        roots, first = self.likelihood.curvature_roots(outputs, root), window.start if window else 0
        return self.engine.curvature(self.inputs, live, weights, roots, first), slope, errors

    def _index(self, live: np.ndarray) -> Any:
        return slice(None) if len(live) == len(self.lengths) else self.engine.array(live)


def held_out_sample(engine: Engine, requests: Sequence[Request]) -> Sample:
    rows = [np.flatnonzero(request.held_out) for request in requests]
    return Sample(engine, requests, rows, [np.ones(len(each)) for each in rows])
