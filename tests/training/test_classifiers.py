"""The trainers on classes and weighted rows, against autograd and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from ensemble_cli.training import adam, starts
from ensemble_cli.training.batching import train
from ensemble_cli.training.levenberg_marquardt import LevenbergMarquardtTrainer
from ensemble_cli.training.settings import Adam, Backprop, Bayesian, LevenbergMarquardt
from tests.making import make_classes, make_fold, make_rows


def outputs_of(shape, weights, x):
    values = torch.as_tensor(x, dtype=weights.dtype)
    for depth, (matrix, bias) in enumerate(shape.split(weights)):
        values = (values.tanh() if depth else values) @ matrix.T + bias.T
    return values


def losses_of(outputs, target):
    scores = outputs if outputs.shape[1] > 1 else torch.cat([0 * outputs, outputs], 1)
    return torch.nn.functional.cross_entropy(scores, torch.tensor(target).long(), reduction="none")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("hidden", [[], [4], [3, 2]])
@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_gradient_and_the_gauss_newton_curvature_match_autograd(classes, hidden, precision):
    rows = make_classes(30, classes, weighted=True)
    requests = make_fold(
        rows, LevenbergMarquardt(precision=precision), 2, hidden=hidden
    ).pool_requests
    trainer = LevenbergMarquardtTrainer(requests, "cpu")
    curvature, slope, deviance = trainer.rows.normal_equations(np.arange(2), trainer.flat)
    autograd = torch.autograd.functional
    for n, request in enumerate(requests):
        weights = torch.tensor(trainer.flat[n], dtype=torch.float64)
        counts = torch.tensor(request.counts * rows.weights)

        def forward(weights):
            return outputs_of(trainer.shape, weights, rows.inputs).ravel()

        def loss(outputs, counts=counts):
            return counts @ losses_of(outputs.view(30, -1), rows.target)

        jacobian, outputs = autograd.jacobian(forward, weights), forward(weights)
        expected = jacobian.T @ autograd.hessian(loss, outputs) @ jacobian
        np.testing.assert_allclose(curvature[n], expected, atol=1e-4)
        np.testing.assert_allclose(
            slope[n], -autograd.jacobian(loss, outputs) @ jacobian, atol=1e-4
        )
        np.testing.assert_allclose(deviance[n], 2 * loss(outputs), rtol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_without_hidden_units_it_reaches_logistic_regression_also_by_windows(classes):
    rows = make_classes(3000, classes, weighted=True)
    fold = make_fold(rows, LevenbergMarquardt(), 1, "none", bootstrap=False, hidden=[])
    assert LevenbergMarquardtTrainer(fold.pool_requests, "cpu").windows
    ours = rows.likelihood.predictions(train(fold.pool_requests)[0].at(-1).predict(rows.inputs))
    oracle = LogisticRegression(alpha=0, tol=1e-9).fit(rows.inputs, rows.target, rows.weights)
    np.testing.assert_allclose(ours, oracle.predict_proba(rows.inputs), atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_adam_matches_torch_on_weighted_classes(classes):
    rows, settings = make_classes(48, classes, weighted=True), Adam(epochs=2, batch=16)
    (request,) = make_fold(rows, settings, 1, "none").pool_requests
    weights, rng = (
        torch.tensor(starts.small(request), requires_grad=True),
        request.seed.rng("order"),
    )
    optimiser = torch.optim.AdamW([weights], betas=(0.9, 0.99), weight_decay=settings.decay)
    for step, slots in enumerate(np.r_[rng.permutation(48), rng.permutation(48)].reshape(6, 16)):
        drawn = request.patterns()[slots]
        losses = losses_of(
            outputs_of(request.spec.shape, weights, rows.inputs[drawn]), rows.target[drawn]
        )
        optimiser.param_groups[0]["lr"] = settings.rate * adam.rate_share((step + 0.5) / 6)
        optimiser.zero_grad()
        (losses * torch.tensor(rows.weights[drawn])).mean().backward()
        optimiser.step()
    np.testing.assert_allclose(train([request])[0].weights[-1], weights.detach(), atol=2e-5)


@pytest.mark.parametrize(
    "settings",
    [LevenbergMarquardt(), Bayesian(), Adam(), Backprop(epochs=50, rate=0.002)],
    ids=repr,
)
def test_every_trainer_finds_the_weighted_mean(settings):
    target = np.float32(np.arange(200) % 2)
    rows = replace(make_rows(200), target=target, weights=0.2 + 1.6 * target)
    rows = replace(rows, inputs=0 * rows.inputs)
    (network,) = train(make_fold(rows, settings, 1, "none", bootstrap=False).pool_requests)
    assert network.at(-1).predict(rows.inputs[:1])[0, 0] == pytest.approx(0.9, abs=0.02)
