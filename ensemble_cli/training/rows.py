"""A fold's training rows after preprocessing: all that a method ever sees."""

from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.likelihoods import Gaussian, Likelihood


@dataclass(frozen=True, eq=False)
class Rows:
    inputs: np.ndarray  # (row, input), float32
    target: np.ndarray  # (row,), float32, as the likelihood encodes it
    groups: Groups
    likelihood: Likelihood = field(default_factory=Gaussian)
    weights: np.ndarray | None = None  # (row,), positive with a mean of 1; None if all are 1
    taught: np.ndarray | None = None  # (row, output): what a teacher wants, in the target's place

    def __len__(self) -> int:
        return len(self.target)

    def wanted(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(row, output): what a perfect network's outputs would mean."""
        if self.taught is None:
            return self.likelihood.wanted(self.target[rows])
        return self.taught[rows]

    def weights_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def weighted(self, amounts: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """An amount for each of these rows, times the row's weight."""
        return amounts if self.weights is None else amounts * self.weights[rows]

    def take(self, rows: np.ndarray) -> Rows:
        inputs, target, groups = self.inputs[rows], self.target[rows], self.groups.take(rows)
        return Rows(inputs, target, groups, self.likelihood, self.weights_of(rows))
