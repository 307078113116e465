"""Members, a weight for each, and the rule that combines their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.likelihoods.categorical import softmax
from ensemble_cli.model.members import Member

Combiner = Literal["mean", "median", "vote"]


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Member, ...]
    likelihood: Likelihood
    weights: np.ndarray  # (member,), positive and summing to 1
    combiner: Combiner = "mean"

    @classmethod
    def of(
        cls,
        members: Sequence[Member],
        likelihood: Likelihood,
        weights: Sequence[float] | np.ndarray | None = None,
        combiner: Combiner = "mean",
    ) -> Ensemble:
        """Weights are equal by default, and need not sum to 1."""
        shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
        return cls(tuple(members), likelihood, shares / shares.sum(), combiner)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map inputs (row, input) to predictions (row, value)."""
        return self.likelihood.finish(self.combine(self.each(inputs)))

    def each(self, inputs: np.ndarray) -> np.ndarray:
        """The members' own predictions (member, row, value)."""
        return np.array([self.likelihood.predictions(m.predict(inputs)) for m in self.members])

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        """Mix the members' predictions (member, row, ...) into one (row, ...)."""
        flat = self.ballots(predictions).reshape(len(predictions), -1)
        if self.combiner != "median":
            return self.tally((self.weights @ flat).reshape(predictions.shape[1:]))
        # The weighted median: the lowest prediction with half of the weight at or below it.
        order, cells = np.argsort(flat, axis=0), np.arange(flat.shape[1])
        place = (np.cumsum(self.weights[order], axis=0) < 0.5).sum(axis=0)
        return flat[order[place, cells], cells].astype(float).reshape(predictions.shape[1:])

    def ballots(self, predictions: np.ndarray) -> np.ndarray:
        """What is averaged: the predictions, or a vote for the likeliest class."""
        if self.combiner != "vote":
            return predictions
        return np.eye(predictions.shape[-1])[predictions.argmax(axis=-1)]

    def tally(self, mean: np.ndarray) -> np.ndarray:
        """The mix, from the weighted mean of the ballots."""
        return softmax(mean * self._vote_scale) if self.combiner == "vote" else mean

    @property
    def _classes(self) -> int:
        return max(2, self.likelihood.outputs)

    @property
    def _vote_scale(self) -> float:
        """From shares of the vote to log probabilities (Zhu, Zou, Rosset and Hastie 2009)."""
        return self._classes / (self._classes - 1) ** 2

    def onnx_each(self, g: Any, inputs: str) -> list[str]:
        return [self.likelihood.onnx_predictions(g, m.onnx(g, inputs)) for m in self.members]

    def onnx_mix(self, graph: Any, each: list[str]) -> str:
        if self.combiner == "median":
            return self.likelihood.onnx_finish(graph, self._onnx_median(graph, each))
        if self.combiner == "vote":
            choices = (graph.ArgMax(own, axis=1, keepdims=0) for own in each)
            each = [graph.Gather(np.eye(self._classes), choice) for choice in choices]
        mixed = graph.Sum(*map(graph.Mul, each, self.weights, strict=True))
        if self.combiner == "vote":
            mixed = graph.Softmax(graph.Mul(mixed, self._vote_scale))
        return self.likelihood.onnx_finish(graph, mixed)

    def _onnx_median(self, g: Any, each: list[str]) -> str:
        ordered = g.TopK(g.Concat(*each, axis=1), [len(each)], axis=1, largest=0, outputs=2)
        weights = g.Gather(self.weights, g.nodes[-1].output[1])
        below = g.whole(g.Less(g.CumSum(weights, 1), 0.5))
        return g.GatherElements(ordered, g.ReduceSum(below, [1]), axis=1)
