"""Boosted trees, to show when networks are the wrong tool."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.methods.method import Baseline
from ensemble_cli.model.likelihoods.categorical import LEAST
from ensemble_cli.model.members import Member
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows


class GradientBoosting(Baseline):
    """scikit-learn's histogram gradient boosting, with its defaults."""

    saves = False

    def train(self, rows: Rows, seed: Seed) -> Member:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor()
        if not rows.likelihood.quadratic:
            # Its own early stopping fails on a class of one row.
            splits = np.unique(rows.target, return_counts=True)[1].min() > 1
            model = HistGradientBoostingClassifier(early_stopping="auto" if splits else False)
        model.set_params(random_state=seed.number() % 2**32)
        return Borrowed(model.fit(rows.inputs, rows.target, rows.weights), rows.likelihood.outputs)


@dataclass(frozen=True, eq=False)
class Borrowed(Member):
    """A scikit-learn model, which serves for comparison and is never saved."""

    model: Any
    outputs: int

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        if not hasattr(self.model, "classes_"):
            return self.model.predict(inputs)[:, None]
        present = self.model.classes_.astype(int)
        probabilities = np.zeros((len(inputs), max(2, self.outputs)))
        probabilities[:, present] = self.model.predict_proba(inputs)[:, : len(present)]
        logs = np.log(np.maximum(probabilities, LEAST))
        return logs if self.outputs > 1 else np.diff(logs)
