"""Fitting a deployable model on all rows, with an error estimate from rows that it never saw."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.api.appraising import appraised
from ensemble_cli.api.table_config import is_usual
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.errors import InputError
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.running.final_fit import Estimate, FinalFit, FoldFits
from ensemble_cli.running.provenance import versions
from ensemble_cli.running.runner import Watcher, make_plan
from ensemble_cli.running.source import Source
from ensemble_cli.running.unit import one_thread
from ensemble_cli.running.workers import Job, Work, Workers

REMEMBERED = ("missing", "bounded", "encoding")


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
    if config.data.test:
        raise InputError("data.test is for comparing. To test a model, use `ensemble evaluate`.")
    if config.data.predictions:
        raise InputError("data.predictions gives no model. Use `ensemble select`.")
    targets = [_Fitting.of(config, source, workers, estimate) for source in sources]
    gpu = any(target.final.device == "cuda" for target in targets)
    with watcher.progress(sum(job.folds for each in targets for job in each.jobs())) as advance:
        if len(targets) == 1 and not targets[0].folds and not workers.scheduler:
            # The only job, so it has the cores to itself and can say how far it is.
            final = replace(targets[0].final, threads=workers.cores(), advance=advance)
            targets = [replace(targets[0], final=final, done={final: final.execute(sources[0])})]
        else:
            workers.run([job for each in targets for job in each.jobs()], gpu, advance)

    recipe = config.resolved()
    recipe["data"] = {k: v for k, v in recipe["data"].items() if k in REMEMBERED}
    about = {"method": method.name, "config": recipe, "versions": versions()}
    about |= {"weight": config.data.weight} if config.data.weight else {}
    about |= {} if config.data.header else {"header": sources[0].dataset.header}
    columns = tuple(_trained_columns(targets))
    with one_thread([]), ThreadPoolExecutor(workers.cores()) as threads:
        predictors = [each.predictor(columns, estimate, threads) for each in targets]
    return Model(columns, tuple(predictors), about)


@dataclass(frozen=True, eq=False)
class _Fitting:
    """The work for one target."""

    source: Source
    final: FinalFit
    folds: list[FoldFits]
    least_bytes: int
    done: dict[Work, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config, source: Source, workers: Workers, estimate: bool) -> _Fitting:
        method = config.methods[-1]
        needed = estimate and not (method.estimates_itself and is_usual(config))
        plan = make_plan(config, source, workers, check_folds=estimate, once=not needed)
        units = [unit for unit in plan.units() if needed and method in unit.methods]
        folds = [FoldFits(config, method, unit.places, plan.device) for unit in units]
        return cls(source, FinalFit(config, method, plan.device), folds, plan.least_bytes)

    def jobs(self) -> list[Job]:
        counts = {self.final: 1} | {each: len(each.places) for each in self.folds}
        keep, size = self.done.__setitem__, self.least_bytes
        return [
            Job(self.source, partial(replace, work), partial(keep, work), count, size)
            for work, count in counts.items()
        ]

    def predictor(
        self, columns: tuple[Column, ...], calibrate: bool, threads: Executor
    ) -> Predictor:
        fitted, dataset = self.done[self.final], self.source.dataset
        about = {
            "rows": len(fitted.inputs),
            "diverged": fitted.diverged,
            "data_hash": self.source.digest,
        }
        bare = Predictor(
            dataset.target_name, dataset.classes, fitted.preprocessing, fitted.ensemble, about
        )
        in_folds = [self.done[each] for each in self.folds]
        if not (estimate := Estimate.joined(in_folds) if in_folds else fitted.estimate):
            return bare
        whole = self.source.whole(self.final.config)
        whole = replace(whole, dataset=replace(dataset, columns=columns))
        return appraised(bare, whole, fitted, estimate, calibrate, threads)


def _trained_columns(targets: Sequence[_Fitting]) -> Iterator[Column]:
    """With what the training rows of any target held."""
    tables = [(t.source.dataset.inputs, t.source.whole(t.final.config).train) for t in targets]
    learnt = [each.done[each.final].preprocessing for each in targets]
    for index, column in enumerate(targets[0].source.dataset.columns):
        cells = np.concatenate([inputs[rows, index] for inputs, rows in tables])
        yield column.trained_on(cells, any(each.reads_as_labels(index) for each in learnt))
