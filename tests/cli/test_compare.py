"""What `compare` tells someone who must choose, and splits of their own."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from tests.making import flats, plants

QUICK = "--set methods=[bagging,linear,gradient-boosting] --set members=3"
X = ["year", "area"]


def compared(program, table, options="", status=0, methods=QUICK):
    program.save(table, "t.csv")
    return program(f"compare t.csv --target y {methods} {options}", status)


def summary():
    return pd.read_csv("results/t/summary.csv").set_index("method")


def order(printed):
    return re.findall(r"^([a-z-]+) +[\d.]+%? ", printed.out, re.MULTILINE)


def test_methods_are_sorted_in_the_targets_unit_and_the_command_that_it_gives_runs(program):
    table = flats(150).assign(**{"my note": 1.5, "-w": 1 + np.arange(150) % 2})
    printed = compared(program, table, "--drop 'my note' --weight=-w --missing=-9 --unbounded")
    assert order(printed) == list(summary().sort_values("rmse").index)
    assert f"{summary().rmse['linear']:.3f}"[:4] in printed.out and "diversity" not in printed.out
    assert max(map(len, printed.out.splitlines())) <= 80 and "Use linear." in printed.out
    command = printed.out.partition("  ensemble ")[2].replace("\\\n", "")
    fitted = program(shlex.join(shlex.split(command)))
    assert (
        "linear: 1 network" in fitted.out and "2 inputs" in fitted.err and Path("t.model").exists()
    )
    assert fitted.figure("RMSE") == pytest.approx(summary().rmse["linear"], rel=0.02)
    assert "diversity" in program("table results").out


def test_a_method_that_no_model_file_holds_is_not_the_one_to_fit(program):
    table = flats(400).assign(y=lambda f: 50.0 * (f.area // 10 % 2) + f.year / 1000)
    printed = compared(program, table, methods="--set methods=[linear,gradient-boosting]")
    assert "gradient-boosting has the lowest RMSE" in printed.said
    assert "Use linear, the best that a model file can hold" in printed.said
    program("report results")
    page = Path("results/report.html").read_text()
    assert page.index("gradient-boosting has the lowest RMSE") < page.index("<table")


def test_the_metric_decides_the_order_and_changing_it_trains_nothing(program):
    x = np.random.default_rng(0).uniform(0, 1, 600)
    table = pd.DataFrame({"x": x, "y": np.exp(13 * x)})  # trees miss the top, networks the bottom
    firsts = []
    for metric in ("rmse", "MAPE"):
        printed = compared(program, table, f"--metric {metric}")
        firsts.append(order(printed)[0])
        assert order(printed) == list(summary().sort_values(metric.lower()).index)
    assert firsts == ["bagging", "gradient-boosting"] and "0 to do" in printed.err
    assert summary().p_metric["linear"] < 0.001 and np.isnan(summary().p_metric[firsts[1]])


def test_classes_are_ranked_by_a_figure_of_which_more_is_better(program):
    printed = compared(program, plants(labels=("a", "b"))[0], "--metric auc")
    assert order(printed) == list(summary().sort_values("auc", ascending=False).index)
    assert "has the highest AUC" in printed.said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metric auc", "Choose from: rmse, mae"),
        ("--metric mape", "needs a positive target"),
        ("--metric rmes", "Did you mean 'rmse'"),
        ("--test t.csv", "is the training file"),
        ("--test none.csv", "does not exist"),
        ("--test t.csv --split area", "not both"),
        ("--split one", "has 1 values"),
        ("--split y", "is the target"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_training(program, options, message):
    table = flats().assign(y=lambda f: f.y - 450, one=1)
    assert message in compared(program, table, options, 2).said
    assert not Path("results/t/summary.csv").exists()


def test_a_test_file_is_scored_and_decides_nothing(program):
    train, test = flats(100).assign(town=["a", "b"] * 50), flats(50, 1).assign(town="new")
    program.save(test.iloc[:, ::-1], "test.csv")
    printed = compared(program, train, "--test test.csv --drop town")
    theirs = LinearRegression().fit(train[X], train.y).predict(test[X])
    assert summary().mae["linear"] == pytest.approx(
        metrics.mean_absolute_error(test.y, theirs), 1e-3
    )
    assert "on test.csv" in printed.out and summary().p_metric["gradient-boosting"] < 0.01

    predictions = []
    for spoilt in (test, test.assign(y=test.y[::-1].to_numpy()), pd.concat([test, test * 2])):
        program.save(spoilt, "test.csv")
        assert "unseen in training" in compared(program, train, "--test test.csv").said
        predictions.append(program("table results --predictions").table[:50].iloc[:, -3:])
    for other in predictions[1:]:
        pd.testing.assert_frame_equal(other, predictions[0], rtol=1e-5)
    assert "up to date" in program("run results/t/config.yaml").err


@pytest.mark.parametrize(
    ("names", "tested"),
    [([3, 10, 1], [1, 3, 10]), (["Train", "valid", "TEST"], ["TEST"]), (["train", "a", "b"], "ab")],
)
def test_the_users_own_folds_give_predictions_that_join_back_to_the_file(program, names, tested):
    table = flats(90).assign(part=names * 30)
    table.loc[[4, 17], "y"] = np.nan
    text = "A title\n" + table.to_csv(index=False).replace("\n", "\n\n", 3)
    assert "2 inputs" in compared(program, text, "--split part").err
    found, known = program("table results --predictions").table, table.dropna()
    joined = table.join(found.set_index("position"), how="inner")
    assert (joined.y == joined.actual).all() and len(joined) == known.part.isin([*tested]).sum()
    assert all(f",{row.y}," in text.split("\n")[row.line - 1] for row in joined.itertuples())
    for fold, name in enumerate(tested):
        rest, own = known[known.part != name], joined[joined.part == name]
        theirs = LinearRegression().fit(rest[X], rest.y).predict(own[X])
        np.testing.assert_allclose(own.linear, theirs, rtol=1e-5)
        assert (own.fold == fold).all()


def test_a_split_that_parts_copies_is_named(program):
    table = pd.concat([flats().assign(part="train"), flats()[:20].assign(part="test")])
    assert "parts 20 rows from their copies" in compared(program, table, "--split part").said
