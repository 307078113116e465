import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensemble_cli import EnsembleClassifier, EnsembleRegressor, InputError
from tests.making import flats, houses, make_rows


def exempt(estimator):
    reason = "a weight is not a repeat: folds, bootstraps and mini-batches draw rows at random"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([EnsembleRegressor(), EnsembleClassifier()], expected_failed_checks=exempt)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def small(method="bagging", **options):
    return EnsembleRegressor(method, members=4, **options)


def test_it_works_in_a_pipeline_and_a_grid_search():
    rows = make_rows(150)
    grid = {"ensembleregressor__settings": [{"network.hidden": []}, {"network.hidden": [6]}]}
    search = GridSearchCV(make_pipeline(StandardScaler(), small()), grid, cv=2).fit(
        rows.inputs, rows.target
    )
    assert search.best_index_ == 1 and search.best_score_ > 0.8


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_column_of_targets_gives_the_same_as_a_line():
    rows = make_rows()
    line, column = (
        small().fit(rows.inputs, y).predict(rows.inputs)
        for y in (rows.target, rows.target[:, None])
    )
    assert column.shape == (60,) and (line == column).all()


def test_a_dataframe_model_is_saved_loaded_and_refitted_alike(tmp_path):
    frame = houses()
    x, y = frame.drop(columns="price"), frame.price
    fitted = small("top-k", calibrate=True, settings={"training.epochs": 9}).fit(x, y)
    fitted.save(tmp_path / "m")
    loaded = EnsembleRegressor.load(tmp_path / "m")
    assert fitted.score(x, y) > 0.9 and loaded.expected_rmse_ == fitted.expected_rmse_ > 0
    np.testing.assert_array_equal(
        loaded.predict_interval(x.iloc[:, ::-1]), fitted.predict_interval(x)
    )
    np.testing.assert_array_equal(clone(loaded).fit(x, y).predict(x), fitted.predict(x))


def test_single_deploys_one_network_and_linear_is_least_squares():
    rows = make_rows()
    assert small("single").fit(rows.inputs, rows.target).n_members_ == 1
    design = np.c_[rows.inputs, np.ones(60)]
    expected = design @ np.linalg.lstsq(design, rows.target)[0]
    np.testing.assert_allclose(
        small("linear").fit(rows.inputs, rows.target).predict(rows.inputs), expected, atol=1e-4
    )


def test_groups_and_times_shape_the_error_estimate():
    rng = np.random.default_rng(0)
    x, walk = pd.DataFrame({"t": np.arange(300.0)}), rng.normal(size=300).cumsum()
    shuffled = small(calibrate=True).fit(x, walk).expected_rmse_
    assert small(calibrate=True).fit(x, walk, times=x.t).expected_rmse_ > 2 * shuffled
    grouped = small(calibrate=True).fit(x, walk, groups=x.t // 30)
    assert (
        grouped.expected_rmse_ > 1.3 * shuffled
        and grouped.model_.predictors[0].uncertainty.errors.independent == 10
    )


def test_members_spread_is_never_sold_as_an_interval():
    rows = make_rows()
    with pytest.raises(InputError, match="calibrate=True"):
        small().fit(rows.inputs, rows.target).predict_interval(rows.inputs)


def linear(x, y, **options):
    return EnsembleRegressor("linear", **options).fit(x, y)


@pytest.mark.parametrize(
    ("change", "note"),
    [({"town": "Rome"}, "unseen"), ({"area": 9000}, "far outside"), ({"sold": None}, "is empty")],
)
def test_the_commands_notes_are_warnings(change, note):
    frame = houses()
    model = linear(frame.drop(columns="price"), frame.price)
    with pytest.warns(UserWarning, match=note):
        model.predict(frame.assign(**change))


def test_an_arrays_wild_cells_and_blanks_are_treated_as_a_files():
    x, y = flats()[["year", "area"]].to_numpy(copy=True), flats().y.to_numpy(copy=True)
    x[3, 1] = y[8] = -999
    with pytest.warns(UserWarning, match="is -999 in row [38]"):
        model = EnsembleRegressor("linear", calibrate=True).fit(x, y, groups=np.arange(60) // 2)
    assert model.expected_rmse_ < 1.2
    with pytest.warns(UserWarning, match="'x0' is empty"):
        assert model.predict([[np.nan, 100]]) == pytest.approx(460, abs=30)
    assert linear(x, y, settings={"data.missing": "none"}).notes_ == []


def test_numbered_columns_are_matched_by_name(tmp_path):
    x = flats()[["year", "area"]].set_axis([7, 3], axis=1)
    (model := linear(x, flats().y)).save(tmp_path / "m")
    for each in (model, EnsembleRegressor.load(tmp_path / "m")):
        np.testing.assert_array_equal(each.predict(x[[3, 7]]), model.predict(x.to_numpy()))
        with pytest.raises(InputError, match="no column 'x3'"):
            each.predict(x.set_axis([7, 4], axis=1))


def test_a_column_that_was_empty_in_training_is_ignored():
    x = flats()[["year", "area"]].assign(remark=np.nan)
    model = linear(x, flats().y)
    np.testing.assert_array_equal(model.predict(x.assign(remark="damp")), model.predict(x))


def test_a_frames_numbers_are_never_parsed_again():
    x = flats()[["year", "area"]].assign(area=lambda t: t.area / 100)
    new = pd.DataFrame({"year": 1990, "area": [1.111, 1.121, "1,5"]})
    assert linear(x, flats().y).predict(new) == pytest.approx([492.2, 494.2, 570], abs=1)


MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS")


@pytest.mark.parametrize(
    "times",
    [
        MONTHS.strftime("%d %b %Y"),
        pd.Categorical(MONTHS.strftime("%b-%Y")),
        pd.Categorical(names := [f"week {n}" for n in range(36)], names, ordered=True),
        [f"2021-W{n}" for n in range(1, 37)],
        MONTHS.to_period(),
    ],
    ids=["text", "categorical", "ordered", "weeks", "periods"],
)
def test_times_are_sorted_by_time(times):
    x = np.arange(36.0)[:, None]
    errors = [
        EnsembleRegressor("linear", calibrate=True).fit(x, x[:, 0] ** 2, times=t).expected_rmse_
        for t in (times, np.arange(36))
    ]
    assert errors[0] == errors[1]


def test_times_that_cannot_be_sorted_are_refused():
    with pytest.raises(InputError, match=r"'early' .*is not a date"):
        small().fit(flats()[["area"]], flats().y, times=["early", "late"] * 30)


@pytest.mark.parametrize(
    "method", ["linear", "single", "top-k", {"method": "sequential", "on_no_gain": "stop"}]
)
def test_a_loaded_models_method_can_be_changed(tmp_path, method):
    x, y = flats()[["year", "area"]], flats().y
    (first := small(method).fit(x, y)).save(tmp_path / "m")
    loaded = EnsembleRegressor.load(tmp_path / "m")
    np.testing.assert_array_equal(clone(loaded).fit(x, y).predict(x), first.predict(x))
    changed = clone(loaded).set_params(method="bagging").fit(x, y)
    np.testing.assert_array_equal(changed.predict(x), small().fit(x, y).predict(x))


def test_a_lone_bag_trains_on_every_row_unless_told_otherwise_or_in_time(tmp_path):
    x, y = flats()[["year", "area"]], flats().y

    def validation(estimator, **given):
        return estimator.fit(x, y, **given).model_.about["config"]["validation"]

    bag = small()
    assert validation(bag) == "out-of-bag"
    assert validation(small(), times=np.arange(len(x))) == validation(small("sequential")) == 0.2
    assert validation(EnsembleRegressor("bagging", settings={"validation": 0.3})) == 0.3
    bag.save(tmp_path / "m")
    assert validation(EnsembleRegressor.load(tmp_path / "m").set_params(method="single")) == 0.2
