"""The work that a worker is given. It touches no file."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ensemble_cli.analysis.outcome import Outcome, Scorer
from ensemble_cli.config.schema import Config
from ensemble_cli.methods.method import Method
from ensemble_cli.model.features import learn_preprocessing, scaled_as_target
from ensemble_cli.model.likelihoods import likelihood_of
from ensemble_cli.model.preprocessing import Preprocessing
from ensemble_cli.pool.fold import Trained, TrainingFold
from ensemble_cli.pool.lockstep import Asks, in_lockstep
from ensemble_cli.pool.selection import Selection
from ensemble_cli.process import THREAD_LIMIT
from ensemble_cli.running.source import Fold, Place, Source
from ensemble_cli.training.batching import Order, train
from ensemble_cli.training.rows import Rows


@dataclass(frozen=True, eq=False)
class Done:
    outcomes: dict[str, list[Outcome]]  # by method, for each place
    pools: list[Trained] | None  # for each place, if they were trained now
    training_seconds: float
    selection_seconds: float  # all but the training that was ordered


@dataclass(frozen=True, eq=False)
class Unit:
    """A fixed group of folds, with the methods that share a pool or with one other method."""

    config: Config
    places: tuple[Place, ...]
    methods: tuple[Method, ...]
    device: str = "cpu"
    pools: list[Trained] | None = None  # for each place, if they are trained already
    threads: int = 1

    def execute(self, source: Source) -> Done:
        start, seconds = perf_counter(), list[float]()

        def timed_train(orders: Sequence[Order]) -> list[Any]:
            start, trained = perf_counter(), train(orders, self.device, self.threads)
            seconds.append(perf_counter() - start)
            return trained

        with one_thread(self.methods):
            pools: Sequence[Trained | None] = self.pools or [None] * len(self.places)
            works = list(map(partial(self._fit_and_score, source), self.places, pools, strict=True))
            scored, trained = zip(*in_lockstep(works, timed_train), strict=True)
        outcomes = {m.name: [each[m.name] for each in scored] for m in self.methods}
        fresh = None if self.pools or trained[0] is None else list(trained)
        return Done(outcomes, fresh, sum(seconds), perf_counter() - start - sum(seconds))

    def _fit_and_score(
        self, source: Source, place: Place, stored: Trained | None
    ) -> Asks[tuple[dict[str, Outcome], Trained | None]]:
        split = source.fold(self.config, place)
        preprocessing, fold = prepare(split, self.config, self.methods[0])
        fold.trained = stored
        chosen = yield from selections(fold, self.config, self.methods)
        scorer = _scorer(split, preprocessing, fold.rows, *source.probe(self.config))
        outcomes = {
            method.name: scorer.score(each.calibrated(fold.rows), self.config.max_members)
            for method, each in zip(self.methods, chosen, strict=True)
        }
        return outcomes, fold.trained


def prepare(fold: Fold, config: Config, method: Method) -> tuple[Preprocessing, TrainingFold]:
    """All that a method sees comes from here, and from the training rows alone."""
    training, groups = fold.dataset.where(fold.train).normalised(), fold.groups.take(fold.train)
    scaling, rng = config.scaling_for(method), fold.seed.rng("label effects")
    likelihood, models = likelihood_of(training).learnt(training, scaling.target), training.models
    if models:
        preprocessing = scaled_as_target(likelihood, len(training.columns))
        inputs = preprocessing.encode(training.inputs)
    else:
        # Networks that the config describes keep the inputs that they were sized for.
        preprocessing, inputs = learn_preprocessing(
            training, groups, rng, scaling.inputs, find_labels=not method.follows_pool_spec
        )
    rows = Rows(inputs, likelihood.encode(training.target), groups, likelihood, training.weights)
    return preprocessing, TrainingFold(
        rows, config.pool_spec, fold.seed,
        models=len(models), source=preprocessing.source, max_members=config.max_members,
    )  # fmt: skip


def selections(
    fold: TrainingFold, config: Config, methods: Sequence[Method]
) -> Asks[list[Selection]]:
    for method in (each for wanted in methods for each in config.with_sources(wanted)):
        if method.name not in fold.selections:
            fold.selections[method.name] = yield from method.fit(fold)
    return [fold.selections[method.name] for method in methods]


def _scorer(
    fold: Fold, preprocessing: Preprocessing, rows: Rows, probe: np.ndarray, truth: np.ndarray
) -> Scorer:
    test = fold.dataset.where(fold.test)
    inputs = preprocessing.encode(np.concatenate([test.inputs, probe]))
    return Scorer(rows.likelihood, inputs, np.concatenate([test.target, truth]), test.row_weights)


@contextmanager
def one_thread(methods: Sequence[Method]) -> Iterator[None]:
    """So that no number depends on the machine's cores."""
    for method in methods:
        method.load()
    pools = _thread_pools(len(sys.modules))
    # OpenMP's limit is each thread's own, and that of BLAS is the process's.
    blas, openmp = (pools.select(user_api=name) for name in ("blas", "openmp"))
    with (
        openmp.limit(limits=1),
        THREAD_LIMIT.held(lambda: blas.limit(limits=1).restore_original_limits),
    ):
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The search for loaded libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()
