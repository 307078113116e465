"""Steps by conjugate gradients, against JᵀJ written out."""

import subprocess
import sys

import numpy as np
import pytest

from ensemble_cli import EnsembleRegressor
from ensemble_cli.training import conjugate_engine
from ensemble_cli.training.batching import train
from ensemble_cli.training.conjugate_engine import ConjugateEngine
from ensemble_cli.training.levenberg_marquardt import LevenbergMarquardtTrainer
from ensemble_cli.training.settings import LevenbergMarquardt
from tests.making import ROOT, make_classes, make_fold, make_rows


def equations(rows, hidden, window, **settings):
    fold = make_fold(rows, LevenbergMarquardt(**settings), 4, hidden=hidden)
    trainer, live = LevenbergMarquardtTrainer(fold.pool_requests, "cpu"), np.array([0, 2, 3])
    return trainer.engine, *trainer.rows.normal_equations(live, 2 * trainer.flat[live], window)[:2]


@pytest.mark.parametrize("window", [None, slice(64, 352)])
@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("hidden", [[], [10], [7, 3], [1, 6, 2]])
def test_a_step_solves_the_system_as_closely_as_asked(monkeypatch, hidden, classes, window):
    monkeypatch.setattr(LevenbergMarquardt, "few_weights", 0)
    rows = make_classes(2400, classes, weighted=True) if classes else make_rows(2400, 7)
    engine, curvature, slope = equations(rows, hidden, window, iterations=500)
    assert isinstance(engine, ConjugateEngine)
    matrices = equations(rows, hidden, window, precision="double")[1].numpy()
    some = np.array([0, 2])  # as when only these try again
    diagonal = np.random.default_rng(0).uniform(20, 40, slope[some].shape).astype(np.float32)
    for tolerance in (0.1, 1e-3):
        monkeypatch.setattr(conjugate_engine, "TOLERANCE", tolerance)
        steps = engine.solve(curvature[some], diagonal, slope[some])
        left = slope[some] - np.matvec(matrices[some], steps) - diagonal * steps
        shares = np.linalg.norm(left, axis=1) / np.linalg.norm(slope[some], axis=1)
        assert (shares < 1.05 * tolerance).all()


def test_a_wide_network_trains_alike_alone_and_about_as_well_as_with_exact_steps():
    rows, errors = make_rows(700, 40), []
    for iterations in (None, 30):
        settings = LevenbergMarquardt(epochs=12, iterations=iterations)
        requests = make_fold(rows, settings, 4, hidden=[10]).pool_requests
        trained = train(requests)
        residuals = np.array([each.at(-1).predict(rows.inputs)[:, 0] for each in trained])
        errors.append(np.mean((residuals - rows.target)[[r.counts > 0 for r in requests]] ** 2))
    assert errors[0] != errors[1] and max(errors) < 0.05 * rows.target.var()
    np.testing.assert_array_equal(train(requests[2:3])[0].weights, trained[2].weights)


@pytest.mark.parametrize(("inputs", "may_factor"), [(20, True), (45, False)])
def test_a_middling_network_takes_exact_steps_once_its_iterations_fall_short(inputs, may_factor):
    fold = make_fold(make_rows(900, inputs), LevenbergMarquardt(iterations=3), 3, hidden=[10])
    trainer, live = LevenbergMarquardtTrainer(fold.pool_requests, "cpu"), np.arange(3)
    for damping in ([1e5, 1, 1e5], [10, 10, 10]):  # at first, only the second falls short
        curvature, slope, _ = trainer.rows.normal_equations(live, trainer.flat)
        diagonal = np.float32(damping)[:, None] * np.ones_like(slope)
        steps = trainer.engine.solve(curvature, diagonal, slope)
    double = make_fold(fold.rows, LevenbergMarquardt(precision="double"), 3, hidden=[10])
    oracle = LevenbergMarquardtTrainer(double.pool_requests, "cpu")
    matrices = oracle.rows.normal_equations(live, trainer.flat.astype(float))[0].numpy()
    left = slope - np.matvec(matrices, steps) - diagonal * steps
    shares = np.linalg.norm(left, axis=1) / np.linalg.norm(slope, axis=1)
    assert (shares < 1e-3).tolist() == [False, may_factor, False]


def train_wide():
    train(make_fold(make_rows(30, 40), hidden=[10]).pool_requests)


def test_a_second_process_compiles_nothing():
    train_wide()
    code = (
        "from tests.training.test_conjugate import train_wide; train_wide(); "
        "from ensemble_cli.training import conjugate_kernel as c, lane_kernels as k; "
        "print([sum(each.stats.cache_hits.values()) for each in (c.solve, k.outputs, k.moments)])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"[1, 1, 1]"


@pytest.mark.parametrize(
    ("inputs", "settings", "hidden"),
    [(60, {}, (10,)), (460, {}, (64, 64)), (60, {"network.hidden": [100]}, (100,))],
)
def test_a_pool_on_a_wide_table_gets_a_trainer_that_can_take_it(inputs, settings, hidden):
    rows = make_rows(40, inputs)
    model = EnsembleRegressor("bagging", members=2, settings=settings).fit(rows.inputs, rows.target)
    assert model.model_.predictors[0].ensemble.members[0].shape.hidden == hidden
