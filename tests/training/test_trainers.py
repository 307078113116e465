"""Each fast trainer against a slow, obvious twin."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ensemble_cli.model.members.network import ACTIVATIONS
from ensemble_cli.training import adam, batched, batching, small_systems, starts, torch_engine
from ensemble_cli.training.batching import train
from ensemble_cli.training.bayesian import BayesianTrainer, decay_groups
from ensemble_cli.training.levenberg_marquardt import LevenbergMarquardtTrainer
from ensemble_cli.training.request import Team
from ensemble_cli.training.settings import Adam, Backprop, Bayesian, LevenbergMarquardt
from tests.making import make_classes, make_fold, make_rows

TORCH = {
    "tanh": torch.tanh, "logistic": torch.sigmoid, "relu": torch.relu,
    "silu": torch.nn.functional.silu, "elu": torch.nn.functional.elu,
}  # fmt: skip


def forward(shape, weights, x):
    values, start = torch.as_tensor(x, dtype=weights.dtype), 0
    for depth, (inputs, units) in enumerate(shape.layers):
        values = TORCH[shape.activation](values) if depth else values
        matrix = weights[start : start + units * inputs].view(units, inputs)
        start += units * inputs + units
        values = values @ matrix.T + weights[start - units : start]
    return values[:, 0]


def jacobian_and_residuals(request, weights):
    """On the bootstrap written out in full, by autograd."""
    drawn, shape = np.repeat(np.arange(len(request.counts)), request.counts), request.spec.shape
    x, y = request.spec.rows.inputs[drawn], request.spec.rows.target[drawn]
    weights = torch.tensor(weights, dtype=torch.float64)
    jacobian = torch.autograd.functional.jacobian(lambda w: forward(shape, w, x), weights)
    return jacobian.numpy(), y - forward(shape, weights, x).numpy()


def unequal_folds(settings, **network):
    return [
        request
        for count in (45, 31)
        for request in make_fold(
            make_rows(count, seed=count), settings, 2, seed=count, **network
        ).pool_requests
    ]


@pytest.mark.parametrize(
    ("activation", "precision"), [*((name, "single") for name in ACTIVATIONS), ("tanh", "double")]
)
@pytest.mark.parametrize("hidden", [[], [4], [3, 2]])
def test_normal_equations_and_predictions_match_autograd(activation, precision, hidden):
    """Single tanh networks run in the lanes, and the others in torch."""
    settings = LevenbergMarquardt(curvature_rows=None, precision=precision)
    requests = unequal_folds(settings, hidden=hidden, activation=activation)
    trainer = LevenbergMarquardtTrainer(requests, "cpu")
    curvature, slope, error = trainer.rows.normal_equations(np.arange(4), trainer.flat)
    for n, request in enumerate(requests):
        weights, x = trainer.flat[n], request.spec.rows.inputs
        jacobian, residuals = jacobian_and_residuals(request, weights)
        np.testing.assert_allclose(curvature[n], jacobian.T @ jacobian, atol=1e-4)
        np.testing.assert_allclose(slope[n], jacobian.T @ residuals, atol=1e-4)
        np.testing.assert_allclose(error[n], residuals @ residuals, rtol=1e-5)
        predicted = request.spec.network(weights).predict(x)[:, 0]
        expected = forward(trainer.shape, torch.tensor(weights), x)
        np.testing.assert_allclose(predicted, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_the_lanes_agree_with_torch_on_any_shape_window_and_subset(seed):
    rng = np.random.default_rng(seed)
    count, inputs, classes = rng.integers(1100, 2600), rng.integers(3, 9), (0, 2, 5)[seed % 3]
    rows = make_classes(count, classes, weighted=True) if classes else make_rows(count, inputs)
    hidden, live = rng.integers(1, 8, rng.integers(1, 4)).tolist(), np.array([0, 2])
    results = []
    for precision in ("single", "double"):
        fold = make_fold(rows, LevenbergMarquardt(precision=precision), 3, hidden=hidden)
        trainer = LevenbergMarquardtTrainer(fold.pool_requests, "cpu")
        results.append(trainer.rows.normal_equations(live, 3 * trainer.flat[live], slice(64, 352)))
    for in_lanes, in_torch in zip(*results, strict=True):
        np.testing.assert_allclose(in_lanes, in_torch, atol=1e-4 * np.abs(in_lanes).max())


@pytest.mark.parametrize("size", [1, 5, 16, 17, 71])
def test_small_systems_match_lapack_and_give_nan_without_a_factor(size):
    rng = np.random.default_rng(size)
    half, diagonals, sides = rng.normal(size=(3, size, size)), *rng.uniform(1, 2, (2, 3, size))
    matrices = np.float32(half @ half.transpose(0, 2, 1))
    matrices[2, -1, -1] = -3
    inverses = np.linalg.inv(matrices + diagonals[:, None] * np.eye(size))
    steps = small_systems.solve(matrices, diagonals, sides)
    variances = small_systems.variances(matrices, diagonals)
    np.testing.assert_allclose(steps[:2], np.einsum("nij,nj->ni", inverses, sides)[:2])
    np.testing.assert_allclose(variances[:2], np.einsum("nii->ni", inverses)[:2])
    assert np.isnan(steps[2]).all()
    assert np.isnan(variances[2]).all()


def test_levenberg_marquardt_follows_the_textbook_loop():
    settings = LevenbergMarquardt(
        epochs=6,
        start="nguyen-widrow",
        damping=0.001,
        decrease=0.1,
        increase=10,
        precision="double",
        tolerance=0,
    )
    requests, retries = unequal_folds(settings, hidden=[3]), 0
    for request, trained in zip(requests, train(requests), strict=True):
        weights, damping = starts.nguyen_widrow(request), 0.001
        for epoch in range(6):
            jacobian, residuals = jacobian_and_residuals(request, weights)
            while True:
                matrix = jacobian.T @ jacobian + damping * np.eye(len(weights))
                trial = weights + np.linalg.solve(matrix, jacobian.T @ residuals)
                after = jacobian_and_residuals(request, trial)[1]
                if after @ after < residuals @ residuals:
                    break
                damping, retries = damping * 10, retries + 1
            weights, damping = trial, damping / 10
            np.testing.assert_allclose(trained.weights[epoch], weights, atol=2e-3)
    assert retries


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_window_of_rows_keeps_the_gradient_exact_and_reaches_least_squares(
    precision, monkeypatch
):
    monkeypatch.setitem(torch_engine.CHUNK_CELLS, "cpu", 1)
    settings = LevenbergMarquardt(precision=precision, tolerance=0, patience=None)
    (request,) = make_fold(make_rows(5000), settings, 1, hidden=[]).pool_requests
    assert LevenbergMarquardtTrainer([request], "cpu").windows == 4
    root, rows = np.sqrt(request.counts), request.spec.rows
    exact = np.linalg.lstsq(np.c_[rows.inputs, np.ones(5000)] * root[:, None], rows.target * root)[
        0
    ]
    np.testing.assert_allclose(train([request])[0].weights[-1], exact, atol=2e-3)


def test_nguyen_widrow_spreads_units_over_the_inputs_range():
    rows = make_rows()
    rows = replace(rows, inputs=rows.inputs * np.float32([1, 100, 0.01]) + 50)
    request = make_fold(rows, hidden=[5], bootstrap=False, validation="none").pool_requests[0]
    (matrix, bias), _ = request.spec.shape.split(starts.nguyen_widrow(request))
    low, high = rows.inputs.min(axis=0).astype(float), rows.inputs.max(axis=0).astype(float)
    magnitude = 1.4 * 5 ** (1 / 3)
    np.testing.assert_allclose(np.linalg.norm(matrix * (high - low) / 2, axis=1), magnitude)
    at_middle = matrix @ (high + low) / 2 + bias[:, 0]
    np.testing.assert_allclose(abs(at_middle), magnitude * abs(np.linspace(-1, 1, 5)), atol=1e-6)


def plain_backprop(request, orders, rate, momentum):
    shape, rows, patterns = request.spec.shape, request.spec.rows, request.patterns()
    weights = torch.tensor(starts.uniform(request), requires_grad=True)
    optimiser = torch.optim.SGD([weights], lr=rate, momentum=momentum)
    for slot in np.concatenate(orders):
        if slot < len(patterns):
            row = patterns[slot : slot + 1]
            optimiser.zero_grad()
            (
                (forward(shape, weights, rows.inputs[row]) - float(rows.target[row[0]])) ** 2 / 2
            ).backward()
            optimiser.step()
    return weights.detach().numpy()


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_backprop_matches_autograd_pattern_by_pattern(activation):
    requests = unequal_folds(
        Backprop(epochs=3, checkpoints=3, rate=0.05, momentum=0.4), activation=activation
    )
    rng, slots = requests[0].seed.rng("order"), max(r.counts.sum() for r in requests)
    orders = [rng.permutation(slots) for _ in range(3)]
    for request, trained in zip(requests, train(requests), strict=True):
        np.testing.assert_allclose(
            trained.weights[-1], plain_backprop(request, orders, 0.05, 0.4), atol=1e-4
        )


def test_backprop_networks_do_not_depend_on_their_lane():
    requests = make_fold(training=Backprop(epochs=4), members=70).pool_requests
    together, apart = train(requests), train([requests[0], requests[69], requests[33]])
    np.testing.assert_array_equal(together[69].weights, apart[1].weights)
    np.testing.assert_array_equal(together[33].weights, apart[2].weights)


@pytest.mark.parametrize("lane_units", [adam.KERNEL_UNITS, 0], ids=["lanes", "tensors"])
@pytest.mark.parametrize("penalty", [None, 0.7])
def test_adam_matches_torch_with_and_without_negative_correlation(penalty, lane_units, monkeypatch):
    monkeypatch.setattr(adam, "KERNEL_UNITS", lane_units)
    settings = Adam(epochs=3, batch=16, decay=0.1)
    requests = make_fold(
        make_rows(48), settings, 3, "none", hidden=[5, 4], activation="silu"
    ).pool_requests
    if penalty:
        requests = [replace(requests[0], team=Team(3, penalty)) for _ in range(3)]
    shape, rows, rng = requests[0].spec.shape, requests[0].spec.rows, requests[0].seed.rng("order")
    weights = [
        torch.tensor(starts.small(r, n if penalty else 0), requires_grad=True)
        for n, r in enumerate(requests)
    ]
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.99), weight_decay=0.1)
    for step, slots in enumerate(
        np.concatenate([rng.permutation(48) for _ in range(3)]).reshape(9, 16)
    ):
        drawn = [request.patterns()[slots] for request in requests]
        outputs = torch.stack(
            [forward(shape, w, rows.inputs[d]) for w, d in zip(weights, drawn, strict=True)]
        )
        loss = (outputs - torch.tensor(rows.target[np.array(drawn)])) ** 2 / 2
        loss = loss - (penalty or 0) * (outputs - outputs.mean(0).detach()) ** 2 / 2
        optimiser.param_groups[0]["lr"] = settings.rate * adam.rate_share((step + 0.5) / 9)
        optimiser.zero_grad()
        loss.mean(1).sum().backward()
        optimiser.step()
    for own, trained in zip(weights, train(requests), strict=True):
        np.testing.assert_allclose(trained.weights[-1], own.detach(), atol=2e-5)


def test_the_gradient_passes_through_dropout_masks():
    shape = make_fold(hidden=[4, 3]).specs[0].shape
    generator = torch.Generator().manual_seed(0)
    weights, x = (
        torch.randn(2, shape.size, generator=generator),
        torch.randn(2, 3, 7, generator=generator),
    )
    masks = [2.0 * (torch.rand(2, units, 7, generator=generator) < 0.5) for units in shape.hidden]
    gradient = batched.Pass(shape, shape.split(weights), x, masks).gradient(torch.ones(2, 1, 7))
    *hidden, (last, offset) = shape.split(weights.requires_grad_())
    for (matrix, bias), mask in zip(hidden, masks, strict=True):
        x = torch.tanh(matrix @ x + bias) * mask
    (last @ x + offset).sum().backward()
    np.testing.assert_allclose(torch.cat(gradient, 1), weights.grad, atol=1e-5)


def test_a_bayesian_linear_model_matches_scikit_learns_relevance_determination():
    from sklearn.linear_model import ARDRegression

    rows = make_rows(80, 6)
    noise = np.random.default_rng(1).normal(0, 0.5, 80)
    rows = replace(rows, target=np.float32(rows.inputs @ [1, -0.5, 0.2, 0, 0, 0] + noise))
    fold = make_fold(rows, Bayesian(epochs=150), 1, "none", bootstrap=False, hidden=[])
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 1e-14)
    oracle = ARDRegression(fit_intercept=False, tol=1e-9, threshold_lambda=1e9, **flat).fit(
        np.c_[rows.inputs, np.ones(80)], rows.target
    )
    np.testing.assert_allclose(train(fold.pool_requests)[0].weights[-1], oracle.coef_, atol=1e-3)


def test_the_evidence_switches_off_an_irrelevant_input():
    requests = make_fold(
        make_rows(200), Bayesian(), 1, "none", bootstrap=False, hidden=[6]
    ).pool_requests
    trainer = BayesianTrainer(requests, "cpu")
    trainer.advance(60, np.ones(1, bool))
    first, idle, last = (trainer.decays[0, decay_groups(trainer.shape) == i][0] for i in range(3))
    assert idle > 100 * max(first, last)


def test_patience_stops_at_the_sixth_epoch_without_a_new_best_and_keeps_the_last_weights():
    def paths(patience):
        settings = LevenbergMarquardt(patience=patience, tolerance=0)
        fold = make_fold(make_rows(noise=1), settings, 4, hidden=[8])
        return fold, train(fold.pool_requests)

    (fold, free), (_, patient) = paths(None), paths(6)
    for whole, stopped in zip(free, patient, strict=True):
        errors = (
            (whole.predict(fold.rows.inputs)[..., 0] - fold.rows.target)[:, fold.set_aside] ** 2
        ).sum(axis=1)
        last = next(epoch for epoch in range(40) if epoch - errors[: epoch + 1].argmin() == 6)
        np.testing.assert_allclose(
            stopped.weights[: last + 1], whole.weights[: last + 1], atol=1e-4
        )
        assert (stopped.weights[last:] == stopped.weights[last]).all()
        assert (whole.weights[-1] != whole.weights[last]).any()


def test_training_ends_when_four_steps_gain_less_than_the_tolerance_on_average():
    def paths(tolerance):
        settings = LevenbergMarquardt(patience=None, tolerance=tolerance)
        requests = make_fold(make_rows(200, noise=0.3), settings, 3, hidden=[4]).pool_requests
        return requests, train(requests)

    (requests, free), (_, stalled) = paths(0), paths(0.01)
    for request, whole, stopped in zip(requests, free, stalled, strict=True):
        rows = request.spec.rows
        errors = (whole.predict(rows.inputs)[..., 0] - rows.target) ** 2 @ request.counts
        gains = 1 - errors[1:] / errors[:-1]
        last = next(epoch for epoch in range(4, 39) if gains[epoch - 4 : epoch].mean() < 0.01)
        np.testing.assert_array_equal(stopped.weights[: last + 1], whole.weights[: last + 1])
        assert (stopped.weights[last:] == stopped.weights[last]).all()
        assert (whole.weights[-1] != whole.weights[last]).any()


def test_a_batch_too_large_for_the_card_is_split_between_teams(monkeypatch):
    request = replace(make_fold(training=Adam()).pool_requests[0], team=Team(3, 0.5))
    room = 2 * 7 * adam.AdamTrainer.footprint(request)
    monkeypatch.setattr(adam.AdamTrainer, "free_bytes", staticmethod(lambda: room))
    assert [len(batch) for batch in batching.batches([request] * 15, "cuda")] == [6, 6, 3]
