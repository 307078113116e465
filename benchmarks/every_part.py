"""Every trainer and method, and the estimators, on small and large inputs. One core."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import Line, fastest
from workloads import friedman_problem

from ensemble_cli import EnsembleClassifier, EnsembleRegressor
from ensemble_cli.methods.controls import Control
from ensemble_cli.methods.method import Selector
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.pool.kmeans import cluster_for_every_k
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.pool.pool import Pool
from ensemble_cli.seeds import Seed
from ensemble_cli.training.batching import train
from ensemble_cli.training.settings import TRAINERS, Adam, Architecture, LevenbergMarquardt


def trainers(folder: Path) -> Iterator[Line]:
    """The ratio is how much less a weight-row costs than on the smallest table."""
    for name, settings in TRAINERS.items():
        costs = []
        for rows, inputs, members in ((300, 5, 500), (1000, 200, 5), (300_000, 20, 20)):
            epochs = max(5, 600_000 // rows) if name == "backprop" else 10
            full = {"tolerance": 0} if name == "levenberg-marquardt" else {}
            narrow = {"hidden": (5,)} if inputs > 100 and name != "adam" else {}
            requests = friedman_problem(rows, inputs).requests(
                Architecture(**settings.network | narrow), settings(epochs=epochs, **full), members
            )
            seconds = fastest(partial(train, requests), 2 if rows == 300 else 1)[0]
            costs.append(seconds / (epochs * rows * members * requests[0].spec.shape.size) * 1e9)
            measured = f"{seconds:.2f} s for {epochs} epochs; {costs[-1]:.2f} ns a weight and row"
            yield Line(
                f"{name}, {rows:,} × {inputs}, {members} members", measured, costs[0] / costs[-1]
            )


def selectors(folder: Path) -> Iterator[Line]:
    for rows, members in ((300, 500), (100_000, 20)):
        pool_spec = PoolSpec(((Architecture(), LevenbergMarquardt(), members),))
        fold = TrainingFold(friedman_problem(rows, 5).rows, pool_spec, Seed((0,)))
        training, trained = fastest(partial(train, fold.pool_requests), 1)
        pool, times = Pool(fold.rows, fold.seed, fold.pool_requests, trained), {}
        times["validation"] = fastest(lambda pool=pool: pool.best, 1)[0]
        for name, method in METHODS.items():
            if issubclass(method, Selector):
                selector = method(size=5) if issubclass(method, Control) else method()
                times[name] = fastest(partial(selector.select, pool), 2)[0]
        slowest = sorted(times, key=times.__getitem__, reverse=True)[:4]
        measured = (
            ", ".join(f"{name} {times[name]:.2f}" for name in slowest) + f" of {training:.1f} s"
        )
        what = f"all selectors over training, {rows:,} rows, {members} members"
        yield Line(what, measured, sum(times.values()) / training, 0.2, True)


def clustering(folder: Path) -> Iterator[Line]:
    seconds = []
    for rows in (300, 300_000):
        points = np.random.default_rng(0).normal(size=(20, rows))
        work = partial(cluster_for_every_k, points @ points.T, 20, np.random.default_rng(0))
        seconds.append(fastest(work, 20)[0])
    measured = f"{seconds[1] * 1e3:.2f} and {seconds[0] * 1e3:.2f} ms"
    yield Line(
        "k-means from its matrix, 300,000 over 300 rows",
        measured,
        seconds[1] / seconds[0],
        1.5,
        True,
    )


def builders(folder: Path) -> Iterator[Line]:
    """Five folds in lockstep, against training as many networks at once."""
    rows = friedman_problem(1000, 10).rows
    for name, training in (
        ("boosting", LevenbergMarquardt()),
        ("negative-correlation", Adam(epochs=20)),
    ):
        pool_spec = PoolSpec(((Architecture(**training.network), training, 20),))
        folds, builder = (
            [TrainingFold(rows, pool_spec, Seed((fold,))) for fold in range(5)],
            METHODS[name](),
        )
        ours = fastest(partial(in_lockstep, list(map(builder.fit, folds))), 1)[0]
        pool = fastest(partial(train, [r for fold in folds for r in fold.pool_requests]), 1)[0]
        yield Line(f"{name} over a plain pool", f"{ours:.2f} and {pool:.2f} s", ours / pool)


def estimators(folder: Path) -> Iterator[Line]:
    """`auto` through both. The ratio is seconds for a thousand rows."""
    for rows, inputs in ((300, 5), (3000, 200), (30_000, 20)):
        x, y = (table := friedman_problem(rows, inputs).rows).inputs, table.target
        for model, target in (
            (EnsembleRegressor(), y),
            (EnsembleClassifier(), (y > 0) + 1 * (y > 1)),
        ):
            fitting = fastest(partial(model.fit, x, target), 2 if rows == 300 else 1)[0]
            one, each = (fastest(partial(model.predict, x[:n]))[0] / n for n in (1, rows))
            measured = (
                f"fit {fitting:.1f} s; {one * 1e3:.1f} ms for one row, {each * 1e6:.0f} µs for each"
            )
            what = f"{type(model).__name__}, {rows:,} × {inputs}"
            yield Line(what, measured, 1000 * fitting / rows)


BENCHMARKS = (trainers, selectors, clustering, builders, estimators)
