"""Networks, a weight for each, and the rule that combines their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensemble_cli.model.members.network import Network

Combiner = Literal["mean", "median"]


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Network, ...]
    weights: np.ndarray  # (member,), positive and summing to 1
    combiner: Combiner = "mean"

    @classmethod
    def of(
        cls,
        members: Sequence[Network],
        weights: Sequence[float] | np.ndarray | None = None,
        combiner: Combiner = "mean",
    ) -> "Ensemble":
        """Weights are equal by default, and need not sum to 1."""
        shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
        return cls(tuple(members), shares / shares.sum(), combiner)

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        """Reduce the members' predictions (member, row) to the ensemble's (row,)."""
        if self.combiner == "mean":
            return self.weights @ predictions
        # The weighted median: the lowest prediction with half of the weight at or below it.
        order = np.argsort(predictions, axis=0)
        place = (np.cumsum(self.weights[order], axis=0) < 0.5).sum(axis=0)
        rows = np.arange(predictions.shape[1])
        return predictions[order[place, rows], rows].astype(float)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.combine(np.stack([member.predict(inputs) for member in self.members]))
