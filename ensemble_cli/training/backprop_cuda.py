"""Run the back propagation kernel on a GPU, with a thread for each network."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda, float32

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training import backprop_kernel

WARP = 32
_train_network = cuda.jit(device=True, fastmath=True)(backprop_kernel.train_network)


@cache
def _kernel(shape: Shape) -> Any:
    """Compile for one shape: with constant sizes, a small network lives in registers."""
    inputs, hidden, size = shape.inputs, shape.hidden[0], shape.size

    @cuda.jit(fastmath=True)
    def train(state: Any, slots: Any, order: Any, rate: Any, momentum: Any, gain: Any) -> None:
        network = cuda.grid(1)
        if network >= state.shape[2]:
            return
        weights = cuda.local.array(size, float32)
        velocity = cuda.local.array(size, float32)
        activity = cuda.local.array(hidden, float32)
        for k in range(size):
            weights[k], velocity[k] = state[0, k, network], state[1, k, network]
        patterns = slots[:, :, network]
        _train_network(
            weights, velocity, activity, patterns, order, inputs, hidden, rate, momentum, gain
        )
        for k in range(size):
            state[0, k, network], state[1, k, network] = weights[k], velocity[k]

    return train


@cuda.jit
def _gather(slots: Any, table: Any, patterns: Any) -> None:
    network = cuda.grid(1)
    if network < len(patterns):
        for slot in range(slots.shape[0]):
            for column in range(slots.shape[1]):
                slots[slot, column, network] = table[patterns[network, slot], column]


def free_bytes() -> int:
    return cuda.current_context().get_memory_info()[0]


class Engine:
    """Holds the networks on the last axis, so that a warp reads consecutive addresses."""

    def __init__(
        self, shape: Shape, weights: np.ndarray, table: np.ndarray, patterns: np.ndarray
    ) -> None:
        count, length = patterns.shape
        grid = -(-count // WARP), WARP
        self.state = cuda.to_device(np.array([weights.T, np.zeros_like(weights.T)], np.float32))
        self.slots = cuda.device_array((length, table.shape[1], count), np.float32)
        _gather[grid](self.slots, cuda.to_device(table), cuda.to_device(patterns))
        self.kernel = _kernel(shape)[grid]

    def run(self, order: np.ndarray, *settings: np.float32) -> None:
        self.kernel(self.state, self.slots, cuda.to_device(order), *settings)

    def weights(self) -> np.ndarray:
        return self.state[0].copy_to_host().T
