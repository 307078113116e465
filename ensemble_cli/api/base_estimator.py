"""What the two scikit-learn estimators share."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ensemble_cli.api.arguments import (
    as_pandas,
    as_plain,
    in_time,
    row_codes,
    row_weights,
    target_columns,
)
from ensemble_cli.api.fitting import fit_model, methods_to_fit
from ensemble_cli.api.parameters import parameters_of
from ensemble_cli.api.table_config import protocol_for, suited, with_effort
from ensemble_cli.config.loading import make_configs, with_value
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Cases, Target
from ensemble_cli.datasets.tables import (
    Spelling,
    array_cases,
    datasets_of,
    frame_cases,
    frame_inputs,
)
from ensemble_cli.datasets.tables.table import tidy
from ensemble_cli.errors import InputError
from ensemble_cli.methods.plugins import load_plugins
from ensemble_cli.model.doubts import Doubts
from ensemble_cli.model.forecast import Forecast
from ensemble_cli.model.model_file import is_model, load_model, save_model
from ensemble_cli.output import Output
from ensemble_cli.running.runner import Watcher
from ensemble_cli.running.source import Source
from ensemble_cli.running.workers import Workers

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class NotHeld(InputError, AttributeError):
    """So that `hasattr` says no, as scikit-learn's tools expect."""


class EnsembleEstimator(BaseEstimator):
    """An ensemble of small neural networks. Takes arrays or DataFrames, with missing values.

    Parameters
    ----------
    method : the name of a method, as in `ensemble list`, or its entry in a config.
    effort : scales the work of "auto", either way.
    members : the size of the pool, for methods other than "auto". None means 20.
    max_members : the most networks that the fitted model may hold.
    settings : any other keys of a config, such as ``{"network.hidden": [20]}``.
    calibrate : also estimate the error, which intervals, quantiles and sets need.
    random_state : the seed.
    n_jobs : the cores to use; -1 for all, and -2 for all but one.
    device : "cpu", "cuda" or "auto".

    Attributes
    ----------
    n_members_ : how many networks the model holds.
    feature_importances_ : each input's share of what shuffling the inputs costs on held-out rows.
    notes_ : what was left out or read as missing, and how repeated rows were split.
    """

    _task: ClassVar[str]

    def __init__(
        self,
        method: Any = "auto",
        *,
        effort: float = 1.0,
        members: int | None = None,
        max_members: int | None = None,
        settings: dict[str, Any] | None = None,
        calibrate: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.effort = effort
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
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        """Rows of one of `groups` stay together. With `times`, the latest rows validate.

        A 2-D `y` holds several targets, and a row that lacks one still trains the others.
        """
        load_plugins()
        given = self._given(groups is not None, times is not None)
        config = self._config(given)
        data, cases = config.data, self._cases(as_pandas(X), config.data.spelling)
        rows = len(cases.inputs)
        targets = self._targets(target_columns(as_pandas(y), rows))
        if shared := len(targets) > 1 and {target.name for target in targets} & {*self._names}:
            raise InputError(f"'{min(shared)}' is both a target and an input. Remove it from X.")
        cases = replace(
            cases,
            groups=None if groups is None else row_codes("groups", groups, rows),
            times=None
            if times is None
            else row_codes("times", in_time(times, data.spelling), rows),
            weights=None if sample_weight is None else row_weights(sample_weight, rows),
        )
        datasets = datasets_of(cases, targets, data.spelling, data.keep, "row")
        _warn(dict.fromkeys(note for each in datasets for note in each.notes))
        sources = [Source.of(replace(each, bounded=data.bounded), config) for each in datasets]
        workers = Workers(self.n_jobs or 1, self.device)
        config = self._config(suited(given, config, sources))
        self.model_ = fit_model(config, sources, workers, Watcher(), self.calibrate)
        self.notes_ = list(dict.fromkeys(note for source in sources for note in source.notes))
        return self

    def _targets(self, columns: dict[str, np.ndarray]) -> list[Target]:
        raise NotImplementedError

    def _cases(self, X: Any, spelling: Spelling) -> Cases:
        self._numbered = isinstance(X, pd.DataFrame) and not _has_names(X)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True)
            if len(X) < 2:
                raise InputError(f"Training needs at least 2 rows, and X has {len(X)}.")
            self._names = _names_of(X)
            return frame_cases(X.set_axis(self._names, axis=1), spelling)
        X = validate_data(self, X, ensure_min_samples=2, **_NUMBERS)
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        self._names = list(getattr(self, "feature_names_in_", numbered))
        return array_cases(self._names, X, spelling)

    def _given(self, grouped: bool, timed: bool) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        given = {
            "seed": int(seed),
            "data": {"source": "arrays", "target": "y", "task": self._task},
            "protocol": protocol_for("groups" if grouped else None, "times" if timed else None),
            "methods": with_effort(
                methods_to_fit(self.method), self.effort if self.method == "auto" else 1
            ),
            "max_members": self.max_members,
        } | ({} if self.members is None else {"members": self.members})
        for key, value in (self.settings or {}).items():
            given = with_value(given, key, value, "settings")
        return given

    def _config(self, given: dict[str, Any]) -> Config:
        return make_configs(as_plain(given), (), type(self).__name__)[0]

    def _forecasts(self, X: Any, scaled: bool = False) -> list[Forecast]:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        inputs, doubts = self._inputs(as_pandas(X)), Doubts(self.model_.columns)
        doubts.see(inputs, np.arange(len(inputs)))
        _warn(doubts.notes())
        return self.model_.forecast(inputs, scaled, Workers(self.n_jobs or 1).cores())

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
            return X if self._is_valid(X) else validate_data(self, X, reset=False, **_NUMBERS)
        else:
            frame = pd.DataFrame(validate_data(self, X, reset=False, skip_check_array=True))
            frame = frame.infer_objects().set_axis(self._names, axis=1)
        return frame_inputs(frame, columns)

    def _is_valid(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which take longer than a prediction, would do nothing."""
        if type(X) is not np.ndarray or X.dtype != float or hasattr(self, "feature_names_in_"):
            return False
        return X.shape[1:] == (self.n_features_in_,) and X.size > 0 and not np.isinf(X).any()

    @staticmethod
    def _stacked(each_target: list[np.ndarray]) -> np.ndarray:
        return np.stack(each_target, axis=1) if len(each_target) > 1 else each_target[0]

    @staticmethod
    def _listed(each_target: list[Any]) -> Any:
        return each_target if len(each_target) > 1 else each_target[0]

    def _expected(self, metric: str) -> Any:
        return self._listed([p.expected.get(metric) for p in self.model_.predictors])

    @property
    def feature_importances_(self) -> np.ndarray:
        """(input,): never negative and summing to 1, as scikit-learn's. Targets count alike."""
        check_is_fitted(self)
        total = np.zeros(self.n_features_in_)
        for predictor in self.model_.predictors:
            if not (rises := self.model_.importance(predictor)):
                raise NotHeld("This model holds no importances. Fit it with calibrate=True.")
            own = np.array([rises.get(tidy(name), 0) for name in self._names]).clip(0)
            total += own / (own.sum() or 1)
        return total / (total.sum() or 1)

    @property
    def n_members_(self) -> int:
        return sum(len(predictor.ensemble.members) for predictor in self.model_.predictors)

    def _remembered(self) -> dict[str, Any]:
        """What the model file keeps for the estimator's sake."""
        named = hasattr(self, "feature_names_in_")
        return {"names": self._names, "named": named, "numbered": self._numbered}

    def _recall(self) -> None:
        about = self.model_.about
        self._names = about.get("names", [column.name for column in self.model_.columns])
        self._numbered, self.n_features_in_ = about.get("numbered", False), len(self._names)
        if about.get("named", True):
            self.feature_names_in_ = np.array(self._names, object)

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the file that `ensemble predict` reads. Only `force` replaces any but a model."""
        check_is_fitted(self)
        with Output(Path(path), "a model", is_model, force, "force=True").open() as file:
            save_model(replace(self.model_, about=self.model_.about | self._remembered()), file)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a model from `save` or `ensemble fit`. A clone of it refits the same recipe."""
        model = load_model(Path(path))
        for predictor in model.predictors:
            if bool(predictor.classes) != (cls._task == "classification"):
                kind, other = (
                    ("classes", "Classifier") if predictor.classes else ("numbers", "Regressor")
                )
                raise InputError(
                    f"{path} predicts {kind} for '{predictor.target}'. Open it with "
                    f"Ensemble{other} or, with targets of both kinds, use `ensemble predict`."
                )
        estimator = cls(**parameters_of(model))
        estimator.model_, estimator.notes_ = model, []
        estimator._recall()
        return estimator


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns.tolist())


def _names_of(frame: pd.DataFrame) -> list[str]:
    return [name if isinstance(name, str) else f"x{name}" for name in frame.columns]


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=4)
