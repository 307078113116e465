import base64
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_friedman1
from sklearn.inspection import partial_dependence

from ensemble_cli import EnsembleRegressor, archive
from tests.making import ROOT, flats, houses, plants

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def shown(program, model="m"):
    return json.loads(program(f"show {model} --format json").out)


def evaluated(program, table, options="--format json", status=0):
    program.save(table, "test.csv")
    printed = program(f"evaluate m test.csv {options}", status)
    return json.loads(printed.out) if "json" in options and not status else printed


def test_on_friedman_1_the_real_inputs_rank_first_and_their_effects_are_the_formulas(program):
    x, y = make_friedman1(800, 10, noise=1, random_state=0)
    printed = program.fit(pd.DataFrame(x).add_prefix("x").assign(y=y), "--effort 0.5", "auto")
    assert re.search(r"Most important inputs .*: x3 \+\d", printed.said)
    about = shown(program)
    assert sorted(list(about["importance"])[:5]) == ["x0", "x1", "x2", "x3", "x4"]
    assert max(list(about["importance"].values())[5:]) < 0.05

    def wave(v):
        return 10 * (1 - np.cos(np.pi * v)) / (np.pi * v)  # the mean over the other input

    formulas = [wave, wave, lambda v: 20 * (v - 0.5) ** 2, lambda v: 10 * v, lambda v: 5 * v]
    for index, formula in enumerate(formulas):
        effect = about["effects"][f"x{index}"]
        apart = effect["predictions"] - formula(np.array(effect["values"]))
        assert len(apart) == 12 and apart.std() < 0.3


def test_importance_is_for_the_users_columns_and_is_what_shuffling_costs(program):
    table = houses(1500).dropna().rename(columns={"price": "y"})
    program.fit(table)
    about, towns = shown(program), table.town.map({"Ely": 0, "NA": 60, "York": 150})
    assert list(about["importance"]) == ["area", "town", "garden", "sold"]
    for name, term in (("area", 2 * table.area), ("town", towns)):
        assert about["importance"][name] == pytest.approx(
            np.sqrt(64 + 2 * term.var()) - 8, rel=0.05
        )
    town = about["effects"]["town"]
    assert town["values"] == ["Ely", "NA", "York"]
    np.testing.assert_allclose(np.diff(town["predictions"]), [60, 90], atol=2)
    assert re.fullmatch(r"2020-\d\d-\d\d", about["effects"]["sold"]["values"][0])


def test_what_was_only_memorised_has_no_importance():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"real": rng.normal(size=900), "idle": rng.normal(size=900)})
    x["code"] = pd.Categorical(rng.integers(300, size=900))
    model = EnsembleRegressor(effort=0.2).fit(x, x.real + rng.normal(size=900))
    assert model.feature_importances_[
        0
    ] > 0.95 and model.feature_importances_.sum() == pytest.approx(1)


def test_among_many_columns_the_few_real_ones_are_found():
    x = np.random.default_rng(0).normal(size=(1000, 120))
    model = EnsembleRegressor("linear", calibrate=True).fit(x, x[:, [7, 50, 119]] @ [3, 2, 1])
    assert np.argsort(-model.feature_importances_)[:3].tolist() == [7, 50, 119]


def test_the_effects_agree_with_scikit_learn_and_the_file_holds_no_row(program):
    program.fit(table := flats(300))
    effect, x = shown(program)["effects"]["year"], table[["year", "area"]]
    theirs = partial_dependence(EnsembleRegressor.load("m"), x, ["year"], grid_resolution=50)
    expected = np.interp(effect["values"][1:-1], theirs.grid_values[0], theirs.average[0])
    assert np.std(effect["predictions"][1:-1] - expected) < 0.1
    stored = archive.load(Path("m"))[1]["float64"]
    assert np.isin(table.y, stored).sum() <= 1 and np.isin(table.area, stored).sum() <= 8


def test_show_and_fit_keep_to_80_columns_and_names_stay_text(program):
    table = flats().rename(columns={"year": "<script>$x^$\x1b[2J", "area": "long name " * 12 + "x"})
    for printed in (program.fit(table), program("show m"), evaluated(program, table, "")):
        assert max(map(len, printed.out.splitlines())) <= 80 and "\x1b" not in printed.out
    program("show m --html m.html")
    page = Path("m.html").read_text()
    pictures = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 5 and "&lt;script&gt;$x^$" in pictures[0]
    assert "<script" not in page + "".join(pictures) and "://" not in page


def test_the_page_of_a_classifier_opens_with_how_good_it_is(program):
    program.fit(plants()[0])
    program("show m --html m.html")
    page, accuracy = Path("m.html").read_text(), shown(program)["expected"]["accuracy"]
    parts = [
        f"names the right y {accuracy:.1%}",
        "Which inputs",
        "What each",
        "Confusion",
        "Coverage",
    ]
    assert sorted(parts, key=page.index) == parts
    program("show m --html m.html")  # its own earlier page
    assert "--force" in program("show m --html train.csv", 2).err
    assert "is an input" in program("show m --html m --force", 2).err


def test_a_model_of_format_1_is_shown_and_evaluated_with_what_it_holds(program):
    model = FORMAT_1 / "auto.model"
    assert shown(program, model)["expected"]["rmse"] == pytest.approx(26.565, abs=1e-3)
    assert "Fit it again" in program(f"show {model}").said
    program(f"show {model} --html m.html")
    program.save(houses(300, 3), "new.csv")
    found = json.loads(program(f"evaluate {model} new.csv --format json").out)
    assert found["rows"] == 300 and found["coverage"] > 0.8
    written = program(f"predict {model} new.csv --quantiles 0.05,0.5 --interval 0.9").table
    assert (written["q0.05"] == written.lower).all() and (
        written["q0.5"] == written.prediction
    ).all()


def test_evaluate_gives_scikit_learns_figures_for_a_number(program):
    program.fit(flats(200).assign(w=1 + np.arange(200) % 3), "--weight w")
    new = flats(300, 1).assign(w=1 + np.arange(300) % 5)
    found, p = evaluated(program, new), program.predict(new, "--interval 0.9").table
    for name, oracle in {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "mape": metrics.mean_absolute_percentage_error,
        "r2": metrics.r2_score,
    }.items():
        assert found[name] == pytest.approx(oracle(new.y, p.prediction, sample_weight=new.w))
    inside = np.average(new.y.between(p.lower, p.upper), weights=new.w)
    assert found["rows"] == 300 and found["coverage"] == pytest.approx(inside)
    assert "mape" not in evaluated(program, new.assign(y=new.y - 500))


def test_evaluate_gives_scikit_learns_figures_for_classes_however_they_are_spelt(program):
    program.fit(plants(labels=("no", "yes"))[0])
    new = plants(300, 1, ("no", "yes"))[0]
    found, p = evaluated(program, new), program.predict(new).table
    assert found["log_loss"] == pytest.approx(metrics.log_loss(new.y, p.p_yes))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(new.y, p.p_yes))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(new.y, p.prediction))
    for spelt in (new.y.str.upper(), new.y == "yes", 1 * (new.y == "yes")):
        assert evaluated(program, new.assign(y=spelt)) == found

    strange = evaluated(program, new.assign(y=new.y.mask(new.index < 30, "maybe")))
    assert strange["accuracy"] == pytest.approx((new.y == p.prediction)[30:].sum() / 300)
    assert "30 rows of a class new" in strange["verdict"]
    assert "It knows no, yes" in evaluated(program, new.assign(y="oak"), status=2).err


def test_evaluate_tells_drift_from_chance(program):
    alarms = []
    for seed in range(25):
        program.fit(flats(150, seed))
        alarms.append(evaluated(program, flats(10 + 20 * seed, 100 + seed))["p_error"] < 0.05)
    assert sum(alarms) <= 3
    worse = evaluated(program, flats(150, 99, noise=1.6), "").said
    assert "which is more than chance" in worse and "falls short of 90%" in worse


def test_evaluate_names_the_few_rows_that_alone_break_the_promise(program):
    program.fit(flats(150))
    new = flats(100, 1)
    clean = evaluated(program, new.drop([7, 40]))["rmse"]
    new.loc[[7, 40], "y"] += [20, -30]
    said = evaluated(program, new)["verdict"]
    assert f"because of line 42 and line 9 alone. On the other rows it is {clean:.4g}." in said
    drifted = evaluated(program, new.assign(y=new.y + 2))["verdict"]
    assert "these rows differ" in drifted and "line" not in drifted


def test_evaluate_skips_rows_with_no_target_and_needs_some(program):
    program.fit(flats())
    new = flats(40, 1)
    new.loc[:2, "y"], new.loc[3, "y"] = np.nan, -999
    printed = evaluated(program, new, "")
    assert "36 rows" in printed.out and "Dropped 3 of 40" in printed.err and "-999" in printed.err
    assert "no column 'y'" in evaluated(program, new.drop(columns="y"), status=2).err
    assert "no row with a value" in evaluated(program, new.assign(y=np.nan), status=2).err
    assert evaluated(program, new[-1:])["r2"] is None


def test_several_targets_are_listed_by_name(program):
    table = flats().assign(band=lambda f: np.where(f.area > 100, "big", "small"))
    program.fit(table, "--target band")
    assert (
        list(shown(program)["targets"])
        == list(evaluated(program, table)["targets"])
        == ["y", "band"]
    )
    columns = program.predict(table, "--quantiles 0.1,.9 --bare").table.columns
    assert list(columns[:4]) == ["prediction_y", "q0.1_y", "q0.9_y", "prediction_band"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--quantiles 10,90", "such as 0.9"),
        ("--quantiles a", "0.1,0.5"),
        ("--quantiles 0.001", "499"),
    ],
)
def test_bad_quantiles_are_refused(program, options, message):
    program.fit(flats())
    assert message in program.predict(flats(), options, status=2).err


def test_quantiles_of_classes_are_refused(program):
    program.fit(table := plants()[0])
    assert "--interval" in program.predict(table, "--quantiles 0.5", status=2).err


def test_show_spells_whole_numbers_out_and_lists_few_long_labels(program):
    table = flats(200).assign(stamp=1_476_551_234 + 1000 * np.arange(200) % 7000, sort="flat")
    table["tags"] = [f"{'long|' * 6}{n % 9}" for n in range(200)]
    assert "sort (1 label)" in program.fit(table).said
    said = program("show m").said
    assert "1476551234 to 1476557234" in said and "and 7 more" in said


def test_the_cores_change_no_prediction_of_a_long_file(program, monkeypatch):
    monkeypatch.setattr("ensemble_cli.model.model.CHUNK_CELLS", 0)
    program.fit(flats(200))
    one, three = (program.predict(flats(3500), f"--interval 0.9 --jobs {n}").out for n in (1, 3))
    assert one == three and len(set(one.splitlines())) > 3000
