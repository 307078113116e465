"""Weighing the candidates by their cross-fitted predictions, and saying how well that will do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.methods.stacking import best_weights
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows

RESAMPLES, LEAST_WEIGHT = 20, 0.03
PRIOR_ROWS = 20
"""Equal weights count for as much as this many rows, unless a candidate is hopeless."""
HOPELESS = 1.5
"""A candidate's loss over the best one's."""
PARTS = 5


@dataclass(frozen=True, eq=False)
class Stack:
    outputs: np.ndarray  # (candidate, row, output), from models that did not train on the row
    rows: Rows  # the rows that were left out
    seed: Seed
    # What the candidates are weighed on: `outputs`, but as trained on it for a row with a copy.
    as_met: np.ndarray | None = None

    def residuals(self) -> np.ndarray:
        outputs = self.outputs if self.as_met is None else self.as_met
        return self.rows.likelihood.residuals(outputs, self.rows.target)

    def weights(self, resamples: int = RESAMPLES) -> np.ndarray:
        """Averaged over resamples of the rows, so that a few rows cannot decide."""
        rows, residuals, rng = self.rows, self.residuals(), self.seed.rng("stack")
        draws = rng.integers(len(rows), size=(resamples, len(rows)))
        each = [best_weights(rows.likelihood, residuals[:, d], rows.weights_of(d)) for d in draws]
        losses = rows.likelihood.mean_loss(residuals, rows.weights)
        hopeful = losses <= HOPELESS * losses.min()
        weights = len(rows) * np.mean(each, axis=0) + PRIOR_ROWS * hopeful / hopeful.sum()
        weights[weights < LEAST_WEIGHT * weights.sum()] = 0
        return weights / weights.sum()

    def loss(self, weights: np.ndarray) -> float:
        mixed = weights @ self.residuals() / weights.sum()
        return float(self.rows.likelihood.mean_loss(mixed, self.rows.weights))

    def without(self, part: np.ndarray, seed: Seed) -> Stack:
        """On the other rows, unless there are none."""
        if part.all():
            return self
        return self._part(np.s_[:, ~part], self.rows.take(~part), seed)

    def of(self, candidates: np.ndarray) -> Stack:
        return self._part(candidates, self.rows, self.seed)

    def _part(self, index: Any, rows: Rows, seed: Seed) -> Stack:
        as_met = None if self.as_met is None else self.as_met[index]
        return Stack(self.outputs[index], rows, seed, as_met)

    def cross_validated(self, trained_rows: int) -> np.ndarray:
        """(row, value): each part's predictions, as weighed and calibrated on the other parts."""
        rows, likelihood = self.rows, self.rows.likelihood
        each = likelihood.predictions(self.outputs)
        if rows.groups.count < 2:
            return likelihood.finish(each.mean(axis=0))
        parts = rows.groups.parts(min(PARTS, rows.groups.count), self.seed.rng("estimate"))
        predictions = np.empty(each.shape[1:])
        for part in range(parts.max() + 1):
            rest, seen = self.without(parts == part, self.seed.child(part)), parts != part
            mixed, others = np.tensordot(rest.weights(5), each, 1), rest.rows
            learnt = likelihood.calibrated(mixed[seen], others.target, others.weights, trained_rows)
            predictions[~seen] = learnt.finish(mixed[~seen])
        return predictions
