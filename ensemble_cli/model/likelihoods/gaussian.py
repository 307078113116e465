"""A number, with the squared error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.model.likelihoods.likelihood import Likelihood, Tensor, Weights, library_of
from ensemble_cli.model.scaling import Scale, scaling


@dataclass(frozen=True)
class Gaussian(Likelihood):
    shift: float = 0.0
    spread: float = 1.0
    low: float = -np.inf
    high: float = np.inf

    tag = "gaussian"
    loss_name = "mse"
    quadratic = True

    @property
    def outputs(self) -> int:
        return 1

    @property
    def loss_unit(self) -> float:
        return self.spread**2

    def learnt(self, rows: Dataset, scale: Scale) -> Gaussian:
        """A target that was never negative stays so, and one of 0 and 1 stays between them."""
        shift, spread = scaling(rows.target, scale, rows.weights)
        if not rows.bounded or rows.target.min() < 0:
            return Gaussian(shift, spread or 1.0)
        high = 1.0 if np.isin(rows.target, (0, 1)).all() else np.inf
        return Gaussian(shift, spread or 1.0, 0.0, high)

    def encode(self, target: np.ndarray) -> np.ndarray:
        return ((target - self.shift) / self.spread).astype(np.float32)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs, float) * self.spread + self.shift

    def finish(self, mixed: np.ndarray) -> np.ndarray:
        return mixed.clip(self.low, self.high)

    def onnx_predictions(self, graph: Any, outputs: str) -> str:
        return graph.Add(graph.Mul(outputs, self.spread), self.shift)

    def onnx_finish(self, graph: Any, mixed: str) -> str:
        return graph.Clip(mixed, self.low, self.high)

    def residuals(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return outputs[..., 0] - encoded

    def deviations(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return outputs - encoded[:, None]

    def losses(self, residuals: np.ndarray) -> np.ndarray:
        return residuals**2

    def mean_loss(self, total: np.ndarray, weights: Weights, count: int = 1) -> np.ndarray:
        if weights is not None:
            return super().mean_loss(total, weights, count)
        return np.einsum("...r,...r->...", total, total).astype(float) / total.shape[-1] / count**2

    def wanted(self, encoded: np.ndarray) -> np.ndarray:
        return encoded[:, None]

    def imitated(self, predictions: np.ndarray) -> np.ndarray:
        return self.encode(predictions)

    def slopes(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        return outputs - wanted

    def deviances(self, outputs: Tensor, wanted: Tensor, root: Tensor) -> Tensor:
        return ((outputs - wanted) * root) ** 2

    def curvature_roots(self, outputs: Tensor, root: Tensor) -> list[Tensor]:
        return [root]

    def derivatives(self, outputs: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        return outputs - wanted, library_of(outputs).ones_like(outputs)

    def constant(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.average(encoded, weights=weights, keepdims=True)

    def observed(self, target: np.ndarray) -> np.ndarray:
        return target[:, None]

    def squares(self, differences: np.ndarray) -> np.ndarray:
        return differences[..., 0] ** 2

    def misses(self, predictions: np.ndarray, target: np.ndarray) -> np.ndarray:
        return predictions[..., 0] - target

    def terms(self, predictions: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        sizes = np.abs(self.misses(predictions, target))
        return {"mse": sizes**2, "mae": sizes} | (
            {"mape": sizes / target} if target.min() > 0 else {}
        )

    def metrics(
        self, predictions: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        misses = np.atleast_2d(self.misses(predictions, target))
        total, weighted = len(misses) * float(weights.sum()), (misses * np.sqrt(weights)).ravel()
        mse = float(weighted @ weighted) / total
        variance = np.average((target - np.average(target, weights=weights)) ** 2, weights=weights)
        whole = {"mse": mse, "rmse": mse**0.5, "r2": 1 - mse / (float(variance) or np.nan)}
        return self._means_of_terms(predictions, target, weights) | whole
