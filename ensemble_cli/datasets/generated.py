"""Problems whose true function is known. Inputs are uniform on [0, 1]."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ensemble_cli.datasets.dataset import Column, Dataset

PROBE_ROWS = 1000


@dataclass(frozen=True)
class Generator:
    description: str
    truth: Callable[[np.ndarray], np.ndarray]
    rows: int
    inputs: int  # any beyond those that `truth` reads are irrelevant to the target
    noise: float  # standard deviation

    def sample(self, rng: np.random.Generator) -> Dataset:
        inputs = rng.random((self.rows, self.inputs))
        target = self.truth(inputs) + self.noise * rng.standard_normal(self.rows)
        return Dataset(tuple(Column(f"x{i + 1}") for i in range(self.inputs)), inputs, target, "y")

    def probe(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Inputs, and the true function there, on which to measure bias and variance."""
        inputs = rng.random((PROBE_ROWS, self.inputs))
        return inputs, self.truth(inputs)


def friedman1(x: np.ndarray) -> np.ndarray:
    return (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
    )


def plane(x: np.ndarray) -> np.ndarray:
    return 0.6 * x[:, 0] + 0.3 * x[:, 1]


GENERATED = {
    "friedman1": Generator("Friedman #1, generated", friedman1, rows=2800, inputs=5, noise=1.0),
    "plane": Generator("A noisy plane, generated", plane, rows=1000, inputs=2, noise=0.05),
}
