"""Small tanh networks on the CPU, in Numba kernels that need no torch.

A weight's gradient in one row is a delta times a value, so an entry of JᵀJ sums the product of two
deltas and two values. Within a layer, swapping the values gives another entry with the same sum,
which halves the work. And a classifier's roots are summed within the pairs of deltas, so that they
share the rest.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, combinations_with_replacement
from typing import Any

import numpy as np

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training import lane_kernels, lanes, small_systems
from ensemble_cli.training.crew import shared
from ensemble_cli.training.lane_kernels import BLOCKS, LEFT, RIGHT

NEGLIGIBLE = 1e-9
"""Smaller weights and roots count as 0, since their products would be denormal, and slow."""
Term = tuple[np.ndarray, np.ndarray]
"""For each of some weights, the slots of its delta and of its value."""


@dataclass(frozen=True, eq=False)
class Moments:
    """What `lane_kernels.moments` is to sum, and which sum each entry of the result is."""

    pairs: np.ndarray  # (pair, 2)
    parts: np.ndarray  # (part, 3)
    entries: np.ndarray

    @cached_property
    def size(self) -> int:
        return int(np.diff(self.parts.astype(int)).prod(axis=1).sum())


def _plan(products: list[tuple[Term, Term]]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The pairs and parts for these products of terms, and the entries (weight, weight) of each."""
    pairs: list[list[int]] = []
    parts, entries, done = [], [], 0
    for one, other in products:
        bounds, numbers = [len(pairs)], []
        for a, b, tile in zip(one, other, (LEFT, RIGHT), strict=True):
            codes = np.minimum.outer(a, b) << 16 | np.maximum.outer(a, b)
            distinct, number = np.unique(codes, return_inverse=True)
            pairs += np.c_[distinct >> 16, distinct & 0xFFFF].tolist()
            pairs += [[0, 0]] * (-len(distinct) % tile)
            bounds.append(len(pairs))
            numbers.append(number.reshape(codes.shape))
        left, right = np.diff(bounds)
        entries.append(done + numbers[1] * left + numbers[0])
        parts.append(bounds)
        done += int(left * right)
    return np.array(pairs, np.uint32), np.array(parts, np.uint32), entries


def _terms(shape: Shape) -> list[Term]:
    firsts, terms = accumulate((inputs for inputs, _ in shape.layers), initial=1), []
    for first, (width, count) in zip(firsts, shape.layers, strict=False):
        inputs, units = first + np.arange(width), first + width + np.arange(count)
        terms.append((np.r_[units.repeat(width), units], np.r_[np.tile(inputs, count), 0 * units]))
    return terms


@lru_cache(maxsize=16)
def _gradient(shape: Shape) -> Moments:
    one = np.zeros(1, int), np.zeros(1, int)
    pairs, parts, entries = _plan([(term, one) for term in _terms(shape)])
    return Moments(pairs, parts, np.concatenate(entries)[:, 0])


@lru_cache(maxsize=16)
def _curvature(shape: Shape) -> Moments:
    terms, layers = _terms(shape), range(len(shape.layers))
    both = list(combinations_with_replacement(layers, 2))
    pairs, parts, entries = _plan([(terms[a], terms[b]) for a, b in both])
    upper = dict(zip(both, entries, strict=True))
    whole = np.block([[upper[a, b] if a <= b else upper[b, a].T for b in layers] for a in layers])
    return Moments(pairs, parts, whole)


def single(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values * (np.abs(values) > NEGLIGIBLE), np.float32)


class LaneEngine:
    dtype: type[np.floating] = np.float32
    solve, variances = staticmethod(small_systems.solve), staticmethod(small_systems.variances)

    def __init__(self, shape: Shape) -> None:
        self.sizes = np.array([shape.inputs, *shape.hidden, shape.outputs], np.uint32)
        self.shape, self._slots = shape, 1 + int(self.sizes.sum())
        self._values = lanes.zeros(BLOCKS, self._slots)
        self._rooms: dict[tuple[Moments, int], tuple[np.ndarray, ...]] = {}

    @staticmethod
    def environment() -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def array(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values

    def to_numpy(self, values: np.ndarray) -> np.ndarray:
        return values

    def outputs(self, inputs: np.ndarray, live: np.ndarray, weights: np.ndarray) -> np.ndarray:
        out = np.empty((len(live), self.sizes[-1], inputs.shape[2]), np.float32)
        lane_kernels.outputs(out, inputs, live, single(weights), self.sizes, self._values)
        return out

    def gradient(
        self, inputs: np.ndarray, live: np.ndarray, weights: np.ndarray, at_outputs: np.ndarray
    ) -> np.ndarray:
        return self._summed(_gradient(self.shape), inputs, live, weights, at_outputs[:, None], 0)

    def curvature(
        self, inputs: np.ndarray, live: np.ndarray, weights: np.ndarray,
        roots: list[np.ndarray], first: int,
    ) -> np.ndarray:  # fmt: skip
        moments = _curvature(self.shape)
        return self._summed(moments, inputs, live, weights, np.stack(roots, 1), first)

    def _summed(
        self, moments: Moments, inputs: np.ndarray, live: np.ndarray, weights: np.ndarray,
        at_outputs: np.ndarray, first: int,
    ) -> np.ndarray:  # fmt: skip
        sums = np.zeros((len(live), moments.size), np.float32)

        def add(piece: int, some: slice) -> None:
            lane_kernels.moments(
                sums[some], inputs, live[some], single(weights[some]), self.sizes,
                single(at_outputs[some]), first, moments.pairs, moments.parts,
                self._rooms_for(moments, piece),
            )  # fmt: skip

        shared(add, len(live), sums.size * at_outputs.shape[-1] * 1e-10)
        return sums.take(moments.entries, axis=1, mode="clip")

    def _rooms_for(self, moments: Moments, piece: int) -> tuple[np.ndarray, ...]:
        if (moments, piece) not in self._rooms:  # odd lengths spread the cache
            most = int((moments.parts[:, 1] - moments.parts[:, 0]).max())
            self._rooms[moments, piece] = (
                lanes.zeros(BLOCKS, self._slots),
                lanes.zeros(BLOCKS * self.shape.outputs, self._slots),
                lanes.zeros(most, BLOCKS + 1),
                lanes.zeros(RIGHT, BLOCKS + 1),
            )
        return self._rooms[moments, piece]
