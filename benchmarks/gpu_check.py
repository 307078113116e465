"""Compare every trainer on a GPU with one CPU core, for errors and time: `make gpu-check`."""

import argparse
import sys
from time import perf_counter

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from workloads import friedman_problem

from ensemble_cli import run_experiment
from ensemble_cli.training.batching import train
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
    cases = {
        "levenberg-marquardt": {"training": {"patience": 6, "precision": "double"}},
        "backprop": {"training": {"trainer": "backprop", "epochs": 500}},
        "bayesian": {"training": {"trainer": "bayesian", "epochs": 30}, "members": 5},
        "adam": {
            "training": {"trainer": "adam", "epochs": 30, "dropout": 0.1},
            "methods": [*six, "negative-correlation"],
            "members": 5,
        },
        "auto": {"methods": ["auto"]},
    }
    print(f"\n{'whole run':20} {'CPU s':>7} {'GPU s':>7}  largest gap between mean errors")
    agree = True
    for name, case in cases.items():
        seconds, errors = [], []
        for device in ("cpu", "cuda"):
            start = perf_counter()
            errors.append(run_experiment(base | case, jobs=1, device=device).summary)
            seconds.append(perf_counter() - start)
        cpu, gpu = errors
        gap = ((cpu.mse - gpu.mse).abs() / (cpu.mse_sd / np.sqrt(10))).max()
        agree &= bool(gap <= SPREADS)
        print(
            f"{name:20} {seconds[0]:7.1f} {seconds[1]:7.1f}  {gap:.2f} standard errors", flush=True
        )
    return agree


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=4096)
    parser.add_argument("--on-cpu", type=int, default=128)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA GPU here.")
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {arguments.networks} networks"
    )
    with threadpool_limits(1):
        passed = [check_pools(arguments.networks, arguments.on_cpu), check_runs()]
    sys.exit(0 if all(passed) else "The GPU's errors differ from the CPU's.")
