"""Fitting a deployable model on all rows, with an error estimate from rows that it never saw."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.analysis.outcome import Outcome
from ensemble_cli.errors import InputError
from ensemble_cli.experiment.config import Config
from ensemble_cli.experiment.provenance import versions
from ensemble_cli.experiment.results import Results
from ensemble_cli.experiment.runner import Watcher, make_plan
from ensemble_cli.experiment.source import ALL_ROWS, Source
from ensemble_cli.experiment.unit import Done, Unit
from ensemble_cli.experiment.workers import Job, Workers
from ensemble_cli.methods.method import Baseline, Selector
from ensemble_cli.model.model import Calibration, Model


def methods_to_fit(name: str) -> list[Any]:
    """The `methods` of a config that fits the method of this name, which comes last."""
    return ["clustering", name] if name in ("top-k", "random-k") else [name]


def fit_model(
    config: Config, source: Source, workers: Workers, watcher: Watcher, estimate: bool = True
) -> Model:
    """Fit the config's last method. To `estimate`, run the same recipe on the protocol's folds."""
    method = config.methods[-1]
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

    final, dataset = done[units[0]].final, source.dataset
    assert final is not None
    preprocessing, choice = final
    about = {
        "target": dataset.target_name,
        "method": method.name,
        "rows": len(dataset.target),
        "diverged": choice.diverged,
        "config": {key: value for key, value in config.resolved().items() if key != "data"},
        "data_hash": source.digest,
        "versions": versions(),
    }
    calibration = Calibration()
    if estimate:
        outcomes = [outcome for unit in units[1:] for outcome in done[unit].outcomes[method.name]]
        calibration, about["expected"] = _estimate(config, source, outcomes)
    with warnings.catch_warnings(action="ignore"):  # a column may be empty
        extent = np.array([np.nanmin(dataset.inputs, axis=0), np.nanmax(dataset.inputs, axis=0)])
    return Model(dataset.columns, preprocessing, choice.ensemble, extent, calibration, about)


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
    if about["diverged"]:
        lines.append(f"{about['diverged']} networks diverged, and were left out")
    if expected["r2"] <= 0:
        lines.append("This model does no better than predicting the mean.")
    return lines
