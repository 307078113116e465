"""One of several classes, with the log loss.

A network has an output for each class, and their softmax is the probabilities. Two classes need
only one output, the log odds of the second.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_cli.model.likelihoods.class_metrics import class_metrics
from ensemble_cli.model.likelihoods.likelihood import Likelihood, Tensor, Weights, library_of

LEAST = 1e-7
"""A smaller probability counts as this one: single precision cannot tell it from 0."""
CALIBRATION_ROWS = 20_000


def softmax(scores: np.ndarray) -> np.ndarray:
    values = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.divide(values, values.sum(axis=-1, keepdims=True), out=values)


@dataclass(frozen=True)
class Categorical(Likelihood):
    classes: int
    sharpness: float = 1.0  # the mixed probabilities are raised to this power: 1 / temperature
    floor: float = 0.0  # the share that is then spread evenly, since no class is impossible

    tag = "categorical"
    loss_name = "log_loss"
    noise = 1.0
    typical_curvature = 0.25

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    def _probabilities(self, outputs: np.ndarray) -> np.ndarray:
        if self.classes > 2:
            return softmax(outputs)
        half = np.tanh(outputs / 2) / 2
        return np.concatenate([0.5 - half, 0.5 + half], axis=-1)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return self._probabilities(np.asarray(outputs, float))

    def finish(self, mixed: np.ndarray) -> np.ndarray:
        sharpened = softmax(self.sharpness * np.log(np.maximum(mixed, LEAST)))
        return sharpened * (1 - self.floor) + self.floor / self.classes

    def onnx_predictions(self, graph: Any, outputs: str) -> str:
        return graph.Softmax(outputs if self.classes > 2 else graph.Mul(outputs, [0.0, 1.0]))

    def onnx_finish(self, graph: Any, mixed: str) -> str:
        sharpened = graph.Softmax(graph.Mul(graph.Log(graph.Max(mixed, LEAST)), self.sharpness))
        return graph.Add(graph.Mul(sharpened, 1.0 - self.floor), self.floor / self.classes)

    def residuals(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        if self.classes > 2:
            return self.misses(softmax(outputs), encoded)
        return (np.tanh(outputs[..., 0] * (encoded - 0.5)) - 1) / 2

    def deviations(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return self._probabilities(outputs) - self.observed(encoded)

    def losses(self, residuals: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(1 + residuals, LEAST))

    def linearised(self, residuals: np.ndarray, mixed: np.ndarray) -> np.ndarray:
        # Near q, -log p = (p/q - 2)²/2 and a constant.
        return (1 + residuals) / np.maximum(1 + mixed, LEAST) - 2

    def calibrated(
        self, mixed: np.ndarray, encoded: np.ndarray, weights: Weights, rows: int
    ) -> Categorical:
        """Temperature scaling (Guo et al. 2017), with a standard normal prior on its logarithm.

        The prior keeps a few held-out rows, all rightly classed, from making the model certain.
        """
        sample = slice(None, None, len(encoded) // CALIBRATION_ROWS + 1)
        logs = np.log(np.maximum(mixed[sample], LEAST))
        own = logs[np.arange(len(logs)), encoded[sample].astype(int)]
        shares = np.ones(len(own)) if weights is None else weights[sample]
        log_sharpness = 0.0
        for step in 4 / 2 ** np.arange(12):  # bisection
            sharpness = np.exp(log_sharpness)
            slope = shares @ (np.einsum("rc,rc->r", softmax(sharpness * logs), logs) - own)
            log_sharpness -= step * np.sign(sharpness * slope + log_sharpness)
        return replace(self, sharpness=float(np.exp(log_sharpness)), floor=0.1 / rows)

    def wanted(self, encoded: np.ndarray) -> np.ndarray:
        return self.imitated(self.observed(encoded))

    def imitated(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[:, -self.outputs :].astype(np.float32)

    def _means(self, outputs: Tensor) -> Tensor:
        xp = library_of(outputs)
        if self.classes == 2:
            return 0.5 + 0.5 * xp.tanh(0.5 * outputs)
        values = xp.exp(outputs - xp.amax(outputs, axis=-2, keepdims=True))
        return values / values.sum(axis=-2, keepdims=True)

    def slopes(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        return self._means(outputs) - wanted

    def deviances(self, outputs: Tensor, wanted: Tensor, root: Tensor) -> Tensor:
        xp = library_of(outputs)
        if self.classes == 2:
            against = outputs * (1 - 2 * wanted)
            return (against.clip(min=0) + xp.log1p(xp.exp(-abs(against)))) * (2 * root * root)
        behind = xp.amax(outputs, axis=1, keepdims=True) - outputs
        whole = xp.log(xp.exp(-behind).sum(axis=1, keepdims=True))
        return (whole + (behind * wanted).sum(axis=1, keepdims=True)) * (2 * root * root)

    def curvature_roots(self, outputs: Tensor, root: Tensor) -> list[Tensor]:
        """The Hessian diag(p) - ppᵀ is Σ p_c (p - e_c)(p - e_c)ᵀ."""
        means = self._means(outputs)
        if self.classes == 2:
            return [(means * (1 - means)) ** 0.5 * root]
        scales = means**0.5 * root
        roots = [means * scales[:, each : each + 1] for each in range(self.classes)]
        for each, vector in enumerate(roots):
            vector[:, each] -= scales[:, each]
        return roots

    def derivatives(self, outputs: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        means = self._means(outputs)
        return means - wanted, means * (1 - means)

    def constant(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        logs = np.log(np.bincount(encoded.astype(int), weights, self.classes) + 0.5)
        return logs - logs.mean() if self.classes > 2 else np.diff(logs)

    def observed(self, target: np.ndarray) -> np.ndarray:
        return target[:, None] == np.arange(self.classes)

    def squares(self, differences: np.ndarray) -> np.ndarray:
        """The Brier score, which for two classes counts one of them, as is the custom."""
        return (differences[..., -self.outputs :] ** 2).sum(axis=-1)

    def misses(self, predictions: np.ndarray, target: np.ndarray) -> np.ndarray:
        return predictions[..., np.arange(len(target)), target.astype(int)] - 1

    def terms(self, predictions: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "log_loss": self.losses(self.misses(predictions, target)),
            "accuracy": 1.0 * (predictions.argmax(axis=-1) == target),
            "brier": self.squares(predictions - self.observed(target)),
        }

    def metrics(
        self, predictions: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        members = predictions.reshape(-1, *predictions.shape[-2:])
        each = [class_metrics(own, target.astype(int), weights) for own in members]
        whole = {name: float(np.mean([own[name] for own in each])) for name in each[0]}
        return self._means_of_terms(predictions, target, weights) | whole
