"""Any scikit-learn estimator as a method to compare with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.errors import InputError
from ensemble_cli.methods.method import Baseline
from ensemble_cli.model.likelihoods.categorical import LEAST
from ensemble_cli.model.members import Member
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows


def rival(regressor: Any = None, classifier: Any = None) -> type[Baseline]:
    """A method for METHODS. Each fold fits a clone, on the same encoded rows as the networks."""
    if classifier is None and hasattr(regressor, "predict_proba"):
        regressor, classifier = None, regressor
    given = [each for each in (regressor, classifier) if each is not None]
    if not given or any(isinstance(each, type) for each in given):
        raise TypeError("rival() takes estimators, as in rival(regressor=Ridge())")

    class Rival(Baseline):
        __doc__ = f"A rival: {' or '.join(type(each).__name__ for each in given)}."
        saves = False
        why_not_classes = "its plug-in gives rival() no classifier" * (classifier is None)

        def train(self, rows: Rows, seed: Seed) -> Member:
            from sklearn.base import clone

            model = regressor if rows.likelihood.quadratic else classifier
            if model is None:
                raise InputError(f"{self.name} only classifies. Give rival() a regressor too.")
            return Borrowed.fitted(clone(model), rows, seed)

    Rival.__module__ = "rival"  # its estimators are no part of this package's code
    return Rival


@dataclass(frozen=True, eq=False)
class Borrowed(Member):
    """A scikit-learn model, which serves for comparison and is never saved."""

    model: Any
    classes: int  # 0, for a number

    @classmethod
    def fitted(cls, model: Any, rows: Rows, seed: Seed) -> Borrowed:
        """A `random_state` that was left open is drawn from the fold's seed."""
        from sklearn.utils.validation import has_fit_parameter

        names = [
            k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
        ]
        if names:
            model.set_params(**dict.fromkeys(names, seed.number() % 2**32))
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        if weights and not has_fit_parameter(model, "sample_weight"):
            raise InputError(f"{type(model).__name__} takes no row weights. Leave one of them out.")
        classes = getattr(rows.likelihood, "classes", 0)
        model.fit(rows.inputs, rows.target.astype(int) if classes else rows.target, **weights)
        return cls(model, classes)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        if not self.classes:
            return np.reshape(self.model.predict(inputs), (-1, 1))
        present = np.asarray(self.model.classes_, int)
        probabilities = np.zeros((len(inputs), self.classes))
        probabilities[:, present] = self.model.predict_proba(inputs)[:, : len(present)]
        logs = np.log(np.maximum(probabilities, LEAST))
        return logs if self.classes > 2 else np.diff(logs)
