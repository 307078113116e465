"""Fitting a deployable model on all rows, with an error estimate from rows that it never saw."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.analysis.outcome import Outcome
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.errors import InputError
from ensemble_cli.methods.method import Baseline, Selector
from ensemble_cli.model.model import Calibration, Model
from ensemble_cli.running.provenance import versions
from ensemble_cli.running.runner import Watcher, make_plan
from ensemble_cli.running.source import ALL_ROWS, Source
from ensemble_cli.running.tabulating import Results
from ensemble_cli.running.unit import Done, Unit
from ensemble_cli.running.workers import Job, Workers


def methods_to_fit(method: Any) -> list[Any]:
    """The `methods` of a config that fits this method, which comes last."""
    if isinstance(method, list):
        return method
    return ["clustering", method] if method in ("top-k", "random-k") else [method]


def fit_model(
    config: Config, source: Source, workers: Workers, watcher: Watcher, estimate: bool = True
) -> Model:
    """Fit the config's last method. To `estimate`, run the same recipe on the protocol's folds."""
    method, recipe = config.methods[-1], config.resolved()
    recipe["data"] = {k: v for k, v in recipe["data"].items() if k in ("missing", "bounded")}
    if isinstance(method, Baseline) and not method.saves:
        raise InputError(
            f"{method.method} is only for comparison: a model file holds networks. "
            "Choose another method, such as auto."
        )
    if isinstance(method, Selector) and method.lone_members:
        lone = {"methods": [{"method": "bagging", "label": method.name}], "max_members": 1}
        config = Config.model_validate(config.resolved() | lone)
        method = config.methods[-1]

    plan = make_plan(config, source, workers, check_folds=estimate)
    units = [Unit(config, (ALL_ROWS,), (method,), plan.device)]
    if estimate:
        units += [replace(u, methods=(method,)) for u in plan.units() if method in u.methods]
    done: dict[Unit, Done] = {}
    jobs = [
        Job(source, partial(replace, u), partial(done.__setitem__, u), len(u.places)) for u in units
    ]
    with watcher.progress(sum(job.folds for job in jobs)) as advance:
        workers.run(jobs, plan.device == "cuda", advance)

    final, dataset = done[units[0]].final, source.dataset.where(source.fold(config, ALL_ROWS).train)
    assert final is not None
    preprocessing, choice = final
    about = {
        "target": dataset.target_name,
        "method": method.name,
        "rows": len(dataset.target),
        "diverged": choice.diverged,
        "config": recipe,
        "data_hash": source.digest,
        "versions": versions(),
    }
    calibration = Calibration()
    if estimate:
        outcomes = [outcome for unit in units[1:] for outcome in done[unit].outcomes[method.name]]
        calibration, about["expected"] = _estimate(config, source, outcomes)
    columns = tuple(map(Column.trained_on, dataset.columns, dataset.inputs.T))
    return Model(columns, preprocessing, choice.ensemble, calibration, about)


def _estimate(
    config: Config, source: Source, outcomes: list[Outcome]
) -> tuple[Calibration, dict[str, float]]:
    results = Results(config, source, {"": outcomes})
    residuals = results.predicted("") - results.actual
    tested = len(np.unique(source.groups.ids[np.concatenate(results.test_rows)]))
    sizes = list(map(len, results.test_rows))
    return Calibration.of(residuals, tested), {
        "rmse": float(np.sqrt(np.mean(residuals**2))),
        "uncapped_rmse": float(
            np.sqrt(np.average(results.each("", "uncapped_mse"), weights=sizes))
        ),
        "mae": float(np.mean(np.abs(residuals))),
        "r2": float(results.summary("")["r2"]),
        "folds": len(outcomes),
    }


def describe(model: Model) -> list[str]:
    """What `ensemble fit` tells the user."""
    about, expected, members = model.about, model.about["expected"], model.ensemble.members
    weights = sum(member.shape.size for member in members)
    lines = [
        f"{about['method']}: {len(members)} network{'s' * (len(members) > 1)} with {weights:,} "
        f"weights, trained on {about['rows']:,} rows",
        f"Expected error in {about['target']}: RMSE {expected['rmse']:.4g}, "
        f"mean absolute error {expected['mae']:.4g}, R² {expected['r2']:.3f}",
        f"  over {expected['folds']} folds, on rows that neither training nor selection saw",
    ]
    if about["config"]["max_members"] and about["method"] != "single":
        cost = expected["rmse"] / expected["uncapped_rmse"] - 1
        lines.append(
            f"The cap of {about['config']['max_members']} members costs {cost:+.1%}: "
            f"without it the RMSE is {expected['uncapped_rmse']:.4g}"
        )
    if (low := model.preprocessing.target_low) > -np.inf:
        high = model.preprocessing.target_high
        bound = f"between {low:g} and {high:g}" if high < np.inf else f"at or above {low:g}"
        lines.append(
            f"Predictions and intervals stay {bound}, as {about['target']} did in training. "
            "--unbounded lifts that bound."
        )
    if about["diverged"]:
        lines.append(f"{about['diverged']} networks diverged, and were left out")
    if expected["r2"] <= 0:
        lines.append("This model does no better than predicting the mean.")
    return lines
