"""The scikit-learn estimator."""

from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ensemble_cli.api.fitting import fit_model, methods_to_fit
from ensemble_cli.api.table_config import protocol_for, suited
from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.datasets.tables import frame_dataset, frame_inputs
from ensemble_cli.errors import InputError
from ensemble_cli.experiment.config import Config
from ensemble_cli.experiment.config_file import make_configs, with_value
from ensemble_cli.experiment.runner import Watcher
from ensemble_cli.experiment.source import Source
from ensemble_cli.experiment.workers import Workers
from ensemble_cli.model.model_file import load_model, save_model

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class EnsembleRegressor(RegressorMixin, BaseEstimator):
    """An ensemble of small neural networks. Takes arrays or DataFrames, with missing values.

    Parameters
    ----------
    method : the name of a method, as in `ensemble list`.
    members : the size of the pool, for methods other than "auto". None means 20.
    max_members : the most networks that the fitted model may hold.
    settings : any other keys of a config, such as ``{"network.hidden": [20]}``.
    calibrate : also cross-validate the recipe, which `predict_interval` needs.
    random_state : the seed.
    n_jobs : worker processes for the cross-validation; -1 for one on each core.
    device : "cpu", "cuda" or "auto".

    Attributes
    ----------
    n_members_ : how many networks the model holds.
    expected_rmse_ : the cross-validated error with `calibrate`, and otherwise None.
    notes_ : what was left out of a DataFrame, and why.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        members: int | None = None,
        max_members: int | None = None,
        settings: dict[str, Any] | None = None,
        calibrate: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.members = members
        self.max_members = max_members
        self.settings = settings
        self.calibrate = calibrate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Rows of one of `groups` stay together. With `times`, the latest rows validate."""
        dataset = self._dataset(X, y)
        for name, labels in (("groups", groups), ("times", times)):
            if labels is not None:
                codes = pd.factorize(pd.Series(np.ravel(labels)), sort=True)[0]
                if len(codes) != len(dataset.target) or (codes < 0).any():
                    raise InputError(f"{name} needs one value for each row, and none missing.")
                dataset = replace(dataset, **{name: codes})
        given = self._given(dataset)
        source = Source.of(dataset, self._config(given))
        workers = Workers(self.n_jobs or 1, self.device)
        config = self._config(suited(given, source))
        self.model_ = fit_model(config, source, workers, Watcher(), self.calibrate)
        self.notes_ = list(dataset.notes)
        return self

    def _dataset(self, X: Any, y: Any) -> Dataset:
        name = getattr(y, "name", None)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
            if len(X) < 2:
                raise InputError(f"Training needs at least 2 rows, and X has {len(X)}.")
            dataset = frame_dataset(X.set_axis(self._names(), axis=1), column_or_1d(y, warn=True))
        else:
            X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **_NUMBERS)
            dataset = Dataset(tuple(map(Column, self._names())), X, np.asarray(y, float))
        return replace(dataset, target_name=name if isinstance(name, str) else "target")

    def _names(self) -> list[str]:
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _given(self, dataset: Dataset) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        grouped, timed = dataset.groups is not None, dataset.times is not None
        given = {
            "seed": int(seed),
            "data": {"source": "arrays", "target": dataset.target_name},
            "protocol": protocol_for("groups" if grouped else None, "times" if timed else None),
            "methods": methods_to_fit(self.method),
            "max_members": self.max_members,
        } | ({} if self.members is None else {"members": self.members})
        for key, value in (self.settings or {}).items():
            given = with_value(given, key, value, "settings")
        return given

    def _config(self, given: dict[str, Any]) -> Config:
        return make_configs(given, (), type(self).__name__)[0]

    def predict(self, X: Any) -> np.ndarray:
        """A DataFrame's columns are matched by name, and an array's by position."""
        check_is_fitted(self)
        columns = self.model_.columns
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return self.model_.predict(frame_inputs(X, columns))
        if len(columns) == self.n_features_in_ and all(c.kind == "number" for c in columns):
            return self.model_.predict(validate_data(self, X, reset=False, **_NUMBERS))
        frame = pd.DataFrame(validate_data(self, X, reset=False, skip_check_array=True))
        named = frame.infer_objects().set_axis(self._names(), axis=1)
        return self.model_.predict(frame_inputs(named, columns))

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Conformal (row, lower and upper), with approximate and marginal coverage."""
        return self.predict(X)[:, None] + self.model_.calibration.half_width(level) * np.r_[-1, 1]

    @property
    def n_members_(self) -> int:
        return len(self.model_.ensemble.members)

    @property
    def expected_rmse_(self) -> float | None:
        return self.model_.about.get("expected", {}).get("rmse")

    def save(self, path: str | Path) -> None:
        """Write the file that `ensemble predict` and `ensemble export` read."""
        check_is_fitted(self)
        inputs = {"names": self._names(), "named": hasattr(self, "feature_names_in_")}
        save_model(replace(self.model_, about=self.model_.about | inputs), Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a model from `save` or `ensemble fit`. A clone of it refits the same recipe."""
        model = load_model(Path(path))
        config = dict(model.about["config"])
        estimator = cls(
            model.about["method"],
            members=config.pop("members", None),
            max_members=config.pop("max_members"),
            random_state=config.pop("seed"),
            settings={key: config[key] for key in config.keys() - {"name", "protocol"}},
            calibrate="expected" in model.about,
        )
        names = model.about.get("names", [column.name for column in model.columns])
        estimator.model_, estimator.notes_, estimator.n_features_in_ = model, [], len(names)
        if model.about.get("named", True):
            estimator.feature_names_in_ = np.array(names, object)
        return estimator


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)
