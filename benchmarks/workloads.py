"""The problems that the benchmarks share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_cli.datasets.generated import GENERATED, friedman1
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.features import learn_preprocessing
from ensemble_cli.model.likelihoods import Gaussian
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.seeds import Seed
from ensemble_cli.training.request import Request
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Architecture, Training

TEST_ROWS = 10_000


@dataclass(frozen=True)
class Problem:
    """Scaled training rows, and scaled test inputs with their unscaled targets."""

    rows: Rows
    test_inputs: np.ndarray
    test_target: np.ndarray

    def requests(
        self, network: Architecture, training: Training, members: int, bootstrap: bool = True
    ) -> list[Request]:
        pool_spec = PoolSpec(((network, training, members),), "none", bootstrap)
        return TrainingFold(self.rows, pool_spec, Seed((0,))).pool_requests

    def score(self, outputs: np.ndarray) -> float:
        return float(
            np.mean((self.rows.likelihood.predictions(outputs).ravel() - self.test_target) ** 2)
        )

    def error(self, trained: Sequence[Network | None]) -> float:
        """The test MSE of the networks' mean, each at its last checkpoint."""
        outputs = [network.at(-1).predict(self.test_inputs) for network in trained if network]
        return self.score(np.mean(outputs, axis=0))


def friedman_problem(
    rows: int, inputs: int, scaling: Any = "standard", target_scaling: Any = None, seed: int = 0
) -> Problem:
    generator = replace(GENERATED["friedman1"], rows=rows + TEST_ROWS, inputs=inputs)
    data = generator.sample(np.random.default_rng(seed))
    training, groups = data.where(np.arange(rows)), Groups(np.arange(rows))
    learnt, x = learn_preprocessing(training, groups, np.random.default_rng(seed), scaling)
    likelihood = Gaussian().learnt(training, target_scaling or scaling)
    scaled = Rows(x, likelihood.encode(training.target), groups, likelihood)
    return Problem(scaled, learnt.encode(data.inputs[rows:]), data.target[rows:])


def write_friedman(folder: Path, rows: int, inputs: int) -> Path:
    """A CSV file with the target `y`. With under five inputs, the target has no more terms."""
    rng = np.random.default_rng(0)
    x = rng.random((rows, inputs))
    y = friedman1(np.pad(x, ((0, 0), (0, 5)))) + rng.standard_normal(rows)
    path, names = folder / f"friedman-{rows}-{inputs}.csv", [f"x{n}" for n in range(inputs)]
    np.savetxt(path, np.c_[x, y], "%.6f", ",", header=",".join([*names, "y"]), comments="")
    return path


def write_labels(folder: Path, rows: int, columns: int, labels: int) -> Path:
    """A CSV file of categories, whose labels each add to the target `y`."""
    rng, path = np.random.default_rng(0), folder / "labels.csv"
    codes, effects = rng.integers(labels, size=(rows, columns)), rng.normal(size=(columns, labels))
    y = effects[np.arange(columns), codes].sum(axis=1) + rng.standard_normal(rows)
    header = ",".join([*(f"c{n}" for n in range(columns)), "y"])
    np.savetxt(path, np.c_[codes, y], "k%d," * columns + "%.6f", header=header, comments="")
    return path
