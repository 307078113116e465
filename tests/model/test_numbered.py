"""Numbers that are really labels."""

import json

import numpy as np
import pandas as pd
import pytest

from ensemble_cli import EnsembleClassifier, EnsembleRegressor
from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.numbered import numbered_labels
from ensemble_cli.model.onnx_graph import to_onnx
from tests.making import onnx_session, rmse


def shops(count, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    numbers, shop = 1000 + rng.permutation(9000)[:count], rng.integers(count, size=rows)
    table = pd.DataFrame({"shop": numbers[shop], "size": rng.normal(size=rows)})
    return table, rng.normal(size=count)[shop] + table["size"] + rng.normal(0, 0.2, rows)


def found(table, target, groups=None):
    inputs, target = table.to_numpy(float), np.asarray(target)
    rows = Dataset(tuple(map(Column, table)), inputs, target, "y")
    return numbered_labels(rows, inputs, [target], groups or Groups(np.arange(len(table))))


@pytest.mark.parametrize(("count", "times"), [(40, 1), (150, 1), (128, 1_000_003)])
def test_each_shop_gets_its_effect_also_in_onnx(program, count, times):
    table, target = shops(count)
    table.shop *= times
    program.fit(table[:1000].assign(y=target))
    new = pd.concat([table[1000:], pd.DataFrame({"shop": [np.nan, 7, 1e9], "size": 0.0})])
    predicted = program.predict(new).table.prediction
    assert rmse(predicted[:500], target[1000:].to_numpy()) < 0.3
    assert np.abs(predicted[500:502]).max() < 0.6  # a blank or a new shop is an average one
    program("export m --onnx m.onnx")
    session = onnx_session("m.onnx")
    exported = session.run(None, {session.get_inputs()[0].name: new.to_numpy(float)})[0]
    np.testing.assert_allclose(exported.ravel(), predicted, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_noise_curves_and_years_with_a_trend_are_no_labels(seed):
    table, target = shops(40, 300, seed)
    rank, noise = table.shop.rank(method="dense"), np.random.default_rng(seed).normal(size=300)
    assert found(table, target) == [0]
    for other in (noise, np.sin(rank / 3), target + rank):
        assert found(table.assign(shop=rank), other) == []
    assert found(table, target, Groups.of(table.shop)) == []  # new rows will be of new shops


def test_networks_that_the_user_sized_read_the_columns_as_they_stand():
    model = EnsembleRegressor("single").fit(*shops(40)).model_
    assert model.predictors[0].ensemble.members[0].shape.inputs == 2


@pytest.mark.parametrize("count", [40, 150])
def test_a_new_shop_gets_a_note_and_an_interval_that_covers_it(program, count):
    table, target = shops(count + 40, 2000)
    new = table.shop.isin(table.shop.unique()[:40])
    assert "numbers in 'shop' act as labels" in program.fit(table[~new].assign(y=target)).said
    odd = pd.DataFrame({"shop": [np.nan, -1, table.shop[~new].min() + 0.5, 1e9], "size": 0.0})
    result = program.predict(pd.concat([table, odd]), "--interval 0.9")
    assert f"'shop' is a category unseen in training in {new.sum() + 3:,} of" in result.said
    bounds = result.table[["lower", "upper"]]
    assert target.between(bounds.lower[:2000], bounds.upper[:2000])[new].mean() > 0.8
    assert (bounds.upper - bounds.lower)[:2000][~new].mean() < 1.5

    program("export m --onnx m.onnx --interval 0.9")
    cells = {"inputs": pd.concat([table, odd]).to_numpy(float)}
    exported = onnx_session("m.onnx").run(["lower", "upper"], cells)
    np.testing.assert_allclose(np.transpose(exported), bounds, rtol=1e-6, atol=1e-6)

    effect = json.loads(program("show m --format json").out)["effects"]["shop"]
    means = (target - table["size"]).groupby(table.shop).mean()[effect["values"]]
    assert np.corrcoef(means, effect["predictions"])[0, 1] > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_a_weak_label_is_found_but_not_a_count_with_a_wild_tail(seed):
    table, target = shops(40, 3000, seed)
    rng = np.random.default_rng(seed)
    assert found(table, target + rng.normal(0, 3, 3000)) == [0]  # a tenth of the variance
    count = np.floor(rng.lognormal(1, 1.2, 600))
    assert found(pd.DataFrame({"count": count}), count * rng.lognormal(0, 0.5, 600)) == []


def test_many_labels_are_found_though_each_has_few_noisy_rows():
    table, target = shops(1000, 6000)
    noise = np.random.default_rng(1).normal(0, 2.2, 6000)
    assert found(table, target + noise) == [0] and found(table, noise) == []


def test_classes_with_several_columns_of_many_labels_agree_with_onnx():
    (table, target), (other, more) = shops(120, 3000), shops(200, 3000, seed=1)
    table["clerk"] = -other.shop
    classes = pd.qcut(target + more - other["size"], 3, labels=False)
    fitted = EnsembleClassifier("linear").fit(table[:2500], classes[:2500])
    assert [len(column.numbers) for column in fitted.model_.columns] == [120, 0, 200]
    assert fitted.score(table[2500:], classes[2500:]) > 0.7
    cells = {"inputs": table.to_numpy(float)}
    (exported,) = onnx_session(to_onnx(fitted.model_)).run(["probabilities"], cells)
    np.testing.assert_allclose(exported, fitted.predict_proba(table), atol=1e-6)
