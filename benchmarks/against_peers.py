"""Against other programs, in a warm process on one core."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import peers
from measuring import ENSEMBLE, Line, fastest, process
from workloads import Problem, friedman_problem, write_friedman

from ensemble_cli import EnsembleRegressor
from ensemble_cli.training.batching import train
from ensemble_cli.training.settings import Adam, Architecture, Backprop, LevenbergMarquardt

NAVONE = Architecture(hidden=(6,), activation="logistic")
UNSEEN_SIZES = ((300, 5), (20_000, 30))


def _backprop_nanoseconds(problem: Problem, epochs: int, networks: int = 60) -> float:
    """For one update of one network, set-up included. Navone's table trains 60 together."""
    requests = problem.requests(NAVONE, Backprop(epochs=epochs), networks)
    return fastest(lambda: train(requests))[0] / (networks * epochs * len(problem.rows)) * 1e9


def fann(folder: Path) -> Iterator[Line]:
    for rows, inputs in ((200, 10), *UNSEEN_SIZES):
        problem, epochs = friedman_problem(rows, inputs, "unit"), 2_000_000 // rows
        theirs = fastest(peers.fann_backprop(problem, 6, epochs))[0] / (epochs * rows) * 1e9
        ours = _backprop_nanoseconds(problem, epochs)
        what, goal = f"backprop against FANN, {rows:,} × {inputs}", 20 if rows == 200 else None
        yield Line(what, f"{ours:.1f} and {theirs:.0f} ns an update", theirs / ours, goal)


def jax(folder: Path) -> Iterator[Line]:
    problem = friedman_problem(200, 10, "unit")
    ours = _backprop_nanoseconds(problem, 10_000, 600)
    for layout, axis in (("vmap", 0), ("networks last", -1)):
        scan = peers.jax_backprop(problem, 6, 100, 600, axis)
        theirs = fastest(scan)[0] / (100 * 200 * 600) * 1e9
        measured = f"{ours:.1f} and {theirs:.0f} ns an update"
        yield Line(f"backprop against JAX ({layout}), 600 networks", measured, theirs / ours, 10)


def _bag_at_equal_error(
    problem: Problem, peer: str, seconds: float, error: float, goal: float | None
) -> Line:
    """Ours trains for the fewest epochs that reach the peer's test error."""
    for epochs in (*range(1, 25), *range(25, 101, 5)):
        requests = problem.requests(Architecture(), LevenbergMarquardt(epochs=epochs), 20)
        if problem.error(train(requests)) <= error:
            break
    ours, own = fastest(lambda: problem.error(train(requests)), 5)
    measured = f"{ours:.3f} s (MSE {own:.3f}, {epochs} epochs) and {seconds:.2f} s ({error:.3f})"
    rows, inputs = problem.rows.inputs.shape
    ratio = seconds / ours if own <= error else np.nan
    return Line(f"bag of 20 against {peer}, {rows:,} × {inputs}", measured, ratio, goal)


def sklearn(folder: Path) -> Iterator[Line]:
    for rows, inputs in ((2016, 5), *UNSEEN_SIZES):
        problem, standard = friedman_problem(rows, inputs, "symmetric", "standard"), rows == 2016
        theirs = fastest(peers.sklearn_bag(problem, 20), 2 if standard else 1)
        yield _bag_at_equal_error(problem, "scikit-learn", *theirs, 20 if standard else None)


def nnet(folder: Path) -> Iterator[Line]:
    problem = friedman_problem(2016, 5, "symmetric", "standard")
    yield _bag_at_equal_error(problem, "R's nnet", *peers.nnet_bag(problem, 20), 20)


def torchensemble(folder: Path) -> Iterator[Line]:
    problem, training = friedman_problem(2016, 5), Adam(epochs=20)
    theirs, error = fastest(peers.torchensemble_voting(problem, 64, 20, training.batch, 20), 2)
    requests = problem.requests(Architecture(**Adam.network), training, 20, bootstrap=False)
    ours, own = fastest(lambda: problem.error(train(requests)))
    measured = f"{ours:.2f} s (MSE {own:.3f}) and {theirs:.2f} s ({error:.3f})"
    yield Line("adam against torchensemble", measured, theirs / ours, 10)


def realmlp(folder: Path) -> Iterator[Line]:
    problem = friedman_problem(1000, 10)
    theirs, error = fastest(peers.realmlp(problem), 2)
    rows = problem.rows
    ours, model = fastest(lambda: EnsembleRegressor().fit(rows.inputs, rows.target), 2)
    own = problem.score(model.predict(problem.test_inputs))
    measured = f"{ours:.2f} s (MSE {own:.3f}) and {theirs:.2f} s ({error:.3f})"
    yield Line("auto's time over RealMLP's, 1,000 × 10", measured, ours / theirs, 1, at_most=True)
    table = write_friedman(folder, 1000, 10)
    whole = process(ENSEMBLE, "fit", table, "--target", "y", "--out", folder / "model").seconds
    yield Line("`fit` on one core, over RealMLP", f"{whole:.1f} s", whole / theirs, 4, at_most=True)


BENCHMARKS = (fann, jax, sklearn, nnet, torchensemble, realmlp)
