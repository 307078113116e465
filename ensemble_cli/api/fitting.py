"""Fitting a deployable model on all rows, with an error estimate from rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.api.table_config import is_usual
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.errors import InputError
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.likelihoods import likelihood_of
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.running.provenance import versions
from ensemble_cli.running.runner import Watcher, make_plan
from ensemble_cli.running.source import Source
from ensemble_cli.running.tabulating import Results
from ensemble_cli.running.unit import Estimate, FinalFit, Unit
from ensemble_cli.running.workers import Job, Work, Workers


def methods_to_fit(method: Any) -> list[Any]:
    """The `methods` of a config that fits this method, which comes last."""
    if isinstance(method, list):
        return method
    return ["clustering", method] if method in ("top-k", "random-k") else [method]


def fit_model(
    config: Config,
    sources: Sequence[Source],
    workers: Workers,
    watcher: Watcher,
    estimate: bool = True,
) -> Model:
    """Fit the config's last method to each target. To `estimate` is to find its error too."""
    method = config.methods[-1]
    if not method.saves:
        raise InputError(
            f"{method.method} is only for comparison, and a model file cannot hold it. "
            "Choose another method, such as auto."
        )
    targets = [_Fitting.of(config, source, workers, estimate) for source in sources]
    if len(targets) == 1 and not targets[0].units and not workers.scheduler:
        final = targets[0].final  # the only job, so it has the cores to itself
        targets = [
            replace(targets[0], final=replace(final, threads=workers.cores(final.device == "cuda")))
        ]
    jobs = [job for target in targets for job in target.jobs()]
    with watcher.progress(sum(job.folds for job in jobs)) as advance:
        workers.run(jobs, any(target.final.device == "cuda" for target in targets), advance)

    recipe = config.resolved()
    recipe["data"] = {k: v for k, v in recipe["data"].items() if k in ("missing", "bounded")}
    about = {"method": method.name, "config": recipe, "versions": versions()}
    trained = [source.dataset.inputs[source.whole(config).train] for source in sources]
    columns = map(Column.trained_on, sources[0].dataset.columns, np.concatenate(trained).T)
    return Model(tuple(columns), tuple(target.predictor() for target in targets), about)


@dataclass(frozen=True, eq=False)
class _Fitting:
    """The work for one target."""

    source: Source
    final: FinalFit
    units: list[Unit]
    done: dict[Work, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config, source: Source, workers: Workers, estimate: bool) -> "_Fitting":
        plan, method = make_plan(config, source, workers, check_folds=estimate), config.methods[-1]
        itself = estimate and method.estimates_itself and is_usual(config.protocol)
        own = [unit for unit in plan.units() if estimate and not itself and method in unit.methods]
        units = [replace(unit, methods=(method,), deployed=True) for unit in own]
        return cls(source, FinalFit(config, method, plan.device, itself), units)

    def jobs(self) -> list[Job]:
        folds = {self.final: 1} | {unit: len(unit.places) for unit in self.units}
        return [
            Job(self.source, partial(replace, work), partial(self.done.__setitem__, work), count)
            for work, count in folds.items()
        ]

    def predictor(self) -> Predictor:
        fitted, dataset = self.done[self.final], self.source.dataset
        about = {
            "rows": len(self.source.whole(self.final.config).train),
            "diverged": fitted.diverged,
            "data_hash": self.source.digest,
        }
        errors = HeldOutErrors()
        if estimate := self._over_folds() if self.units else fitted.estimate:
            errors, about["expected"] = _expected(self.source, estimate)
        return Predictor(
            dataset.target_name,
            dataset.classes,
            fitted.preprocessing,
            fitted.ensemble,
            errors,
            about,
        )

    def _over_folds(self) -> Estimate:
        name = self.final.method.name
        outcomes = [each for unit in self.units for each in self.done[unit].outcomes[name]]
        results = Results(self.final.config, self.source, {name: outcomes})
        sizes = list(map(np.sum, results.weights))
        uncapped = float(np.average(results.each(name, "uncapped_loss"), weights=sizes))
        return Estimate(np.concatenate(results.test_rows), results.predicted(name), uncapped)


def _expected(source: Source, estimate: Estimate) -> tuple[HeldOutErrors, dict[str, float]]:
    tested, likelihood = source.dataset.where(estimate.rows), likelihood_of(source.dataset)
    actual, weights = tested.target, tested.row_weights
    independent = len(np.unique(source.groups.ids[estimate.rows]))
    mean = np.average(likelihood.observed(actual), axis=0, weights=weights)
    guessed = likelihood.metrics(np.tile(mean, (len(actual), 1)), actual, weights)
    return HeldOutErrors.of(
        likelihood.misses(estimate.predictions, actual), weights, independent
    ), {
        **likelihood.metrics(estimate.predictions, actual, weights),
        "uncapped_loss": estimate.uncapped_loss,
        "guessing_loss": guessed[likelihood.loss_name],
        "rows": len(actual),
    }
