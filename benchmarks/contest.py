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

PEER, ONE_NETWORK, RESAMPLES = "CatBoost", "auto, one network", 2000
LEVEL, QUANTILES = 0.9, (np.arange(50) + 0.5) / 50
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    x: pd.DataFrame
    y: pd.Series | pd.DataFrame
    splits: Sequence[Split]
    classify: bool = False


@dataclass(frozen=True)
class Answer:
    predicted: np.ndarray | None = None
    expected: float = np.nan
    # Not timed. By name: 90% bounds (row, 2), "quantiles" (row, level) and "sets" (row, class).
    uncertainty: Callable[[], dict[str, np.ndarray]] = dict


def auto(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool, **options: Any) -> Answer:
    estimator = EnsembleClassifier if classify else EnsembleRegressor
    model = estimator(calibrate=True, **options).fit(x, y)
    if classify:
        sets = partial(model.predict_set, new, LEVEL)
        return Answer(model.predict_proba(new), model.expected_log_loss_, lambda: {"sets": sets()})
    predicted, predictor = model.predict(new), model.model_.predictors[0]

    def uncertainty() -> dict[str, np.ndarray]:
        if y.ndim > 1:
            return {}
        one = predicted[:, None] + predictor.uncertainty.errors.quantile(LEVEL) * np.array([-1, 1])
        return {
            "own": model.predict_interval(new, LEVEL),
            "one": one,
            "bounded": _bounded(one, y),
            "quantiles": model.predict_quantiles(new, QUANTILES),
        }

    return Answer(predicted, np.mean(model.expected_rmse_), uncertainty)


def _bounded(values: np.ndarray, y: pd.Series) -> np.ndarray:
    """The peers' bounds are kept from going negative too."""
    return values.clip(0) if y.min() >= 0 else values


def for_catboost(x: pd.DataFrame, new: pd.DataFrame) -> tuple[Any, Any, dict[str, Any]]:
    labels = list(x.select_dtypes(exclude="number"))
    x, new = (
        t.astype(dict.fromkeys(labels, object)).fillna(dict.fromkeys(labels, "?")) for t in (x, new)
    )
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return x, new, {"cat_features": labels, **quiet}


def catboost(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Answer:
    """Its defaults, with the categories declared. Several targets get a model each."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    x, new, options = for_catboost(x, new)
    if classify:
        return Answer(CatBoostClassifier(**options).fit(x, y).predict_proba(new))
    each = [
        CatBoostRegressor(**options).fit(x, own).predict(new) for _, own in pd.DataFrame(y).items()
    ]
    return Answer(np.transpose(each))


def catboost_quantiles(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Answer:
    """Conformalised quantile regression (Romano et al. 2019), on a quarter of the rows."""
    from catboost import CatBoostRegressor

    x, new, options = for_catboost(x, new)
    aside = np.random.default_rng(0).permutation(len(x)) < len(x) // 4
    model = CatBoostRegressor(loss_function="MultiQuantile:alpha=0.05,0.95", **options)
    lower, upper = np.sort(model.fit(x[~aside], y[~aside]).predict(x[aside])).T
    misses = np.sort(np.maximum(lower - y[aside], y[aside] - upper))
    margin = misses[min(len(misses), int(np.ceil(LEVEL * (len(misses) + 1)))) - 1]
    bounds = np.sort(np.sort(model.predict(new)) + np.array([-margin, margin]))
    return Answer(uncertainty=lambda: {"own": _bounded(bounds, y)})


def ngboost(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Answer:
    """A normal distribution. As in its paper, a fifth of the rows choose the rounds for a refit."""
    from ngboost import NGBRegressor

    both = pd.get_dummies(pd.concat([x, new]), dtype=float)
    seen, unseen = np.split(both.fillna(both[: len(x)].median()).to_numpy(float), [len(x)])
    make = partial(NGBRegressor, verbose=False, random_state=0)
    trial = make(n_estimators=2000, early_stopping_rounds=30, validation_fraction=0.2)
    rounds = trial.fit(seen, y.to_numpy(float)).best_val_loss_itr + 1
    normal = make(n_estimators=rounds).fit(seen, y.to_numpy(float)).pred_dist(unseen).params
    quantiles = _bounded(stats.norm.ppf(QUANTILES[:, None], **normal).T, y)
    bounds = _bounded(np.transpose(stats.norm.interval(LEVEL, **normal)), y)
    return Answer(uncertainty=lambda: {"own": bounds, "quantiles": quantiles})


def histogram_boosting(x: pd.DataFrame, y: Any, new: pd.DataFrame, classify: bool) -> Answer:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    labels = dict.fromkeys(x.select_dtypes(exclude="number"), "category")
    x, new = x.astype(labels), new.astype(labels)
    if classify:
        return Answer(HistGradientBoostingClassifier(random_state=0).fit(x, y).predict_proba(new))
    model = HistGradientBoostingRegressor(random_state=0)
    each = [model.fit(x, own).predict(new) for _, own in pd.DataFrame(y).items()]
    return Answer(np.transpose(each))


CONTENDERS: dict[str, Callable[..., Answer]] = {
    "auto": auto,
    "auto, effort 0.25": partial(auto, effort=0.25),
    "auto, effort 2": partial(auto, effort=2),
    PEER: catboost,
    "HistGradientBoosting": histogram_boosting,
}
INTERVAL_PEERS = {"CatBoost quantiles": catboost_quantiles, "NGBoost": ngboost}
EVERY = CONTENDERS | INTERVAL_PEERS | {ONE_NETWORK: partial(auto, max_members=1)}


@Memory("build/contest", verbose=0).cache
def _timed(contender: str, code: str, x: Any, y: Any, new: Any, classify: bool) -> Any:
    """Stored by the data and the contender's `code`, so that a stopped benchmark goes on."""
    answer_of = EVERY[contender]
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if contender not in _warm:  # loading libraries is not timed
            few = pd.DataFrame({"x": np.arange(20.0)})
            answer_of(few, few.x, few, False)
            _warm.add(contender)
        start = perf_counter()
        answer = answer_of(x, y, new, classify)
        return answer.predicted, answer.expected, perf_counter() - start, answer.uncertainty()


_warm: set[str] = set()


def answered(problem: Problem, contender: str, number: int) -> Any:
    """For a split: the predictions, the expected error, the seconds, and the uncertainty."""
    (train, test), x, y = problem.splits[number], problem.x, problem.y
    library = {"NGBoost": "ngboost", "HistGradientBoosting": "scikit-learn"}.get(
        contender, "catboost"
    )
    code = code_version((*ALL_CODE, "api/*.py")) if "auto" in contender else version(library)
    return _timed(contender, code, x.iloc[train], y.iloc[train], x.iloc[test], problem.classify)


def _score(problem: Problem, contender: str, number: int) -> dict[str, Any]:
    (train, test), y = problem.splits[number], problem.y
    predicted, expected, seconds, _ = answered(problem, contender, number)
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
