"""Running configs: plan the units, do those that are missing, and write each run as it ends."""

import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from ensemble_cli.analysis.outcome import Outcome
from ensemble_cli.config import yaml_text
from ensemble_cli.config.schema import Config
from ensemble_cli.errors import InputError
from ensemble_cli.files import check_output
from ensemble_cli.memory import require_memory
from ensemble_cli.model.likelihoods import likelihood_of
from ensemble_cli.model.members.network import Shape
from ensemble_cli.running.devices import check_cuda, faster_device
from ensemble_cli.running.final_fit import chosen_models
from ensemble_cli.running.plan import Plan
from ensemble_cli.running.provenance import ALL_CODE, code_version, versions
from ensemble_cli.running.source import Place, Source, load_source
from ensemble_cli.running.tabulating import Results, metric_of
from ensemble_cli.running.unit import Done, Unit
from ensemble_cli.running.workers import Job, Workers
from ensemble_cli.settings import BadKey
from ensemble_cli.storage.run import UNITS, WEIGHTS, Run, folder_name, to_csv
from ensemble_cli.storage.run_writer import RESULTS, RunWriter
from ensemble_cli.storage.unit_cache import UnitCache


class Watcher:
    """Hears how a run is going. This one keeps quiet."""

    def note(self, text: str) -> None: ...

    def data(self, config: Config, source: Source) -> None:
        """Called once for each data set, before any training."""

    def progress(self, total: int) -> AbstractContextManager[Callable[[float], None]]:
        return nullcontext(lambda folds: None)


def make_plan(
    config: Config, source: Source, workers: Workers, check_folds: bool = True, once: bool = False
) -> Plan:
    """Whatever can be refused before training is refused here. `once` is for a lone fit."""
    rows = len((source.fold(config, (0, 0)) if check_folds else source.whole(config)).train)
    try:
        if source.dataset.classes:
            config.check_for_classes()
    except BadKey as error:
        target = source.dataset.target_name
        raise InputError(
            f"{config.name}: '{target}' holds classes. {error.key}: {error}."
        ) from None
    metric_of(config, source.pooled[0])
    outputs = likelihood_of(source.dataset).outputs
    for network, training, _ in config.pool_spec.specs:
        try:
            if any(m.follows_pool_spec for m in config.methods) and not config.data.predictions:
                training.check(Shape(source.width, network.hidden, network.activation, outputs))
        except ValueError as error:
            raise InputError(f"{config.name}: network: {error}.") from None
    device = workers.device
    if device == "auto":
        fits = 1 if once else len(source.places(config))
        device = "cpu" if workers.scheduler else faster_device(config, source, fits)
    elif device == "cuda" and not workers.scheduler:
        check_cuda(config)
    plan = Plan(config, source, device, rows)
    if not workers.scheduler:
        what = f"{config.name}: training on {rows:,} rows of {source.width:,} inputs"
        mend = "Use fewer rows or columns, or fewer members, units or checkpoints."
        require_memory(plan.least_bytes, what, mend)
    return plan


def run_configs(
    configs: Sequence[Config],
    out: Path,
    workers: Workers,
    watcher: Watcher,
    force: bool = False,
    load: Callable[[Config], Source] = load_source,
) -> list[Run]:
    """All configs share the workers, so a sweep of small runs fills a cluster too."""
    configs = [each for config in configs for each in config.for_each_target()]
    folders = [out / folder_name(config.name) for config in configs]
    for name, count in Counter(folder.name.casefold() for folder in folders).items():
        if count > 1:
            raise InputError(f"{count} configs are named '{name}'. Give each its own `name`.")
    sources: dict[Any, Source] = {}
    plans = []
    for config, folder in zip(configs, folders, strict=True):
        for name in RESULTS:
            check_output(
                folder / name, *map(Path, filter(None, (config.data.source, config.data.test)))
            )
        if (data := (config.data, config.protocol, config.seed)) not in sources:
            known = {source.digest for source in sources.values()}
            sources[data] = load(config)
            if sources[data].digest not in known:
                watcher.data(config, sources[data])
        plans.append(make_plan(config, sources[data], workers))

    with ExitStack() as locks:
        for folder in sorted(folders):  # in one order, so that two commands cannot deadlock
            locks.enter_context(RunWriter(folder).locked(watcher.note))
        jobs: list[Job] = []
        for plan, folder in zip(plans, folders, strict=True):
            vouched = all(map(plan.vouches_for, plan.config.methods))
            if not force and vouched and RunWriter(folder).holds(plan.run_key()):
                watcher.note(f"{plan.config.name}: up to date in {folder} (--force recomputes)")
            else:
                jobs += _Running(plan, RunWriter(folder)).start(watcher, force)
        if jobs:  # the summary needs it, and loading it now overlaps the start of the workers
            import_module("ensemble_cli.analysis.paired")
        with watcher.progress(sum(job.folds for job in jobs)) as advance:
            workers.run(jobs, any(plan.device == "cuda" for plan in plans), advance)
        return [Run.open(folder) for folder in folders]


class _Running:
    """One run between its start and its last unit."""

    def __init__(self, plan: Plan, folder: RunWriter) -> None:
        self.plan, self.folder, self.store = plan, folder, UnitCache(folder.path / UNITS)
        self.outcomes: dict[str, dict[Place, Outcome]] = {m.name: {} for m in plan.config.methods}
        self.seconds = {"training": 0.0, "selection": 0.0, "writing": 0.0}
        self.units = {"computed": 0, "reused": 0, "pools_trained": 0}
        self.started, self.missing = perf_counter(), 0
        dataset, data, own_splits = plan.source.dataset, plan.config.data, {}
        if data.split or data.test:
            folds = plan.source.fold_count(plan.config)
            own_splits = {"folds": folds, "test": data.test and Path(data.test).name}
        self.record = {
            "name": plan.config.name,
            "point": dict(plan.config.point),
            "key": plan.run_key(),
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "data": {
                "hash": plan.source.digest,
                "rows": len(dataset.target),
                "inputs": len(dataset.columns),
                "models": len(dataset.models),
                "target": dataset.target_name,
                "classes": dataset.classes,
                "generated": plan.source.generator is not None,
                "notes": plan.source.notes,
            },
            "loss": likelihood_of(dataset).loss_name,
            "metric": metric_of(plan.config, dataset),
            "protocol": plan.config.protocol.model_dump() | own_splits,
            "methods": {method.name: method.method for method in plan.config.methods},
            "device": plan.device,
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {"python": platform.python_version(), **versions()},
            "code": code_version(ALL_CODE),
        }

    def start(self, watcher: Watcher, force: bool) -> list[Job]:
        config = self.plan.config
        if kept := self.folder.begin(yaml_text.dump(config.resolved()), self.record):
            watcher.note(f"{config.name}: the earlier results are kept in {kept}")
        jobs = list(self._jobs(force))
        self.missing = len(jobs)
        if self.units["reused"]:
            watcher.note(f"{config.name}: {self.units['reused']} units reused, {len(jobs)} to do")
        if not jobs:
            self._finish()
        return jobs

    def _jobs(self, force: bool) -> Iterator[Job]:
        for unit in self.plan.units():
            missing = []
            for method in unit.methods:
                stored = None
                if not force and self.plan.vouches_for(method):
                    stored = self.store.outcomes(self.plan.outcome_key(unit, method))
                if stored is None:
                    missing.append(method)
                else:
                    self.outcomes[method.name].update(zip(unit.places, stored, strict=True))
            self.units["computed" if missing else "reused"] += 1
            if missing:
                rest = replace(unit, methods=tuple(missing))
                load = partial(self._with_stored_pool, rest, force)
                keep, size = partial(self._keep, rest), self.plan.least_bytes
                yield Job(self.plan.source, load, keep, len(unit.places), size)

    def _with_stored_pool(self, unit: Unit, force: bool) -> Unit:
        if force or not unit.methods[0].shares_pool:
            return unit
        return replace(unit, pools=self.store.pools(self.plan.pool_key(unit)))

    def _keep(self, unit: Unit, done: Done) -> None:
        start = perf_counter()
        if done.pools is not None:
            self.store.save_pools(self.plan.pool_key(unit), done.pools)
            self.units["pools_trained"] += len(unit.places)
        for method in unit.methods:
            outcomes = done.outcomes[method.name]
            self.store.save_outcomes(self.plan.outcome_key(unit, method), outcomes)
            self.outcomes[method.name].update(zip(unit.places, outcomes, strict=True))
        self.seconds["training"] += done.training_seconds
        self.seconds["selection"] += done.selection_seconds
        self.seconds["writing"] += perf_counter() - start
        self.missing -= 1
        if not self.missing:
            self._finish()

    def _finish(self) -> None:
        start = perf_counter()
        ordered = {
            name: [got[place] for place in sorted(got)] for name, got in self.outcomes.items()
        }
        results = Results(self.plan.config, self.plan.source, ordered)
        tables, predictions = results.tables(), results.predictions()
        if self.plan.config.data.predictions:
            chosen = chosen_models(self.plan.config, self.plan.source)
            tables[WEIGHTS] = to_csv(chosen, ("method", "model", "weight"))
        self.seconds["writing"] += perf_counter() - start
        seconds = self.seconds | {"wall": perf_counter() - self.started}
        timings = {"seconds": {k: round(v, 3) for k, v in seconds.items()}, "units": self.units}
        self.folder.finish(tables, predictions, self.record | timings)
        self.store.keep_only(self.plan.stored_keys())
        self.outcomes.clear()
