"""The scikit-learn estimator."""

import warnings
from collections.abc import Iterable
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
from ensemble_cli.config.loading import make_configs, with_value
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.tables import (
    Spelling,
    array_dataset,
    cleaned,
    frame_dataset,
    frame_table,
    inputs_of,
)
from ensemble_cli.datasets.tables.splitting import read_times
from ensemble_cli.errors import InputError
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.model.doubts import Doubts
from ensemble_cli.model.model_file import is_model, load_model, save_model
from ensemble_cli.output import Output
from ensemble_cli.running.runner import Watcher
from ensemble_cli.running.source import Source
from ensemble_cli.running.workers import Workers

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class EnsembleRegressor(RegressorMixin, BaseEstimator):
    """An ensemble of small neural networks. Takes arrays or DataFrames, with missing values.

    Parameters
    ----------
    method : the name of a method, as in `ensemble list`, or its entry in a config.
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
    notes_ : what was left out or read as missing, and how repeated rows were split.
    """

    def __init__(
        self,
        method: Any = "auto",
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
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) else "target"
        given = self._given(name, groups is not None, times is not None)
        data = self._config(given).data
        dataset = replace(
            self._dataset(X, y, data.spelling), target_name=name, bounded=data.bounded
        )
        if groups is not None:
            dataset = replace(dataset, groups=_codes("groups", groups, len(dataset.target)))
        if times is not None:
            times = _in_time(times, data.spelling)
            dataset = replace(dataset, times=_codes("times", times, len(dataset.target)))
        dataset = cleaned(dataset, data.spelling, data.keep, "row")
        source = Source.of(dataset, self._config(given))
        workers = Workers(self.n_jobs or 1, self.device)
        config = self._config(suited(given, source))
        _warn(dataset.notes)
        self.model_ = fit_model(config, source, workers, Watcher(), self.calibrate)
        self.notes_ = list(source.notes)
        return self

    def _dataset(self, X: Any, y: Any, spelling: Spelling) -> Dataset:
        self._numbered = isinstance(X, pd.DataFrame) and not _has_names(X)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
            if len(X) < 2:
                raise InputError(f"Training needs at least 2 rows, and X has {len(X)}.")
            self._names = _names_of(X)
            return frame_dataset(
                X.set_axis(self._names, axis=1), column_or_1d(y, warn=True), spelling
            )
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **_NUMBERS)
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        self._names = list(getattr(self, "feature_names_in_", numbered))
        return array_dataset(self._names, X, y, spelling)

    def _given(self, target: str, grouped: bool, timed: bool) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        given = {
            "seed": int(seed),
            "data": {"source": "arrays", "target": target},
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
        inputs, doubts = self._inputs(X), Doubts(self.model_.columns)
        doubts.see(inputs, np.arange(len(inputs)))
        _warn(doubts.notes())
        return self.model_.predict(inputs)

    def _inputs(self, X: Any) -> np.ndarray:
        columns = self.model_.columns
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            frame = X
        elif isinstance(X, pd.DataFrame) and (
            set(names := _names_of(X)) >= set(self._names) or (self._numbered and not _has_names(X))
        ):
            frame = X.set_axis(names, axis=1)
        elif len(columns) == self.n_features_in_ and all(
            column.kind == "number" and not column.empty and not column.percent
            for column in columns
        ):
            return validate_data(self, X, reset=False, **_NUMBERS)
        else:
            frame = pd.DataFrame(validate_data(self, X, reset=False, skip_check_array=True))
            frame = frame.infer_objects().set_axis(self._names, axis=1)
        return inputs_of(frame_table(frame, Spelling()), columns)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Conformal (row, lower and upper), with approximate and marginal coverage."""
        predictions = self.predict(X)
        return self.model_.interval(predictions, level)

    @property
    def n_members_(self) -> int:
        return len(self.model_.ensemble.members)

    @property
    def expected_rmse_(self) -> float | None:
        return self.model_.about.get("expected", {}).get("rmse")

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the file that `ensemble predict` reads. Only `force` replaces any but a model."""
        check_is_fitted(self)
        named = hasattr(self, "feature_names_in_")
        inputs = {"names": self._names, "named": named, "numbered": self._numbered}
        with Output(Path(path), "a model", is_model, force, "force=True").open() as file:
            save_model(replace(self.model_, about=self.model_.about | inputs), file)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a model from `save` or `ensemble fit`. A clone of it refits the same recipe."""
        model = load_model(Path(path))
        config = dict(model.about["config"])
        config |= {f"data.{key}": value for key, value in config.pop("data", {}).items()}
        estimator = cls(
            _method_of(config.pop("methods"), model.about["method"]),
            members=config.pop("members", None),
            max_members=config.pop("max_members"),
            random_state=config.pop("seed"),
            settings={key: config[key] for key in config.keys() - {"name", "protocol"}},
            calibrate="expected" in model.about,
        )
        names = model.about.get("names", [column.name for column in model.columns])
        estimator.model_, estimator.notes_, estimator.n_features_in_ = model, [], len(names)
        estimator._names, estimator._numbered = names, model.about.get("numbered", False)
        if model.about.get("named", True):
            estimator.feature_names_in_ = np.array(names, object)
        return estimator


def _method_of(methods: list[Any], name: str) -> Any:
    """The `method` parameter that gives these `methods`: the name, unless they have options."""
    if name in METHODS:
        plain = [METHODS[each](method=each).entry() for each in methods_to_fit(name)]
        if plain == methods:
            return name
    return methods


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)


def _names_of(frame: pd.DataFrame) -> list[str]:
    return [name if isinstance(name, str) else f"x{name}" for name in frame.columns]


def _codes(name: str, labels: Any, rows: int) -> np.ndarray:
    codes = pd.factorize(pd.Series(np.ravel(labels)), sort=True)[0]
    if len(codes) != rows or (codes < 0).any():
        raise InputError(f"{name} needs one value for each row, and none missing.")
    return codes


def _in_time(times: Any, spelling: Spelling) -> Any:
    """`times` as something that sorts by time, which text does not."""
    series = pd.Series(np.ravel(times) if np.ndim(times) != 1 else times)
    if isinstance(times, pd.DataFrame) and times.shape[1] == 1:
        series = times.iloc[:, 0]
    if isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.ordered:
            return series.cat.codes.where(series.notna())
        series = series.astype(object)
    if pd.api.types.infer_dtype(series) in ("string", "mixed", "mixed-integer"):
        return read_times(frame_table(series.to_frame("times"), spelling), 0)
    return series


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=3)
