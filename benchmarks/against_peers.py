"""Against other programs, in a warm process on one core."""

from collections.abc import Iterator
from pathlib import Path

import peers
from measuring import ENSEMBLE, Line, fastest, process
from workloads import Problem, friedman_problem, write_friedman

from ensemble_cli import EnsembleRegressor
from ensemble_cli.training.batching import train
from ensemble_cli.training.settings import Adam, Architecture, Backprop

NAVONE = Architecture(hidden=(6,), activation="logistic")
UNSEEN_SIZES = ((300, 5), (20_000, 30))


def _backprop_nanoseconds(problem: Problem, epochs: int, networks: int) -> float:
    """For one update of one network, set-up included. Navone's table trains 60 together."""
    requests = problem.requests(NAVONE, Backprop(epochs=epochs), networks)
    return fastest(lambda: train(requests))[0] / (networks * epochs * len(problem.rows)) * 1e9


def fann(folder: Path) -> Iterator[Line]:
    """FANN trains one network at a time, so its time for an update is the same for any number."""
    for rows, inputs in ((200, 10), *UNSEEN_SIZES):
        problem, epochs = friedman_problem(rows, inputs, "unit"), 1_000_000 // rows
        theirs = fastest(peers.fann_backprop(problem, 6, epochs))[0] / (epochs * rows) * 1e9
        for networks in (60, 1):
            ours = _backprop_nanoseconds(problem, epochs, networks)
            what = f"backprop against FANN, {rows:,} × {inputs}, {networks} networks"
            yield Line(what, f"{ours:.1f} and {theirs:.0f} ns an update", theirs / ours)


def jax(folder: Path) -> Iterator[Line]:
    problem = friedman_problem(200, 10, "unit")
    ours = _backprop_nanoseconds(problem, 2000, 600)
    theirs = fastest(peers.jax_backprop(problem, 6, 200, 600))[0] / (200 * 200 * 600) * 1e9
    measured = f"{ours:.1f} and {theirs:.0f} ns an update"
    yield Line("backprop against JAX, 600 networks", measured, theirs / ours, 10)


def torchensemble(folder: Path) -> Iterator[Line]:
    problem, training = friedman_problem(2016, 5), Adam(epochs=20)
    theirs, error = fastest(peers.torchensemble_voting(problem, 64, 20, training.batch, 20), 2)
    requests = problem.requests(Architecture(**Adam.network), training, 20, bootstrap=False)
    ours, own = fastest(lambda: problem.error(train(requests)))
    measured = f"{ours:.2f} s (MSE {own:.3f}) and {theirs:.2f} s ({error:.3f})"
    yield Line("adam against torchensemble, 20 networks", measured, theirs / ours, 10)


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


BENCHMARKS = (fann, jax, torchensemble, realmlp)
