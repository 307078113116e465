"""What `adam` asks of the code that takes its steps, on a CPU or on a GPU."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members.network import Shape
from ensemble_cli.training.request import Team
from ensemble_cli.training.sample import Array

BETAS, EPSILON = (0.9, 0.99), 1e-8
KERNEL_UNITS, KERNEL_CELLS = 256, 2048
"""The widest layer that our kernels train, and on a GPU the most inputs and units in all. A wider
layer outgrows a core's cache, and BLAS multiplies it faster."""


@dataclass(frozen=True, eq=False)
class Course:
    """What stays the same from step to step."""

    shape: Shape
    likelihood: Likelihood
    start: np.ndarray  # (network, weight)
    batch: int
    decay: float
    team: Team
    kept: np.ndarray  # a layer's dropout masks (network, row, unit) are a window of this


@dataclass(frozen=True, eq=False)
class Steps:
    table: Array  # (row, input + output)
    rows: Array  # (network, step, slot), of the table
    shares: Array  # (network, step, slot): each row's weight in its step's loss
    numbers: np.ndarray  # (step,), from 1 at the start of training
    rates: np.ndarray  # (step,)
    offsets: np.ndarray  # (step, hidden layer), of the masks; (step, 0) without dropout

    def factors(self, decay: float) -> np.ndarray:
        """For each step, what `adam_kernel.update` takes."""
        first, second = 1 - np.array(BETAS)[:, None] ** self.numbers
        factors = np.empty((len(self.rates), 5), np.float32)
        factors[:, 0] = 1 - self.rates * decay
        factors[:, 1] = self.rates * np.sqrt(second) / first
        factors[:, 2] = EPSILON * np.sqrt(second)
        factors[:, 3:] = BETAS
        return factors


class Stepper(Protocol):
    def array(self, values: np.ndarray) -> Array:
        """On the device."""

    def to_numpy(self, values: Array) -> np.ndarray: ...

    def take(self, steps: Steps, running: np.ndarray) -> None: ...

    def weights(self) -> np.ndarray:
        """(network, weight)."""
