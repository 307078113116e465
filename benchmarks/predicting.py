"""One distilled network's predictions against default CatBoost's, on the same rows. One core."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from contest import for_catboost
from measuring import Line, fastest
from scipy.stats import gmean
from suite_tables import CLASSIFICATION, REGRESSION, load, random_splits

from ensemble_cli import EnsembleClassifier, EnsembleRegressor

TABLES = [*REGRESSION, *CLASSIFICATION][::4]
TIMES = {1: 200, 100_000: 3}


def _seconds(name: str, arrays: bool) -> dict[int, tuple[float, float]]:
    """Ours and CatBoost's, by the number of rows. Labels are categoricals, its fastest form."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    x, y = load(name)
    (train, test), classify = random_splits(len(x))[0], name in CLASSIFICATION
    seen, new, options = for_catboost(x.iloc[train], x.iloc[test])
    seen, new = (t.astype(dict.fromkeys(options["cat_features"], "category")) for t in (seen, new))
    if arrays:
        if options["cat_features"]:
            return {}
        seen, new = seen.to_numpy(float), new.to_numpy(float)
    # The effort does not change the network's size.
    own = (EnsembleClassifier if classify else EnsembleRegressor)(effort=0.1, max_members=1)
    peer = (CatBoostClassifier if classify else CatBoostRegressor)(**options)
    method = "predict_proba" if classify else "predict"
    ours, theirs = (getattr(model.fit(seen, y.iloc[train]), method) for model in (own, peer))
    seconds = {}
    for count, times in TIMES.items():
        rows = new.take(np.arange(count) % len(new), axis=0)
        works = partial(ours, rows), partial(theirs, rows, thread_count=1)
        seconds[count] = tuple(fastest(work, times)[0] / count for work in works)
    return seconds


def catboost(folder: Path) -> Iterator[Line]:
    """Every fourth table of the suite as a DataFrame, and those without labels as an array too."""
    for form, arrays in (("a DataFrame", False), ("an array", True)):
        with warnings.catch_warnings(action="ignore"):
            tables = {name: own for name in TABLES if (own := _seconds(name, arrays))}
        for count in TIMES:
            ratios = {name: own[count][1] / own[count][0] for name, own in tables.items()}
            ours, theirs = gmean([own[count] for own in tables.values()]) * 1e6
            worst = min(ratios, key=ratios.__getitem__)
            measured = f"{ours:.3g} and {theirs:.3g} µs a row; {ratios[worst]:.2f}× on {worst}"
            yield Line(
                f"{count:,} rows of {form}, {len(tables)} tables", measured, theirs / ours, 2
            )


BENCHMARKS = (catboost,)
