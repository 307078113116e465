"""The scikit-learn estimators."""

import re
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target

from ensemble_cli.api.base_estimator import EnsembleEstimator
from ensemble_cli.datasets.dataset import Target
from ensemble_cli.errors import InputError


class EnsembleRegressor(RegressorMixin, EnsembleEstimator):
    """Predicts numbers. `EnsembleEstimator` describes the parameters.

    Attributes
    ----------
    expected_rmse_ : the cross-validated error with `calibrate`, and otherwise None.
    """

    _task = "regression"

    def _targets(self, columns: dict[str, np.ndarray]) -> list[Target]:
        targets = []
        for name, cells in columns.items():
            try:
                values = np.where(pd.isna(cells), np.nan, cells).astype(float)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The target must hold numbers: {error}. For classes, use EnsembleClassifier."
                ) from None
            if (wrong := np.isinf(values)).any():
                raise InputError(
                    f"The target is infinity in row {wrong.argmax()}. Correct that row."
                )
            targets.append(Target(name, values))
        return targets

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """(row,) or (row, target). A DataFrame's columns are matched by name.

        `return_std` adds the standard deviation of each row's error, noise included.
        """
        forecasts = self._forecasts(X, scaled=return_std)
        means = self._stacked([each.predictions[:, 0] for each in forecasts])
        return (means, self._stacked([f.deviations() for f in forecasts])) if return_std else means

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Conformal (row, lower and upper) or (row, target, lower and upper)."""
        return self._stacked([each.interval(level) for each in self._forecasts(X, scaled=True)])

    def predict_quantiles(self, X: Any, quantiles: Any = (0.1, 0.5, 0.9)) -> np.ndarray:
        """(row, quantile) or (row, target, quantile). They never cross."""
        levels = np.ravel(quantiles).astype(float).tolist()
        return self._stacked([each.quantiles(levels) for each in self._forecasts(X, scaled=True)])

    @property
    def expected_rmse_(self) -> Any:
        return self._expected("rmse")


class EnsembleClassifier(ClassifierMixin, EnsembleEstimator):
    """Predicts classes, with calibrated probabilities. `EnsembleEstimator` has the parameters.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`; with several targets, a list of those.
    expected_log_loss_ : the cross-validated loss with `calibrate`, and otherwise None.
    """

    _task = "classification"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _targets(self, columns: dict[str, np.ndarray]) -> list[Target]:
        targets, self._labels = [], []
        for name, cells in columns.items():
            known, codes = ~pd.isna(cells), np.full(len(cells), np.nan)
            labels = pd.Series(cells[known]).infer_objects().to_numpy()
            if (kind := type_of_target(labels, "y")) not in ("binary", "multiclass"):
                raise InputError(
                    f"Unknown label type: {kind}. Give classes, or use EnsembleRegressor."
                )
            labels, codes[known] = np.unique(labels, return_inverse=True)
            self._labels.append(labels.astype(cells.dtype) if cells.dtype.kind == "U" else labels)
            targets.append(Target(name, codes, tuple(map(str, labels))))
        return targets

    @property
    def classes_(self) -> Any:
        return self._listed(self._labels)

    def predict_proba(self, X: Any) -> Any:
        """(row, class); with several targets, a list of those."""
        return self._listed([each.predictions for each in self._forecasts(X)])

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class: (row,) or (row, target)."""
        pairs = zip(self._forecasts(X), self._labels, strict=True)
        chosen = [labels[each.predictions.argmax(axis=1)] for each, labels in pairs]
        mixed = len({each.dtype.kind for each in chosen}) > 1
        return self._stacked([each.astype(object) for each in chosen] if mixed else chosen)

    def predict_set(self, X: Any, level: float = 0.9) -> Any:
        """(row, class), true for the classes of a conformal set. It needs `calibrate`."""
        return self._listed([each.likely_classes(level) for each in self._forecasts(X)])

    @property
    def expected_log_loss_(self) -> Any:
        return self._expected("log_loss")

    def _remembered(self) -> dict[str, Any]:
        return super()._remembered() | {"labels": [each.tolist() for each in self._labels]}

    def _recall(self) -> None:
        super()._recall()
        typed = [_typed(predictor.classes) for predictor in self.model_.predictors]
        self._labels = [np.array(each) for each in self.model_.about.get("labels", typed)]


def _typed(labels: tuple[str, ...]) -> list[Any]:
    """A file's labels as pandas would have read them, so that they compare equal to a frame's."""
    if all(label.lower() in ("true", "false") for label in labels):
        return [label.lower() == "true" for label in labels]
    whole = all(re.fullmatch(r"-?\d{1,18}", label) for label in labels)
    return list(map(int, labels) if whole else labels)
