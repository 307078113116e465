"""A unit of work: a fixed group of folds, with one pool or one other method. Touches no file."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from time import perf_counter

import numpy as np
from threadpoolctl import ThreadpoolController

from ensemble_cli.analysis.outcome import Outcome, Scorer
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.rows import Rows
from ensemble_cli.methods.controls import Control
from ensemble_cli.methods.method import (
    Baseline,
    Builder,
    Method,
    Predictor,
    Selector,
    build_together,
)
from ensemble_cli.model.features import learn_preprocessing
from ensemble_cli.model.preprocessing import Preprocessing
from ensemble_cli.pool.fold import TrainingFold
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.stopped import Selection
from ensemble_cli.running.source import ALL_ROWS, Fold, Place, Source
from ensemble_cli.training.batching import train

Paths = list[np.ndarray | None]
"""The weights (checkpoint, weight) of every network of a unit's pools; None where diverged."""


@dataclass(frozen=True, eq=False)
class Unit:
    config: Config
    places: tuple[Place, ...]
    methods: tuple[Method, ...]  # selectors, or one builder or baseline
    device: str = "cpu"
    paths: Paths | None = None  # the pools, if they are trained already


@dataclass(eq=False)
class Done:
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)  # by method, for each place
    paths: Paths | None = None  # the pools, if they were trained now
    final: tuple[Preprocessing, Selection] | None = None  # for the place ALL_ROWS
    training_seconds: float = 0
    selection_seconds: float = 0  # scoring included


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The search for loaded libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def execute(source: Source, unit: Unit) -> Done:
    """Train, select and score on one thread, so that no number depends on the machine's cores."""
    unit.methods[0].load()
    with _thread_pools(len(sys.modules)).limit(limits=1):
        config, done, start = unit.config, Done(), perf_counter()
        folds = [source.fold(config, place) for place in unit.places]
        prepared = [_prepare(fold, config, unit.methods[0]) for fold in folds]
        each_fold = _fit(unit, [task for _, task in prepared], done)
        done.training_seconds = perf_counter() - start
        for fold, (preprocessing, _), fitted in zip(folds, prepared, each_fold, strict=True):
            if unit.places == (ALL_ROWS,):
                choice = fitted[unit.methods[-1].name]
                assert isinstance(choice, Selection)
                done.final = preprocessing, choice.capped(config.max_members)
                continue
            scorer = _scorer(fold, preprocessing, *source.probe(config))
            for method in unit.methods:
                lone = isinstance(method, Selector) and method.lone_members
                outcome = scorer.score(fitted[method.name], config.max_members, lone)
                done.outcomes.setdefault(method.name, []).append(outcome)
        done.selection_seconds = perf_counter() - start - done.training_seconds
    return done


def _prepare(fold: Fold, config: Config, method: Method) -> tuple[Preprocessing, TrainingFold]:
    """All that a method sees comes from here, and from the training rows alone."""
    training, groups = fold.dataset.where(fold.train), fold.groups.take(fold.train)
    scaling, rng = config.scaling_for(method), fold.seed.rng("label effects")
    learnt, inputs = learn_preprocessing(training, groups, rng, scaling.inputs, scaling.target)
    rows = Rows(inputs, learnt.encode_target(training.target), groups)
    return learnt, TrainingFold(rows, config.pool_spec, fold.seed)


def _scorer(fold: Fold, learnt: Preprocessing, probe: np.ndarray, truth: np.ndarray) -> Scorer:
    inputs = learnt.encode(np.concatenate([fold.dataset.inputs[fold.test], probe]))
    target = np.concatenate([fold.dataset.target[fold.test], truth])
    return Scorer(learnt, inputs, target, len(fold.test))


def _fit(
    unit: Unit, tasks: Sequence[TrainingFold], done: Done
) -> Iterator[dict[str, Selection | Predictor]]:
    """Train now. Selection follows fold by fold, as the result is read."""
    method = unit.methods[0]
    if isinstance(method, Baseline):
        return iter([{method.name: method.fit(task.rows, task.seed)} for task in tasks])
    if isinstance(method, Builder):
        return ({method.name: choice} for choice in build_together(method, tasks, unit.device))
    paths = unit.paths
    if paths is None:
        trained = train([request for task in tasks for request in task.pool_requests], unit.device)
        paths = done.paths = [network.weights if network else None for network in trained]
    each = len(paths) // len(tasks)
    return (_select(unit, task, paths[n * each : (n + 1) * each]) for n, task in enumerate(tasks))


def _select(unit: Unit, task: TrainingFold, paths: Paths) -> dict[str, Selection | Predictor]:
    networks = [
        None if path is None else request.spec.network(path)
        for request, path in zip(task.pool_requests, paths, strict=True)
    ]
    pool = Pool(task, task.pool_requests, networks, task.pool_spec.stand_ins)
    chosen: dict[str, Selection] = {}
    for wanted in unit.methods:
        for method in unit.config.with_sources(wanted):
            if method.name in chosen:
                continue
            if isinstance(method, Control) and isinstance(method.size, str):
                size = len(chosen[method.size].ensemble.members)
                method = method.model_copy(update={"size": size})
            assert isinstance(method, Selector)
            chosen[method.name] = method.select(pool)
    return dict(chosen)
