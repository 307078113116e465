"""Run the back propagation kernel on the CPU, with the networks in the vector lanes."""

from inspect import getsource
from typing import Any
from zlib import crc32

import numpy as np
from numba import carray, njit

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training import backprop_kernel, lanes
from ensemble_cli.training.compiling import compiled
from ensemble_cli.training.lanes import WIDTH, pointer

_train_network = njit(inline="always")(backprop_kernel.train_network)


def _compile(version: int) -> Any:
    """Numba's cache watches this file and a function's closure, so `version` goes in there."""

    @compiled()
    def train_lanes(
        state: Any, patterns: Any, order: Any, inputs: int, hidden: int,
        rate: Any, momentum: Any, gain: Any,
    ) -> int:  # fmt: skip
        vectors = carray(pointer(state.ctypes.data), state.shape[:-1])
        slots = carray(pointer(patterns.ctypes.data), patterns.shape[:-1])
        # Sizes that are plainly small and positive spare the checks for negative indices.
        inputs, hidden = inputs & 0xFFFFFF, hidden & 0xFFFFFF
        _train_network(
            vectors[0], vectors[1], vectors[2], slots, order, inputs, hidden, rate, momentum, gain
        )
        return version

    return train_lanes


_train_lanes = _compile(crc32(f"{getsource(backprop_kernel)}{getsource(lanes)}{WIDTH}".encode()))


class Engine:
    """Holds the networks in groups of WIDTH, each with its patterns gathered beforehand."""

    def __init__(
        self, shape: Shape, weights: np.ndarray, table: np.ndarray, patterns: np.ndarray
    ) -> None:
        self.shape, self.count = shape, len(weights)
        self.groups = []
        for first in range(0, self.count, WIDTH):
            rows = patterns[first : first + WIDTH]
            state = lanes.zeros(3, shape.size)  # weights, velocity, activity
            state[0, :, : len(rows)] = weights[first : first + WIDTH].T
            slots = lanes.zeros(rows.shape[1], table.shape[1])
            slots[..., : len(rows)] = table[rows.T].mT
            self.groups.append((state, slots))

    def run(self, order: np.ndarray, *settings: np.float32) -> None:
        for state, slots in self.groups:
            _train_lanes(state, slots, order, self.shape.inputs, self.shape.hidden[0], *settings)

    def weights(self) -> np.ndarray:
        return np.concatenate([state[0].T for state, _ in self.groups])[: self.count]
