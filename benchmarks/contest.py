"""Running `auto` and its peers on the same splits, each on one core, and comparing them."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import stats
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from ensemble_cli import EnsembleClassifier, EnsembleRegressor
from ensemble_cli.running.provenance import ALL_CODE, code_version

PEER, RESAMPLES = "CatBoost", 2000
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    x: pd.DataFrame
    y: pd.Series | pd.DataFrame
    splits: Sequence[Split]
    classify: bool = False


def auto(effort: float, x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Any:
    estimator = EnsembleClassifier if classify else EnsembleRegressor
    model = estimator(effort=effort, calibrate=True).fit(x, y)
    if classify:
        return model.predict_proba(new), model.expected_log_loss_
    return model.predict(new), np.mean(model.expected_rmse_)


def catboost(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Any:
    """Its defaults, with the categories declared. Several targets get a model each."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    labels = list(x.select_dtypes(exclude="number"))
    x, new = (
        t.astype(dict.fromkeys(labels, object)).fillna(dict.fromkeys(labels, "?")) for t in (x, new)
    )
    options = {
        "cat_features": labels,
        "thread_count": 1,
        "verbose": 0,
        "allow_writing_files": False,
    }
    if classify:
        return CatBoostClassifier(**options).fit(x, y).predict_proba(new), np.nan
    each = [
        CatBoostRegressor(**options).fit(x, own).predict(new) for _, own in pd.DataFrame(y).items()
    ]
    return np.transpose(each), np.nan


def histogram_boosting(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    labels = dict.fromkeys(x.select_dtypes(exclude="number"), "category")
    x, new = x.astype(labels), new.astype(labels)
    if classify:
        return HistGradientBoostingClassifier(random_state=0).fit(x, y).predict_proba(new), np.nan
    model = HistGradientBoostingRegressor(random_state=0)
    return np.transpose(
        [model.fit(x, own).predict(new) for _, own in pd.DataFrame(y).items()]
    ), np.nan


CONTENDERS: dict[str, Callable[..., Any]] = {
    "auto": partial(auto, 1),
    "auto, effort 0.25": partial(auto, 0.25),
    "auto, effort 2": partial(auto, 2),
    PEER: catboost,
    "HistGradientBoosting": histogram_boosting,
}


@Memory("build/contest", verbose=0).cache
def _timed(contender: str, code: str, x: Any, y: Any, new: Any, classify: bool) -> Any:
    """Stored by the data and the contender's `code`, so that a stopped benchmark goes on."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if contender not in _warm:  # loading libraries is not timed
            few = pd.DataFrame({"x": np.arange(20.0)})
            CONTENDERS[contender](few, few.x, few, False)
            _warm.add(contender)
        start = perf_counter()
        return *CONTENDERS[contender](x, y, new, classify), perf_counter() - start


_warm: set[str] = set()


def _score(problem: Problem, contender: str, number: int) -> dict[str, Any]:
    (train, test), x, y = problem.splits[number], problem.x, problem.y
    code = (
        code_version((*ALL_CODE, "api/*.py"))
        if "auto" in contender
        else version("catboost" if contender == PEER else "scikit-learn")
    )
    predicted, expected, seconds = _timed(
        contender, code, x.iloc[train], y.iloc[train], x.iloc[test], problem.classify
    )
    actual, auc = y.iloc[test].to_numpy(), np.nan
    if problem.classify:
        right = actual[:, None] == np.unique(y.iloc[train])
        losses = -np.log(np.maximum((predicted * right).sum(axis=1), 1e-15))
        auc = roc_auc_score(right[:, 1], predicted[:, 1]) if y.nunique() == 2 else np.nan
    else:  # several targets count alike, whatever their units
        unit = 1 if y.ndim == 1 else y.std().to_numpy()
        errors = (predicted.reshape(len(test), -1) - actual.reshape(len(test), -1)) / unit
        losses = np.mean(errors**2, axis=1)
    return {
        "table": problem.name, "contender": contender, "split": number,
        "error": losses.mean() ** (1 if problem.classify else 0.5), "auc": auc,
        "expected": expected if y.ndim == 1 else np.nan, "seconds": seconds, "rows": test,
        "losses": losses, "power": 1 if problem.classify else 0.5,
    }  # fmt: skip


def contest(problems: Iterable[Problem], contenders: Sequence[str], jobs: int = -1) -> pd.DataFrame:
    """A row for each table, contender and split. The error is RMSE or log loss."""
    work = [(p, c, n) for p in problems for c in contenders for n in range(len(p.splits))]
    return pd.DataFrame(Parallel(jobs)(delayed(_score)(*each) for each in work))


def against_peer(splits: pd.DataFrame, contender: str, pooled: bool = True) -> pd.DataFrame:
    """For each table, the error over the peer's, with a 95% interval from resampling test rows.

    The error is `pooled` over all test rows, or else it is the mean over splits.
    """
    rows = {}
    for table, own in splits.groupby("table", sort=False):
        both = [own[own.contender == name] for name in (contender, PEER)]
        power, ids = (
            own.power.iloc[0],
            np.unique(np.concatenate(list(both[0].rows)), return_inverse=True)[1],
        )
        sums = [np.bincount(ids, np.concatenate(list(each.losses))) for each in both]
        drawn = np.random.default_rng(0).integers(ids.max() + 1, size=(RESAMPLES, ids.max() + 1))
        ours, theirs = (
            (s.sum() / len(ids)) ** power if pooled else e.error.mean()
            for s, e in zip(sums, both, strict=True)
        )
        spread = (
            sums[0][drawn].sum(1) / sums[1][drawn].sum(1) * sums[1].sum() / sums[0].sum()
        ) ** power
        low, high = ours / theirs * np.quantile(spread, [0.025, 0.975])
        rows[table] = {
            "error": ours, "peer": theirs, "ratio": ours / theirs, "low": low, "high": high,
            "auc": both[0].auc.mean(), "peer_auc": both[1].auc.mean(),
            "expected": both[0].expected.mean() / ours, "seconds": both[0].seconds.mean(),
        }  # fmt: skip
    return pd.DataFrame.from_dict(rows, orient="index")


def geometric_mean(ratios: pd.Series) -> str:
    """With its 95% interval over tables."""
    logs = np.log(ratios)
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
    return f"{np.exp(logs.mean()):.3f} ({low:.3f} to {high:.3f})"


def stored(splits: pd.DataFrame) -> str:
    return splits.drop(columns=["rows", "losses", "power"]).to_csv(index=False, float_format="%.6g")
