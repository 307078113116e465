"""Compare every trainer and `auto` on a GPU with the CPU, for errors and time: `make gpu-check`."""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from workloads import TEST_ROWS, friedman_problem, write_friedman

from ensemble_cli import EnsembleClassifier, EnsembleRegressor, run_experiment
from ensemble_cli.datasets.generated import friedman1
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.methods.auto.candidates import CANDIDATES, Lesson
from ensemble_cli.model.likelihoods import Categorical, Gaussian
from ensemble_cli.model.members import Member
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.seeds import Seed
from ensemble_cli.training.batching import train
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import (
    Adam,
    Architecture,
    Backprop,
    Bayesian,
    LevenbergMarquardt,
    Training,
)

# Each trainer's default settings: rows, inputs, network, training.
POOLS: list[tuple[int, int, Architecture, Training]] = [
    (2016, 5, Architecture(), LevenbergMarquardt()),
    (200, 10, Architecture(hidden=(6,), activation="logistic"), Backprop()),
    (1000, 5, Architecture(hidden=(20,)), Bayesian()),
    (1000, 10, Architecture(hidden=(64, 64), activation="relu"), Adam()),
]
SPREADS = 4
"""How many standard errors apart the two devices' errors may be."""
LOSS_GAP = 0.02
"""The same for two fits that are tested on the same rows, as a share of the loss."""
ENSEMBLE = [sys.executable, "-m", "ensemble_cli"]


def check_pools(networks: int, on_cpu: int) -> bool:
    """The CPU trains only the first `on_cpu` networks, and its time is scaled up."""
    print(f"{'trainer':20} {'CPU s':>7} {'GPU s':>7} {'ratio':>6} {'CPU MSE':>8} {'GPU MSE':>8}")
    agree = True
    for rows, inputs, network, training in POOLS:
        problem = friedman_problem(rows, inputs, training.scaling)
        requests = problem.requests(network, training, networks)
        warm_up = problem.requests(network, training.model_copy(update={"epochs": 20}), 64)
        seconds, errors = {}, {}
        for device, asked in (("cpu", requests[:on_cpu]), ("cuda", requests)):
            train(warm_up, device)
            start = perf_counter()
            trained = train(asked, device)
            seconds[device] = (perf_counter() - start) * networks / len(asked)
            errors[device] = np.array([problem.error([each]) for each in trained[:on_cpu]])
        cpu, gpu = errors["cpu"], errors["cuda"]
        same = abs(cpu.mean() - gpu.mean()) <= SPREADS * np.sqrt(2 * cpu.var() / on_cpu)
        agree &= bool(same)
        print(
            f"{training.trainer:20} {seconds['cpu']:7.1f} {seconds['cuda']:7.2f} "
            f"{seconds['cpu'] / seconds['cuda']:6.1f} {cpu.mean():8.4f} {gpu.mean():8.4f} "
            f"{'agree' if same else 'DISAGREE'}",
            flush=True,
        )
    return agree


def check_runs() -> bool:
    """Whole runs, which also cover boosting, early stopping, mixed pools and `auto`."""
    base = {"data": {"source": "friedman1", "rows": 400}, "protocol": {"folds": 5, "repeats": 2}}
    six = ["single", "bagging", "boosting", "clustering", "sequential", "neuralbag"]
    trainers = "adam", "backprop", "bayesian"
    cases = {
        "levenberg-marquardt": {"training": {"patience": 6, "precision": "double"}},
        "backprop": {"training": {"trainer": "backprop", "epochs": 500}},
        "bayesian": {"training": {"trainer": "bayesian", "epochs": 30}, "members": 5},
        "adam": {
            "training": {"trainer": "adam", "epochs": 30, "dropout": 0.1},
            "methods": [*six, "negative-correlation"],
            "members": 5,
        },
        "mixed pool": {
            "pool": [{"training": {"trainer": each, "epochs": 50}} for each in trainers],
            "methods": ["bagging", "clustering"],
        },
        "auto": {"methods": ["auto"]},
    }
    print(f"\n{'whole run':20} {'CPU s':>7} {'GPU s':>7}  largest gap between mean errors")
    agree = True
    for name, case in cases.items():
        seconds, errors = [], []
        for device in ("cpu", "cuda"):
            start = perf_counter()
            errors.append(run_experiment(base | case, device=device).summary)
            seconds.append(perf_counter() - start)
        cpu, gpu = errors
        gap = ((cpu.mse - gpu.mse).abs() / (cpu.mse_sd / np.sqrt(10))).max()
        agree &= bool(gap <= SPREADS)
        print(
            f"{name:20} {seconds[0]:7.1f} {seconds[1]:7.1f}  {gap:.2f} standard errors", flush=True
        )
    return agree


def _table(rows: int, classes: int = 0) -> tuple[np.ndarray, ...]:
    """Training inputs and target, then the same for a test. Classes are bands of the number."""
    rng = np.random.default_rng(0)
    x = rng.random((rows + TEST_ROWS, 20))
    y = friedman1(x) + rng.standard_normal(len(x))
    if classes:
        y = np.searchsorted(np.quantile(y[:rows], np.arange(1, classes) / classes), y)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def _fit(rows: int, classes: int = 0, **options: Any) -> tuple[float, np.ndarray]:
    """The seconds, and each test row's squared error or log loss."""
    x, y, test_x, test_y = _table(rows, classes)
    start = perf_counter()
    model = (EnsembleClassifier if classes else EnsembleRegressor)(**options).fit(x, y)
    seconds = perf_counter() - start
    if classes:
        return seconds, -np.log(model.predict_proba(test_x)[np.arange(TEST_ROWS), test_y])
    return seconds, (model.predict(test_x) - test_y) ** 2


def _held_out_losses(rows: Rows, device: str) -> dict[str, float]:
    """Of each of `auto`'s candidates, in two parts."""
    trainer = partial(train, device=device, threads=os.cpu_count())
    seen = np.arange(len(rows)) % 5 != np.arange(2)[:, None]
    (lesson,) = in_lockstep([Lesson.scouted(rows, seen, Seed((0,)), 0.5)], trainer)
    learnt = in_lockstep([each.learn(lesson, name) for name, each in CANDIDATES.items()], trainer)

    def loss(model: Member, out: np.ndarray) -> float:
        residuals = rows.likelihood.residuals(model.predict(rows.inputs[out]), rows.target[out])
        return float(rows.likelihood.mean_loss(residuals, None))

    each = zip(CANDIDATES, learnt, strict=True)
    return {name: np.mean(list(map(loss, own, ~seen, strict=True))) for name, own in each if own}


def check_candidates() -> bool:
    """Each by itself, since a stack would hide a broken one by giving it no weight."""
    print(f"\n{'GPU loss / CPU loss':20} {'a number':>9} {'2 classes':>9} {'5 classes':>9}")
    ratios = defaultdict(list)
    for classes in (0, 2, 5):
        x, y, *_ = _table(20_000, classes)
        x, y = (x - 0.5) * 3, y if classes else (y - y.mean()) / y.std()
        likelihood = Categorical(classes) if classes else Gaussian()
        rows = Rows(np.float32(x), np.float32(y), Groups(np.arange(len(y))), likelihood)
        cpu, gpu = (_held_out_losses(rows, device) for device in ("cpu", "cuda"))
        for name, loss in cpu.items():
            ratios[name].append(gpu[name] / loss)
    for name, own in ratios.items():
        print(f"{name:20}", *(f"{ratio:9.4f}" for ratio in own), flush=True)
    return bool(np.allclose(list(ratios.values()), 1, atol=LOSS_GAP))


def check_fits() -> bool:
    """`auto` with every sort of member, on all cores. A second fit must repeat the first."""
    print(f"\n{'auto, 10,000 rows':20} {'CPU s':>7} {'GPU s':>7} {'CPU loss':>9} {'GPU loss':>9}")
    cases = {"a number": {}, "2 classes": {"classes": 2}, "5 classes": {"classes": 5}}
    agree = True
    for name, case in (cases | {"one network": {"max_members": 1}}).items():
        (cpu_seconds, cpu), (_, first), (gpu_seconds, gpu) = (
            _fit(10_000, device=device, n_jobs=-1, **case) for device in ("cpu", "cuda", "cuda")
        )
        same = abs(gpu.mean() / cpu.mean() - 1) <= LOSS_GAP and np.array_equal(first, gpu)
        agree &= bool(same)
        print(
            f"{name:20} {cpu_seconds:7.1f} {gpu_seconds:7.1f} {cpu.mean():9.4f} {gpu.mean():9.4f} "
            f"{'agree' if same else 'DISAGREE'}",
            flush=True,
        )
    return agree


def time_auto(rows: int) -> None:
    """In a process that has used the card before, and as a whole command."""
    print(
        f"\nauto, {rows:,} x 20, {os.cpu_count()} cores\n{'':20} {'fit s':>7} {'MSE':>7} command s"
    )
    with TemporaryDirectory() as folder:
        table, model = write_friedman(Path(folder), rows, 20), f"{folder}/model"
        for device, jobs in product(("cpu", "cuda"), (1, os.cpu_count())):
            seconds, errors = _fit(rows, device=device, n_jobs=jobs)
            options = [
                "--target=y",
                f"--device={device}",
                f"--jobs={jobs}",
                f"--out={model}{jobs}{device}",
            ]
            start = perf_counter()
            subprocess.run([*ENSEMBLE, "fit", table, *options], check=True, capture_output=True)
            print(
                f"{device + f', --jobs {jobs}':20} {seconds:7.1f} {errors.mean():7.4f} "
                f"{perf_counter() - start:9.1f}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=4096)
    parser.add_argument("--on-cpu", type=int, default=32)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000], help="to time auto on")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA GPU here.")
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {arguments.networks} networks"
    )
    with threadpool_limits(1):
        passed = [check_pools(arguments.networks, arguments.on_cpu), check_runs()]
        passed += [check_candidates(), check_fits()]
        for count in arguments.rows:
            time_auto(count)
    sys.exit(0 if all(passed) else "The GPU's errors differ from the CPU's.")
