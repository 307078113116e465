"""Boosted trees and the Gaussian process, against slow and obvious twins."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression

from ensemble_cli.seeds import Seed
from ensemble_cli.training import boosted_trees, gaussian_process
from ensemble_cli.training.boosted_trees import Boosted
from ensemble_cli.training.compiling import compiled
from ensemble_cli.training.gaussian_process import fit_process
from ensemble_cli.training.kernel import LEAST_NOISE, WARP, Kernel
from tests.making import ROOT, make_classes, make_rows, rmse


def plain_tree(x, slopes, curvatures, depth, ridge):
    """Each row's Newton step, from trying every question at every depth."""
    leaf = np.zeros(len(x), int)

    def sums(leaf, values):
        return np.array([np.bincount(leaf, each, 2**depth) for each in values])

    for _ in range(depth):
        splits = [2 * leaf + (cells > value) for cells, value in product(x.T, np.unique(x)[:-1])]
        leaf = max(
            splits,
            key=lambda s: np.sum(sums(s, slopes) ** 2 / (sums(s, curvatures).mean(0) + ridge)),
        )
    return (-sums(leaf, slopes) / (sums(leaf, curvatures) + ridge))[:, leaf]


@pytest.mark.parametrize("depth", [2, 4])  # at which some leaves have no row
@pytest.mark.parametrize("classes", [0, 2, 3, 6])
def test_boosting_takes_the_best_questions_and_newtons_steps(monkeypatch, classes, depth):
    monkeypatch.setattr(boosted_trees, "ROW_SHARE", 1)
    rows = make_classes(200, classes or 2, weighted=True)
    rows = rows if classes else replace(make_rows(200), weights=rows.weights)
    # Two inputs of few values, so that every question is tried.
    rows, likelihood = replace(rows, inputs=rows.inputs[:, ::2].round()), rows.likelihood
    (model,), _ = Boosted(depth, 0.5, 4, 9).grow(rows, np.ones((1, 200), bool), Seed((0,)))
    outputs = np.tile(likelihood.constant(rows.target, rows.weights)[:, None], 200)
    for _ in range(4):
        slopes, curvatures = (
            rows.weights * each for each in likelihood.derivatives(outputs, rows.wanted().T)
        )
        outputs += 0.5 * plain_tree(
            rows.inputs, slopes, curvatures, depth, likelihood.typical_curvature
        )
    np.testing.assert_allclose(model.predict(rows.inputs), outputs.T, atol=1e-4)


def test_with_many_classes_a_sketch_finds_questions_about_as_good(monkeypatch):
    rows, losses = make_classes(1500, 20), []
    rows = replace(rows, inputs=np.c_[rows.inputs, make_rows(1500, 9, seed=1).inputs])
    seen, likelihood = np.arange(1500) < 1000, rows.likelihood
    for many in (16, 20):
        monkeypatch.setattr(boosted_trees, "MANY_CLASSES", many)
        (model,), _ = Boosted(4, 0.2, 60, 9).grow(rows, seen[None], Seed((0,)))
        residuals = likelihood.residuals(model.predict(rows.inputs[~seen]), rows.target[~seen])
        losses.append(likelihood.mean_loss(residuals, None))
    assert losses[0] != losses[1] and losses[0] < 1.03 * losses[1] < 0.8 * np.log(20)


def test_boosting_stops_early_on_noise():
    rows = replace(make_rows(200), target=make_rows(200, seed=1).target)
    seen = np.arange(200) % 2 == np.arange(2)[:, None]
    models, _ = Boosted(4, 0.1, 1000, 3).grow(rows, seen, Seed((0,)))
    assert models[0].leaves.shape[1] <= 20


def test_the_slope_of_the_marginal_likelihood_matches_autograd():
    rng, source = np.random.default_rng(0), np.array([0, 1, 2, 0, 0, 2])
    x, y, values = rng.normal(size=(99, 6)), rng.normal(size=(99, 2)), rng.normal(0, 0.5, 15)
    settings, ramps = torch.tensor(values, requires_grad=True), torch.tensor(x)
    (stretch, line, curve), (a, b, c) = settings[:9].exp().view(3, 3), WARP * settings[9:12]
    rough, smooth, noise = settings[12:].exp()
    first, second, third, *bends = ramps.T
    z = stretch * torch.stack(
        [first + a * bends[0] + b * bends[1], second, third + c * bends[2]], 1
    )
    r = ((z[:, None] - z).square().sum(2) + 1e-30).sqrt()
    covariance = (rough + smooth * (1 + r)) * (-r).exp() + (noise + LEAST_NOISE) * torch.eye(99)
    covariance = covariance + ramps * torch.cat([line, curve[[0, 0, 2]]]) @ ramps.T
    normal = torch.distributions.MultivariateNormal(torch.zeros(99).double(), covariance)
    (-normal.log_prob(torch.tensor(y.T)).sum()).backward()
    slope = Kernel(source, values).slope(x, y)
    np.testing.assert_allclose(slope, settings.grad, rtol=1e-5)


def process_of(rows):
    seen, relevance = np.ones(len(rows), bool), np.ones(rows.inputs.shape[1])
    return fit_process(rows, 30, 1000, seen, relevance, np.random.default_rng(0))


def test_the_radial_basis_network_predicts_nearly_as_the_exact_process():
    rows, new = make_rows(200, noise=0.3), make_rows(300, seed=1).inputs
    model = process_of(rows)
    axes = model.stretch[:, None] * np.eye(new.shape[1])[model.ramps.source]

    def kernel(a, b):
        a, b = (model.ramps.embed(each).astype(float) for each in (a, b))
        share = model.smoothness
        radial = share * Matern(3**0.5, nu=1.5)(a @ axes, b @ axes)
        radial += (1 - share) * Matern(1, nu=0.5)(a @ axes, b @ axes)
        return radial / model.ridges[0] + a / model.ridges[1:] @ b.T + 1e4

    x = rows.inputs
    exact = kernel(new, x) @ np.linalg.solve(kernel(x, x) + np.eye(200), rows.target)
    assert np.std(model.predict(new)[:, 0] - exact) < 0.05 * exact.std()


@pytest.mark.parametrize("noise", [0, 0.3])
def test_single_precision_adds_nothing_to_the_error_of_a_process(noise):
    model, new = process_of(make_rows(400, noise=noise)), make_rows(300, noise=0, seed=1)
    single, double = (model.predict(new.inputs.astype(each))[:, 0] for each in (np.float32, float))
    assert single.dtype == np.float32
    assert rmse(single, double) < 0.01 * rmse(double, new.target)


def test_the_process_learns_on_what_scale_an_input_counts(monkeypatch):
    """The target is smooth in the logarithms of inputs that span four powers of ten."""
    logs = np.random.default_rng(0).uniform(-2, 2, (900, 2))
    x, y = (10**logs).astype(np.float32), np.sin(logs.prod(axis=1)).astype(np.float32)
    rows = replace(make_rows(400), inputs=x[:400], target=y[:400])
    bent = process_of(rows)
    monkeypatch.setattr(gaussian_process, "MOST_BENDS", 0)
    errors = [rmse(each.predict(x[400:])[:, 0], y[400:]) for each in (bent, process_of(rows))]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_mode_for_classes_is_penalised_logistic_regression(classes):
    rows = make_classes(200, classes, weighted=True)
    design, prior = rows.inputs.astype(float), gaussian_process.LOG_ODDS_NOISE * np.eye(3)
    ours = rows.likelihood.predictions(design @ gaussian_process._mode(design, prior, rows))
    oracle = LogisticRegression(fit_intercept=False, tol=1e-9).fit(
        design, rows.target, rows.weights
    )
    np.testing.assert_allclose(ours, oracle.predict_proba(design), atol=0.01)


def test_a_kernel_is_compiled_where_no_cache_can_be_written():
    without_a_file = eval("lambda x: x + 1")  # for which Numba finds no place either
    assert compiled()(without_a_file)(1) == 2


def test_trees_are_the_same_whether_the_kernel_is_compiled_or_comes_from_the_cache(tmp_path):
    code = (
        "import numpy as np; from tests.making import Seed, make_classes;"
        "from ensemble_cli.training.boosted_trees import Boosted;"
        "rows, seen = make_classes(500, 2), np.ones((1, 500), bool);"
        "print(Boosted(6, 0.25, 30, 9).grow(rows, seen, Seed((0,)))[1].tolist())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env) for _ in "12"
    )
    assert fresh == cached and list(tmp_path.rglob("*.nbc"))
