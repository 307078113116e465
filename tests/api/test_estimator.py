import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensemble_cli import EnsembleRegressor, InputError
from tests.making import houses, make_rows


@parametrize_with_checks([EnsembleRegressor()])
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
    assert grouped.expected_rmse_ > 1.3 * shuffled and grouped.model_.calibration.independent == 10


def test_members_spread_is_never_sold_as_an_interval():
    rows = make_rows()
    with pytest.raises(InputError, match="calibrate=True"):
        small().fit(rows.inputs, rows.target).predict_interval(rows.inputs)
