"""Classes, several targets and row weights, through the commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from ensemble_cli import EnsembleClassifier, EnsembleRegressor, InputError
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.model.model_file import load_model
from tests.making import flats, frame_inputs, onnx_session, plants, rmse

SMALL = "--set members=3 --set training.epochs=10"


def exported(program, frame):
    program("export m --onnx m.onnx")
    session = onnx_session("m.onnx")
    outputs = session.run(None, {"inputs": frame_inputs(frame, load_model(Path("m")).columns)})
    return {
        output.name: value for output, value in zip(session.get_outputs(), outputs, strict=True)
    }


@pytest.mark.parametrize(
    ("method", "labels"),
    [
        ("linear", ("ash", "elm", "oak")),
        ("bagging", ("no", "yes")),
        ("boosting", ("ash", "elm", "oak")),
        ("boosting", ("no", "yes")),
        ("single", ("ash", "elm", "oak")),
    ],
)
def test_probabilities_are_calibrated_and_the_same_everywhere(program, method, labels):
    done = program.fit(
        plants(1500, labels=labels)[0], "--set members=6 --set training.epochs=15", method
    )
    new, truth = plants(3000, 1, labels)
    written = program.predict(new, "--interval 0.9").table
    assert list(written) == ["prediction", *(f"p_{each}" for each in labels), "set", *new]
    stated = written.filter(like="p_").to_numpy()
    assert np.abs(stated - truth).mean() < (0.1 if method == "boosting" else 0.05)
    assert done.figure("log loss") == approx(metrics.log_loss(new.y, stated), rel=0.15)
    assert (
        0.86 < np.mean([y in s.split("|") for y, s in zip(new.y, written.set, strict=True)]) < 0.97
    )

    graph, estimator = exported(program, new), EnsembleClassifier.load("m")
    np.testing.assert_allclose(graph["probabilities"], stated, atol=1e-9)
    np.testing.assert_allclose(estimator.predict_proba(new), stated, atol=1e-12)
    assert (
        graph["prediction"].tolist()
        == estimator.predict(new).tolist()
        == written.prediction.tolist()
    )
    sets = ["|".join(estimator.classes_[likely]) for likely in estimator.predict_set(new, 0.9)]
    assert sets == written.set.tolist()
    with pytest.raises(InputError, match="EnsembleClassifier"):
        EnsembleRegressor.load("m")


@pytest.mark.parametrize(
    ("trainer", "validation"),
    [("levenberg-marquardt", 0.2), ("bayesian", "cross-fit"), ("adam", 0.2)],
)
def test_every_method_classifies_and_the_summary_follows_from_the_predictions(
    program, trainer, validation
):
    program.save(plants(240)[0], "t.csv")
    names = ",".join(sorted(METHODS.keys() - {"auto", "negative-correlation"}))
    keys = f"methods=[{names}] protocol.folds=2 protocol.repeats=2 members=3 training={trainer}"
    keys += f" training.epochs=12 validation={validation}"
    shown = program("compare t.csv --target y " + " ".join(f"--set {key}" for key in keys.split()))
    assert "lowest log loss" in shown.out
    assert "parts of the Brier score" in program("table results").out
    summary, terms = (
        pd.read_csv(f"results/t/{name}.csv", index_col="method")
        for name in ("summary", "bias_variance")
    )
    assert (summary.log_loss < 1).all() and (summary.auc > 0.75).all()
    np.testing.assert_allclose(terms.error, summary.brier)
    np.testing.assert_allclose(terms.bias2 + terms.variance, terms.error)
    averaged = terms.drop("boosting")
    np.testing.assert_allclose(averaged.member_error - averaged.diversity, averaged.error)
    stored = np.load("results/t/predictions.npz")
    folds = [2 * stored["repeat"] + stored["fold"] == place for place in range(4)]
    for name, stated in zip(summary.index, stored["predicted"], strict=True):
        if name != "single":
            each = [metrics.log_loss(stored["actual"][rows], stated[rows]) for rows in folds]
            assert summary.log_loss[name] == approx(np.mean(each))


def test_the_report_draws_a_classifiers_figures_and_keeps_labels_as_text(program):
    program.save(plants(90, labels=("<b>", "$x$", "_y"))[0], "t.csv")
    program(f"compare t.csv --target y --set methods=[linear,bagging] {SMALL}")
    program("report results")
    drawn = {path.stem for path in Path("results/t/figures").iterdir()}
    assert drawn == {"confusion", "roc", "calibration", "error-by-size"}
    assert "&lt;b&gt;" in Path("results/t/figures/confusion.svg").read_text()
    assert {"log_loss", "accuracy", "brier"} < set(program("table results --format csv").table)


def test_whole_numbers_are_regressed_with_a_note_and_classified_on_request(program):
    table = plants(labels=(10, 2, 3))[0]
    done = program.fit(table)
    assert "--task classification" in done.said and "RMSE" in done.out
    program.fit(table, "--task classification")
    assert list(program.predict(table, "--bare").table) == ["prediction", "p_2", "p_3", "p_10"]
    assert EnsembleClassifier.load("m").score(table, table.y) > 0.6


def test_spellings_of_one_class_are_one_class(program):
    table = plants(labels=("No", "Yes"))[0]
    table.loc[:30, "y"] = table.y[:31].map({"No": "N", "Yes": "YES"})
    table.loc[31, "y"] = "NA"
    done = program.fit(table)
    assert "Dropped 1 of 200" in done.said
    assert list(program.predict(table, "--bare").table) == ["prediction", "p_No", "p_Yes"]


@pytest.mark.parametrize("labels", [("ash", "elm"), ("ash",)])
@pytest.mark.parametrize("method", ["linear", "bagging"])
def test_a_class_of_one_row_is_kept_and_named(program, labels, method):
    table = plants(60, labels=labels)[0]
    table.loc[7, "y"] = "yew"
    done = program.fit(table, SMALL, method)
    assert "fewer rows than folds" in done.said and "'yew' (1)" in done.said
    assert done.figure("log loss") < 1 and (program.predict(table).table.p_yew > 0).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": "oak"}, "", "one class only"),
        ({"y": [f"tree {n}" for n in range(200)]}, "", "looks like an ID"),
        ({"y": np.linspace(0, 1, 200)}, "--task classification", "looks like an ID"),
        ({}, "--set training=backprop", "backprop cannot classify"),
        ({}, "--task classification --set training=backprop", "backprop cannot classify"),
        ({}, "--set training=adam --method negative-correlation", "squared error"),
        (
            {"w": [1, -2] * 100},
            "--weight w",
            "line 3, column 'w': '-2' (and 99 more) is a negative",
        ),
        ({"w": [1, 1, None, 1] * 50}, "--weight w", "line 4, column 'w': an empty cell"),
        ({"w": 0}, "--weight w", "Every weight is zero"),
        ({}, "--target y", "second --target"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_the_reason(program, change, options, message):
    assert message in program.fit(plants()[0].assign(**change), options, "bagging", status=2).said


def test_a_copy_of_the_class_under_other_labels_is_left_out(program):
    table = plants()[0].assign(code=lambda t: t.y.map({"ash": 7, "elm": 1, "oak": 4}))
    assert "Left out 'code': it is a copy of the target" in program.fit(table).said


def test_several_targets_share_a_file_but_never_serve_as_inputs(program):
    table = flats(120).assign(rent=lambda t: t.y / 10 + np.random.default_rng(1).normal(size=120))
    table["size"] = np.where(table.area > 100, "big", "small")
    table.loc[:9, "y"] = table.loc[10:29, "rent"] = np.nan
    done = program.fit(table, "--target rent --target size")
    assert all(f"trained on {rows} rows" in done.said for rows in (110, 100, 120))
    new = flats(50, seed=1)
    for _ in range(2):  # its own output is known again
        program.predict(new[["year", "area"]], "--interval 0.9 --out p.csv")
    written, graph = pd.read_csv("p.csv"), exported(program, new)
    assert list(written)[:7] == [
        "prediction_y", "lower_y", "upper_y", "prediction_rent", "lower_rent", "upper_rent",
        "prediction_size",
    ]  # fmt: skip
    assert (
        rmse(written.prediction_y, new.y) < 1.3 and rmse(written.prediction_rent, new.y / 10) < 0.5
    )
    assert graph["prediction_rent"] == approx(written.prediction_rent.to_numpy())
    assert graph["probabilities_size"][:, 0] == approx(written.p_big_size.to_numpy())

    program("compare train.csv --target y --target rent --set methods=[linear]")
    assert program("table results --format csv").table.dataset.tolist() == ["train-rent", "train-y"]
    assert "number: year, area category" in program("run results/train-rent/config.yaml").said


def test_a_two_dimensional_y_gives_what_each_target_gives_alone():
    x, y = flats()[["year", "area"]], flats()[["y"]].assign(z=lambda t: -t.y)
    y.loc[:4, "z"] = np.nan
    with pytest.warns(UserWarning, match="Dropped 5 of 60 rows: no 'z'"):
        both = EnsembleRegressor("bagging", members=2, calibrate=True).fit(x, y)
    alone = EnsembleRegressor("bagging", members=2).fit(x[5:], y.z[5:])
    assert both.predict(x)[:, 1] == approx(alone.predict(x))
    assert both.predict_interval(x).shape == (60, 2, 2)
    with pytest.raises(InputError, match="both a target and an input"):
        EnsembleRegressor().fit(x.assign(z=1), y)


def two_minds(count=200):
    """Heavy rows follow +x, and light ones -x."""
    x, heavy = np.random.default_rng(0).normal(size=count), np.arange(count) % 2
    return pd.DataFrame({"x": x, "w": 1 + 98 * heavy, "y": x * (2 * heavy - 1)})


@pytest.mark.parametrize("method", ["linear", "stacking", "boosting"])
def test_weights_reach_training_and_the_estimate(program, method):
    done = program.fit(two_minds(), f"--weight w {SMALL}", method)
    assert program.predict("x\n1\n").table.prediction[0] == approx(0.98, abs=0.1)
    assert done.figure("R²") > 0.9 and "1 inputs" in done.said


def test_weights_reach_the_scores_and_the_cache_key(program):
    for scale in (1, 50):
        program.save(two_minds().eval(f"w = w + {scale}"), "t.csv")
        program("compare t.csv --target y --weight w --set methods=[linear,gradient-boosting]")
        stored, folds = np.load("results/t/predictions.npz"), pd.read_csv("results/t/folds.csv")
        first = stored["fold"] == 0
        actual, predicted = stored["actual"][first], stored["predicted"][0, first]
        assert set(stored["weight"]) == {1 + scale, 99 + scale}
        assert folds.mse[0] == approx(
            np.average((actual - predicted) ** 2, weights=stored["weight"][first])
        )


def test_a_weight_is_a_repeat_for_scaling_blanks_and_least_squares():
    table, weights = flats(), np.random.default_rng(0).integers(4, size=60)
    x, new = table[["year", "area"]].to_numpy(), [[np.nan, 100], [1990, 50]]
    with pytest.warns(UserWarning):
        weighted = EnsembleRegressor("linear").fit(x, table.y, sample_weight=7 * weights)
        repeated = EnsembleRegressor("linear").fit(x.repeat(weights, 0), table.y.repeat(weights))
        assert weighted.predict(new) == approx(repeated.predict(new), rel=1e-5)
    first, second = (each.model_.predictors[0].preprocessing for each in (weighted, repeated))
    assert np.r_[first.shift, first.scale] == approx(np.r_[second.shift, second.scale])
    with pytest.raises(InputError, match="-1 in row 0"):
        EnsembleRegressor().fit(x, table.y, sample_weight=weights * 0 - 1)
