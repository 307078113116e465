"""`auto` with one member: a network that the ensemble teaches."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss

from ensemble_cli import EnsembleClassifier, EnsembleRegressor
from ensemble_cli.methods.auto import distilling, recipe
from ensemble_cli.methods.auto.recipe import Auto
from ensemble_cli.model.members.network import Network, Shape
from ensemble_cli.model.model_file import load_model
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.training.ramps import allotted, clipped, join
from tests.making import frame_inputs, make_fold, make_rows, onnx_session, plants, rmse


def friedman(count, seed):
    x, y = make_friedman1(count, 6, noise=1, random_state=seed)
    kind = np.array(["a", "b", "c"])[(3 * x[:, 5]).astype(int)]
    return pd.DataFrame(x[:, :5]).add_prefix("x").assign(kind=kind, y=y + 3 * (kind == "b"))


def test_one_network_is_near_the_ensemble_and_says_truly_how_sure_it_is(program):
    table, new = friedman(500, 0), friedman(4000, 1)
    printed = program.fit(table, "--max-members 1 --effort 0.2", "auto")
    assert "auto: 1 network" in printed.out and "The cap of 1 member costs" in printed.out
    written = program.predict(new, "--interval 0.9").table
    x, error = new.drop(columns="y"), rmse(written.prediction, new.y)
    whole = EnsembleRegressor(effort=0.2).fit(table.drop(columns="y"), table.y)
    assert error < 1.05 * rmse(whole.predict(x), new.y)
    assert printed.figure("RMSE") == approx(error, rel=0.12)
    assert 0.87 < new.y.between(written.lower, written.upper).mean() < 0.96

    program("export m --onnx m.onnx")
    cells = {"inputs": frame_inputs(new, load_model(Path("m")).columns)}
    exported = onnx_session("m.onnx").run(None, cells)[0]
    np.testing.assert_allclose(exported.ravel(), written.prediction, atol=1e-9)


@pytest.mark.parametrize("labels", [("no", "yes"), ("ash", "elm", "oak")])
def test_a_student_learns_the_ensembles_probabilities(labels):
    (table, _), (new, truth) = plants(500, 0, labels), plants(3000, 1, labels)
    model = EnsembleClassifier(effort=0.1, max_members=1, calibrate=True)
    stated = model.fit(table.drop(columns="y"), table.y).predict_proba(new)
    assert model.n_members_ == 1 and np.abs(stated - truth).mean() < 0.05
    assert model.expected_log_loss_ == approx(log_loss(new.y, stated), rel=0.15)


def test_the_estimates_students_and_their_teachers_never_see_the_rows_that_they_predict(
    monkeypatch,
):
    """So on noise they can do no better than the mean, however well the last one remembers."""
    rows, lessons = make_rows(80, 4), []
    rows = replace(rows, target=np.random.default_rng(0).normal(size=80).astype(np.float32))
    taught = distilling._taught

    def watched(seen, teacher, *rest):
        lessons.append((seen, teacher))
        return taught(seen, teacher, *rest)

    def family(name, models, *rest):
        families.append(made(name, models, *rest))
        return families[-1]

    families, made = [], recipe._family
    monkeypatch.setattr(distilling, "_taught", watched)
    monkeypatch.setattr(recipe, "_family", family)
    (whole,) = in_lockstep([Auto(effort=0.05).fit(replace(make_fold(rows), max_members=1))])
    student = whole.capped(1)
    assert len(lessons) == 6 and len(lessons[-1][0]) == 80
    for number, ((seen, teacher), (_, part)) in enumerate(zip(lessons, student.stand_ins)):  # noqa: B905
        np.testing.assert_array_equal(seen.inputs, rows.inputs[~part])
        assert set(teacher.members) <= {each.models[number] for each in families}
    assert rmse(student.estimate.predictions[:, 0], rows.target) > 0.97 * rows.target.std()


def test_an_ensemble_of_one_member_is_left_as_it_is():
    x = np.random.default_rng(0).normal(size=(60, 2))
    model = EnsembleRegressor(effort=0.05, max_members=1).fit(x, x @ [3, 1])
    np.testing.assert_allclose(model.predict(1.5 * x), 1.5 * x @ [3, 1], atol=0.01)


@pytest.mark.parametrize("given", ["times", "groups", "sample_weight"])
def test_a_student_is_taught_in_time_in_groups_and_with_weights(given):
    table, new = friedman(200, 0), friedman(1000, 1)
    model = EnsembleRegressor(effort=0.05, max_members=1, calibrate=True)
    model.fit(table.drop(columns="y"), table.y, **{given: 1 + np.arange(200) // 4})
    assert model.n_members_ == 1 and rmse(model.predict(new), new.y) < 0.6 * new.y.std()
    assert model.expected_rmse_ == approx(rmse(model.predict(new), new.y), rel=0.35)


def test_made_up_rows_keep_to_the_range_and_to_one_label():
    rng = np.random.default_rng(0)
    labels = np.eye(4)[rng.integers(4, size=50)]
    inputs = np.float32(np.c_[rng.normal(size=(50, 2)), labels])
    draws = rng.integers(50, size=(3, 4000))
    rows = distilling.made_up(inputs, *draws, np.array([0, 1, 2, 2, 2, 2]), rng)
    assert np.isin(rows[:, 2:], (0, 1)).all() and (rows[:, 2:].sum(axis=1) == 1).all()
    assert (rows >= inputs.min(axis=0) - 1e-6).all() and (rows <= inputs.max(axis=0) + 1e-6).all()
    assert 0.2 < (rows == inputs[draws[0]]).all(axis=1).mean() < 0.32


def test_ramps_go_to_the_inputs_that_matter_and_tile_their_range():
    inputs = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    inputs[:, 3] = inputs[:, 3] > 0
    ramps = allotted(inputs, np.array([3, 1, 0.001, 100]), 12)
    assert np.bincount(ramps.source, minlength=4).tolist() == [9, 3, 0, 0]
    for column in (0, 1):
        own = ramps.source == column
        low, high = (ramps.centre[own] + sign / ramps.slope[own] for sign in (-1, 1))
        ends = inputs[:, column].min(), inputs[:, column].max()
        np.testing.assert_allclose(np.r_[low, ends[1]], np.r_[ends[0], high], atol=1e-5)


@pytest.mark.parametrize("hidden", [(), (7,), (5, 4, 3)])
def test_a_folded_network_predicts_as_its_layers_do(hidden):
    rng = np.random.default_rng(0)
    inputs = 3 * rng.standard_t(2, size=(3000, 4))
    ramps = join(clipped(inputs[:200]), allotted(inputs[:200], np.ones(4), 30))
    shape = Shape(len(ramps.source), hidden, "relu", 2)
    weights = rng.normal(size=shape.size).astype(np.float32)
    values = ramps.embed(inputs)
    for depth, (matrix, bias) in enumerate(shape.split(weights)):
        values = (values.clip(0) if depth else values) @ matrix.T + bias.T
    np.testing.assert_allclose(Network(shape, weights, ramps).predict(inputs), values, atol=1e-11)
