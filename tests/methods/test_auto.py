"""The steps of `auto`, one by one, and the estimate that it gives."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from ensemble_cli import EnsembleClassifier, EnsembleRegressor, InputError, archive
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.methods.auto import candidates, recipe
from ensemble_cli.methods.auto.candidates import CANDIDATES, Lesson
from ensemble_cli.methods.auto.stack import Stack
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.features import scaled_as_target
from ensemble_cli.model.members.network import Network, Shape
from ensemble_cli.model.model import Predictor
from ensemble_cli.model.model_file import load_model
from ensemble_cli.model.onnx_graph import to_onnx
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.seeds import Seed
from ensemble_cli.training import gaussian_process
from ensemble_cli.training.batching import train
from ensemble_cli.training.request import Request
from tests.making import frame_inputs, houses, make_fold, make_rows, onnx_session, plants, rmse


def parts_of(groups):
    rows = replace(make_rows(len(groups.ids)), groups=groups)
    return np.array(recipe._parts(rows, np.random.default_rng(0)))


def stack_of(residuals):
    rows = replace(make_rows(residuals.shape[1]), target=np.zeros(residuals.shape[1]))
    return Stack(residuals[..., None], rows, Seed((0,)))


def test_every_row_is_left_out_once_and_groups_stay_whole():
    ids = np.arange(200) % 40
    parts = parts_of(Groups(ids))
    assert parts.sum(axis=1).tolist() == [40] * 5 and (parts.sum(axis=0) == 1).all()
    assert all(len(set(ids[part])) == 8 for part in parts)


def test_in_time_only_the_latest_fifth_is_left_out():
    (part,) = parts_of(Groups(np.arange(100)[::-1], timed=True))
    assert np.flatnonzero(part).tolist() == list(range(20))


def test_a_long_table_leaves_out_only_enough_parts_unless_its_groups_are_few():
    assert parts_of(Groups(np.arange(10_000))).sum(axis=1).tolist() == [2000, 2000]
    assert parts_of(Groups(np.arange(200_000))).sum(axis=1).tolist() == [20_000]
    assert parts_of(Groups(np.arange(20_000) % 50)).sum(axis=1).tolist() == [4000] * 5


def test_the_stack_is_near_the_constrained_optimum_and_drops_a_useless_kind():
    shared, *own = np.random.default_rng(0).normal(size=(4, 4000))
    residuals = np.array([shared + own[0], shared + 2 * own[1], 3 * shared + 3 * own[2]])
    best = minimize(
        lambda w: np.mean((w @ residuals) ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    weights = stack_of(residuals).weights()
    np.testing.assert_allclose(weights, best.x, atol=0.02)
    assert weights[2] == 0 and weights.sum() == pytest.approx(1)


def test_the_estimate_gives_the_stack_no_credit_for_choosing_among_equals():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(30):
        stack = stack_of(rng.normal(size=(9, 25)))
        on_new_rows = np.sum(stack.weights() ** 2)
        estimates = np.mean(stack.cross_validated(25) ** 2), stack.loss(stack.weights())
        ratios.append(np.divide(estimates, on_new_rows))
    cross_validated, plain = np.mean(ratios, axis=0)
    assert plain < 0.85 and cross_validated > 0.95


def test_a_model_that_remembers_earns_weight_on_copies_but_no_credit_in_the_estimate():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=600) * np.array([[1], [1.1]])
    plain = stack_of(errors)
    copied = replace(plain, as_met=plain.outputs.copy())
    copied.as_met[1, :200] = 0
    assert plain.weights()[1] < 0.1 and copied.weights()[1] > 0.7
    assert np.mean(copied.cross_validated(600) ** 2) > np.mean(plain.cross_validated(600) ** 2)


@pytest.mark.parametrize(
    ("order", "ids", "count"),
    [
        ([*range(50), *range(10)], None, 20),
        ([*range(30)] * 2, None, 0),  # pasted twice
        ([*range(50), *range(10)], np.arange(60) % 5, 0),  # a new patient copies no other's rows
    ],
)
def test_copies_count_only_where_new_rows_will_be_copies_too(order, ids, count):
    rows = make_rows().take(np.array(order))
    rows = rows if ids is None else replace(rows, groups=Groups(ids))
    assert recipe._copied(rows).sum() == count


def constant(value):
    return Network(Shape(1, (), "tanh"), np.float32([0, value]))


def test_growth_takes_the_best_kind_first_and_ends_at_the_stacks_weights():
    families = [[constant(0)], [constant(1), constant(1), constant(1)], [constant(2)], []]
    stack, weights = stack_of(np.diag([3.0, 1, 2, 9])), np.array([0.1, 0.6, 0.3, 0])
    *_, choice = steps = recipe._grown(families, weights, stack, np.ones(4, bool))
    kinds = [[int(m.weights[-1]) for m in step.ensemble.members] for step in steps]
    assert kinds == [[1], [1, 2], [0, 1, 2], [0, 1, 1, 2], [0, 1, 1, 1, 2]]
    np.testing.assert_allclose(choice.ensemble.weights, [0.1, 0.2, 0.2, 0.2, 0.3])
    assert choice.validation == pytest.approx((0.3**2 + 0.6**2 + 0.6**2) / 4)


@pytest.mark.parametrize(("noise", "again"), [(0.01, True), (1, False)])
def test_a_leading_network_is_trained_again_only_where_noise_is_low(monkeypatch, noise, again):
    monkeypatch.setattr(recipe, "CANDIDATES", {"gentle": CANDIDATES["gentle"]})
    rows, asked = make_rows(200), []
    target = rows.inputs[:, 0] + noise * np.random.default_rng(0).normal(size=200)

    def trainer(orders):
        asked.extend(each for each in orders if isinstance(each, Request))
        return train(orders)

    fold = make_fold(replace(rows, target=target.astype(np.float32)))
    (chosen,) = in_lockstep([recipe.Auto().fit(fold)], trainer)
    trained = [(each.counts.sum(), each.spec.training.epochs) for each in asked]
    assert trained == [(160, 30)] * 5 + [(200, 60)] * 5 * again
    assert len(chosen.ensemble.members) == len(trained)


def test_diverged_networks_are_left_out_and_counted(monkeypatch):
    def fit(diverging):
        def trainer(orders):
            lost = [each for each in orders if isinstance(each, Request) and each.held_out.any()]
            trained = zip(orders, train(orders), strict=True)
            return [None if order in lost[:diverging] else each for order, each in trained]

        return in_lockstep([recipe.Auto(effort=0.05).fit(make_fold())], trainer)[0]

    assert (fit(0).diverged, fit(7).diverged) == (0, 7)
    monkeypatch.setattr(recipe, "CANDIDATES", {"linear": CANDIDATES["linear"]})
    with pytest.raises(InputError, match="every model diverged"):
        fit(1)


@pytest.mark.parametrize("name", CANDIDATES)
def test_a_row_that_is_left_out_teaches_a_candidate_nothing(name):
    """Only settings that all parts share may see it: the number of trees, the log's shape."""
    rows = make_rows(90)
    rows = replace(rows, target=np.exp(rows.target / 2))
    seen, moved = np.arange(90)[None] >= 30, rows.target.copy()
    moved[:30] = moved[:30][::-1]
    errors = []
    for target in (rows.target, moved):
        scouted = Lesson.scouted(replace(rows, target=target), seen, Seed((0,)), 0.25)
        (lesson,) = in_lockstep([scouted])
        ((model,),) = in_lockstep([CANDIDATES[name].learn(lesson, name)])
        errors.append(rmse(model.predict(rows.inputs[:30])[:, 0], target[:30]) / target.std())
    assert errors[0] < 0.9 < 0.95 < errors[1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("classify", [False, True])
def test_every_sort_of_member_is_saved_and_exported_and_holds_no_row(
    tmp_path, monkeypatch, classify
):
    monkeypatch.setattr(
        Stack, "weights", lambda self, _=0: np.full(len(self.outputs), 1 / len(self.outputs))
    )
    table, new = (
        plants(n, n)[0] if classify else houses(n, n).eval("y = price**3").drop(columns="price")
        for n in (80, 50)
    )
    x, estimator = table.drop(columns="y"), EnsembleClassifier if classify else EnsembleRegressor
    (fitted := estimator(effort=0.2).fit(x, table.y)).save(tmp_path / "m")
    model, inputs = load_model(tmp_path / "m"), frame_inputs(new, fitted.model_.columns)
    (expected,), (predictor,) = fitted.model_.predict(inputs), model.predictors
    assert len({member.noun for member in predictor.ensemble.members}) == 3
    np.testing.assert_array_equal(model.predict(inputs)[0], expected)
    exported = onnx_session(to_onnx(model)).run(None, {"inputs": inputs})[-1]
    np.testing.assert_allclose(exported.reshape(expected.shape), expected, rtol=1e-6, atol=1e-9)

    encoded = predictor.preprocessing.encode(frame_inputs(x, model.columns))
    for member in predictor.ensemble.members:
        if hasattr(member := getattr(member, "inner", member), "centres"):
            axes = member.stretch[:, None] * np.eye(encoded.shape[1])[member.ramps.source]
            apart = member.centres[:, None] - member.ramps.embed(encoded) @ axes
            assert np.abs(apart).max(axis=2).min() > 1e-6
    stored = archive.load(tmp_path / "m")[1]["float64"]
    assert np.isin(x.iloc[:, 0].dropna(), stored).sum() <= 3  # its range and its median


def test_threads_and_the_estimate_change_no_prediction_and_effort_does():
    rows = make_rows(100)
    one, two, more = (
        EnsembleRegressor(**options).fit(rows.inputs, rows.target).predict(rows.inputs)
        for options in (
            {"effort": 0.1},
            {"effort": 0.1, "n_jobs": 3, "calibrate": True},
            {"effort": 0.2},
        )
    )
    assert (one == two).all() and (one != more).all()


def test_its_own_estimate_keeps_to_groups_and_times():
    x, walk = np.arange(300.0)[:, None], np.random.default_rng(0).normal(size=300).cumsum()
    shuffled, grouped, timed = (
        EnsembleRegressor(effort=0.2, calibrate=True).fit(x, walk, **how).expected_rmse_
        for how in ({}, {"groups": x // 30}, {"times": x})
    )
    assert grouped > 1.5 * shuffled and timed > 1.5 * shuffled


@pytest.mark.parametrize("name", ["fine", "process"])
def test_of_very_many_inputs_a_candidate_reads_those_that_matter(name, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_FOCUSED", 60)
    monkeypatch.setattr(gaussian_process, "MOST_AXES", 5)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 40)).astype(np.float32)
    y = np.abs(x[:, 37]) + x[:, 20]
    rows = replace(make_rows(400), inputs=x[:400], target=y[:400])
    (lesson,) = in_lockstep([Lesson.scouted(rows, np.arange(400)[None] >= 50, Seed((0,)), 0.5)])
    (first,) = in_lockstep([CANDIDATES[name].learn(lesson, name)])
    ((model,),) = in_lockstep([CANDIDATES[name].learn(lesson.again(1, first, 1), name)])
    assert {20, 37} <= set(model.ramps.source) and len(set(model.ramps.source)) < 10
    predicted = model.predict(x[400:].astype(float))[:, 0]
    assert rmse(predicted, y[400:]) < 0.2 * y.std()

    whole = EnsembleRegressor("linear").fit(x, y).model_
    unscaled = scaled_as_target(rows.likelihood, 40)
    alone = Predictor("y", (), unscaled, Ensemble.of([model], rows.likelihood), {})
    whole = replace(whole, predictors=(alone,))
    (exported,) = onnx_session(to_onnx(whole)).run(None, {"inputs": x[400:].astype(float)})
    np.testing.assert_allclose(exported, predicted, atol=1e-5)
