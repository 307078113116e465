"""The interface of a likelihood.

    target       (row,)                the number, or the index of the class
    encoded      (row,)                the target as the trainers see it, in single precision
    outputs      (..., row, output)    what a member gives
    predictions  (..., row, value)     the number in its own unit, or each class's probability
    residuals    (..., row)            the prediction of what was observed, less the observation

A row's loss follows from its residual alone, and an average's residual is the average of its
members'. So a selector needs no more than residuals, whatever the target.
"""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.model.scaling import Scale

Weights = np.ndarray | None
"""(row,), or None if all rows count alike."""
Tensor = Any
"""A NumPy array or a torch tensor, (network, output, row)."""


def library_of(values: Tensor) -> Any:
    return np if isinstance(values, np.ndarray) else sys.modules["torch"]


@dataclass(frozen=True)
class Likelihood(ABC):
    """Its fields are what it learns from training rows, and are saved in a model."""

    tag: ClassVar[str]
    loss_name: ClassVar[str]  # the metric that is minimised, and that ranks methods
    quadratic: ClassVar[bool] = False  # whether the loss is the squared residual
    noise: ClassVar[float | None] = None  # the variance that scales the loss, unless it is unknown
    typical_curvature: ClassVar[float] = 1.0  # of one row's loss, in an output

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def loss_unit(self) -> float:
        """What turns a loss on encoded targets into one in the target's unit."""
        return 1.0

    def learnt(self, rows: Dataset, scale: Scale) -> Self:
        return self

    def encode(self, target: np.ndarray) -> np.ndarray:
        return target.astype(np.float32)

    # Predicting

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """One member's, in double precision."""

    @abstractmethod
    def finish(self, mixed: np.ndarray) -> np.ndarray:
        """The ensemble's predictions, from the mix of its members'."""

    @abstractmethod
    def onnx_predictions(self, graph: Any, outputs: str) -> str: ...

    @abstractmethod
    def onnx_finish(self, graph: Any, mixed: str) -> str: ...

    # Selecting

    @abstractmethod
    def residuals(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def deviations(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """(row, value): the whole prediction less the observation, in encoded units."""

    @abstractmethod
    def losses(self, residuals: np.ndarray) -> np.ndarray: ...

    def mean_loss(self, total: np.ndarray, weights: Weights, count: int = 1) -> np.ndarray:
        """Over rows, for the average of `count` members whose residuals sum to `total`."""
        return np.average(self.losses(total / count), axis=-1, weights=weights)

    def linearised(self, residuals: np.ndarray, mixed: np.ndarray) -> np.ndarray:
        """Residuals whose squares have the loss's slope and curvature at the mix `mixed`."""
        return residuals

    def calibrated(
        self, mixed: np.ndarray, encoded: np.ndarray, weights: Weights, rows: int
    ) -> Self:
        """With `finish` fitted to held-out predictions, for a model that trained on `rows`."""
        return self

    # Training

    @abstractmethod
    def wanted(self, encoded: np.ndarray) -> np.ndarray:
        """(row, output): what a perfect network's outputs would mean."""

    @abstractmethod
    def imitated(self, predictions: np.ndarray) -> np.ndarray:
        """The same for a network that is to make these predictions."""

    @abstractmethod
    def slopes(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        """The gradient of half the deviance in the outputs."""

    @abstractmethod
    def deviances(self, outputs: Tensor, wanted: Tensor, root: Tensor) -> Tensor:
        """Twice the negative log likelihood, times root²."""

    @abstractmethod
    def curvature_roots(self, outputs: Tensor, root: Tensor) -> list[Tensor]:
        """Vectors v with Σ vvᵀ = root² · the Hessian of half the deviance in the outputs."""

    @abstractmethod
    def derivatives(self, outputs: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """For arrays (..., output, row): `slopes`, and the diagonal of the Hessian."""

    @abstractmethod
    def constant(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(output,): the best outputs that ignore the inputs."""

    # Scoring

    @abstractmethod
    def observed(self, target: np.ndarray) -> np.ndarray:
        """(row, value): the predictions that would have no error."""

    @abstractmethod
    def squares(self, differences: np.ndarray) -> np.ndarray:
        """(..., row): the squared error that the decompositions split."""

    @abstractmethod
    def misses(self, predictions: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Residuals in the target's own unit."""

    @abstractmethod
    def terms(self, predictions: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        """(..., row) for each metric that is a mean over rows, the loss first."""

    def _means_of_terms(
        self, predictions: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        terms = self.terms(predictions, target).items()
        return {name: float(np.mean(each @ weights / weights.sum())) for name, each in terms}

    @abstractmethod
    def metrics(
        self, predictions: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """By name, the loss first. Predictions (member, row, value) give the members' mean."""
