"""One bad cell must not spoil the model."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ensemble_cli.datasets.odd_values import find_odd
from tests.making import flats, rmse

NEW = flats(300, seed=1)


@pytest.mark.parametrize(
    ("column", "value", "method"),
    [
        ("area", -999, "auto"),
        ("y", -999, "bagging"),
        ("year", 19870, "linear"),
        ("y", 5e4, "linear"),
    ],
)
def test_a_wild_cell_is_named_and_harmless(program, column, value, method):
    table, figures = flats(150), []
    for wild in (False, True):
        table.loc[7, column] = value if wild else table.loc[7, column]
        done = program.fit(table, method=method)
        figures.append([done.figure("RMSE"), rmse(program.predict(NEW).table.prediction, NEW.y)])
    assert f"'{column}' is {value:g} in line 9" in done.said
    assert figures[1] == approx(figures[0], rel=0.2)


def test_a_blank_label_that_training_never_had_counts_as_each_label_by_its_share(program):
    table = flats(100).assign(view=np.where(np.arange(100) < 10, "sea", "street"))
    program.fit(table.assign(y=table.y + 200 * (table.view == "sea")))
    done = program.predict(table[:1].loc[[0, 0, 0]].assign(view=["sea", "street", None]))
    sea, street, blank = done.table.prediction
    assert blank == approx(0.1 * sea + 0.9 * street) and "a mix of labels" in done.said


def test_a_wild_cell_does_not_reverse_a_comparison(program):
    table = flats(150)
    table.loc[7, "area"] = -999
    program.save(table, "t.csv")
    program("compare t.csv --target y --set methods=[linear,gradient-boosting]")
    linear, boosting = pd.read_csv("results/t/summary.csv").rmse
    assert linear < 1.2 < boosting


def test_a_repeated_code_is_missing_in_every_column_and_in_new_rows(program):
    table = flats()
    table.loc[:5, "area"] = table.loc[10:15, "y"] = -200
    done = program.fit(table)
    assert "'area' is -200 in 6 rows" in done.said and "trained on 54 rows" in done.said
    coded = program.predict("year,area\n1990,-200\n-200,50\n")
    blank = program.predict("year,area\n1990,\n,50\n")
    assert coded.table.prediction.tolist() == blank.table.prediction.tolist()
    assert "'year' is a code for a missing value" in coded.said

    kept = program.fit(table, "--missing none")
    assert "-200" not in kept.said and "trained on 60 rows" in kept.said


def test_declared_marks_are_matched_by_value_or_as_words_and_remembered(program):
    table = flats().astype(object)
    table.loc[:2, "area"] = ["30.00", "3e1", "Unknown"]
    table.loc[3, "y"] = 30
    done = program.fit(table, "--missing=30 --missing unknown")
    assert "area (3 missing)" in done.said and "trained on 59 rows" in done.said
    predicted = program.predict("year,area\n1990,30\n1990,unknown\n1990,\n").table.prediction
    assert predicted.nunique() == 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(0, 2, n),
        lambda rng, n: rng.pareto(1.5, n),
        lambda rng, n: rng.standard_t(3, n),
        lambda rng, n: (rng.random(n) < 0.3) * rng.normal(1000, 30, n),
        lambda rng, n: rng.geometric(0.3, n) - 2.0,
    ],
    ids=["lognormal", "pareto", "student", "heap at zero", "counts from -1"],
)
def test_heavy_tails_and_heaps_are_data(draw):
    rng = np.random.default_rng(0)
    found = [any(find_odd(draw(rng, 500))) for _ in range(200)]
    assert np.mean(found) <= 0.03


def counts():
    x = np.linspace(0, 10, 60)
    return pd.DataFrame({"x": x, "y": np.maximum(0, 3 * x - 12).round()})


def test_a_count_is_never_predicted_or_bounded_below_zero_unless_asked(program):
    assert "at or above 0" in program.fit(counts()).said
    bounded = program.predict("x\n0\n10\n", "--interval 0.9").table
    assert bounded.iloc[0, :2].tolist() == [0, 0] and bounded.lower[1] > 0
    assert "at or above" not in program.fit(counts(), "--unbounded").said
    free = program.predict("x\n0\n10\n", "--interval 0.9").table
    assert free.prediction[0] < -1 and free.prediction[1] == bounded.prediction[1]


def test_a_target_of_zeros_and_ones_stays_between_them(program):
    assert "between 0 and 1" in program.fit(counts().eval("y = (y > 0) * 1")).said
    predicted = program.predict("x\n0\n10\n", "--interval 0.9").table.iloc[:, :3]
    assert (predicted.min(axis=None), predicted.max(axis=None)) == (0, 1)


def shops(count, rows, seed):
    effects, rng = np.random.default_rng(0).normal(0, 10, count), np.random.default_rng(seed)
    shop, x = rng.permutation(rows) % count, rng.normal(size=rows)
    y = effects[shop] + 8 * x + rng.normal(size=rows)
    return pd.DataFrame({"shop": [f"{n + 900:05}" for n in shop], "x": x, "y": y})


@pytest.mark.parametrize(("count", "method"), [(300, "bagging"), (1500, "linear")])
def test_every_one_of_many_labels_is_used(program, count, method):
    done = program.fit(shops(count, 10 * count, 1), "--set members=3", method)
    new = shops(count, 3000, 2)
    assert rmse(program.predict(new).table.prediction, new.y) < 1.15
    assert 1 < done.figure("RMSE") < 1.3
    assert program.predict("shop,x\nnew,0\n").table.prediction[0] == approx(0, abs=2)


def test_labels_without_an_effect_do_no_harm(program):
    table = shops(300, 900, 1).assign(y=lambda t: t.x + np.random.default_rng(5).normal(size=900))
    assert program.fit(table).figure("RMSE") < 1.05
