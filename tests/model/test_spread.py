"""Each row's own distribution, against data whose true one is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ensemble_cli import EnsembleClassifier, EnsembleRegressor, InputError
from ensemble_cli.model.model_file import load_model
from ensemble_cli.model.onnx_graph import to_onnx
from tests.making import ROOT, frame_inputs, houses, onnx_session, plants

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fitted(x, y, method="linear", **how):
    effort = {"effort": 0.25} if method == "auto" else {}
    return EnsembleRegressor(method, calibrate=True, **effort).fit(x, y, **how)


def widths(model, x):
    return np.diff(model.predict_interval(x))[:, 0]


def covered(model, x, y):
    lower, upper = model.predict_interval(x).T
    return (lower <= y) & (y <= upper)


@pytest.mark.parametrize("inputs", [2, 60])
def test_the_width_follows_noise_that_an_otherwise_idle_input_sets(inputs):
    rng = np.random.default_rng(0)
    x = rng.random((7000, inputs))
    deviation = 0.2 + x[:, -1]
    y = 3 * x[:, 0] + deviation * rng.normal(size=len(x))
    model, x, y, deviation = fitted(x[:3000], y[:3000]), x[3000:], y[3000:], deviation[3000:]
    assert np.median(np.abs(model.predict(x, return_std=True)[1] / deviation - 1)) < 0.12
    for quiet in (x[:, -1] < 0.3, x[:, -1] > 0.7):
        assert 0.86 < covered(model, x, y)[quiet].mean() < 0.94


def test_lopsided_noise_gives_its_own_quantiles():
    rng, levels = np.random.default_rng(0), [0.05, 0.25, 0.5, 0.75, 0.95]
    x = rng.random((4000, 1))
    model = fitted(x, x[:, 0] + rng.exponential(size=4000))
    found = model.predict_quantiles([[0.5]], levels)[0]
    np.testing.assert_allclose(found, 0.5 + stats.expon.ppf(levels), rtol=0.12)


def test_many_idle_inputs_and_few_rows_do_not_narrow_the_interval():
    rng, shares = np.random.default_rng(0), []
    for _ in range(8):
        x, y = rng.normal(size=(700, 40)), rng.normal(size=700)
        shares.append(covered(fitted(x[:200], y[:200]), x[200:], y[200:]).mean())
    assert 0.89 < np.mean(shares) < 0.95


@pytest.mark.parametrize("method", ["auto", "bagging"])
def test_the_interval_widens_beyond_the_data_and_in_a_gap(method):
    rng = np.random.default_rng(0)
    x = rng.random(500)
    x = x[np.abs(x - 0.7) > 0.15]
    model = fitted(x[:, None], np.sin(5 * x) + 0.05 * rng.normal(size=len(x)), method)
    middle, gap, far = widths(model, [[0.3], [0.7], [2.5]])
    assert middle == pytest.approx(2 * 1.645 * 0.05, rel=0.3)
    assert gap > 2 * middle and far > 4 * gap


def test_a_blank_or_a_new_label_widens_the_interval_by_what_the_column_explains():
    old, new = houses(600).dropna(), houses(1500, 1).dropna()
    model = fitted(old.drop(columns="price"), old.price)
    for change in ({"area": np.nan}, {"town": "Rome"}):
        assert covered(model, new.assign(**change), new.price).mean() > 0.85
    assert widths(model, new.assign(area=np.nan)).mean() > 5 * widths(model, new).mean()


def test_groups_calibrate_for_new_groups():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.random((300, 4)), 6, axis=0) + 0.002 * rng.normal(size=(1800, 4))
    y = np.repeat(rng.normal(size=300), 6) + 0.1 * rng.normal(size=1800)
    model = fitted(x[:600], y[:600], "auto", groups=np.arange(600) // 6)
    assert 0.85 < covered(model, x[600:], y[600:]).mean() < 0.97


def test_in_time_the_last_drift_is_not_taken_for_the_next():
    x = np.random.default_rng(0).random((400, 1))
    model = fitted(x, x[:, 0] + np.linspace(-5, 0, 400), times=np.arange(400))
    below, above = np.abs(model.predict_interval(x) - model.predict(x)[:, None]).mean(axis=0)
    assert 0.5 < below / above < 2


@given(st.integers(9, 60), st.integers(0, 1000), st.sampled_from([1e-30, 1, 1e30]))
def test_quantiles_never_cross_and_the_interval_holds_the_prediction(rows, seed, unit):
    rng = np.random.default_rng(seed)
    x, new = rng.normal(size=(rows, 2)), 5 * rng.normal(size=(20, 2))
    settings = {"data.missing": "none"}
    model = EnsembleRegressor("linear", calibrate=True, settings=settings)
    model.fit(x, unit * np.exp(x[:, 0] + rng.normal(size=rows)))
    quantiles, (lower, upper) = (
        model.predict_quantiles(new, np.linspace(0.05, 0.95, 19)),
        model.predict_interval(new).T,
    )
    mean, deviation = model.predict(new, return_std=True)
    assert (np.diff(quantiles) >= 0).all() and (quantiles >= 0).all() and (deviation > 0).all()
    assert np.isfinite(upper).all() and ((lower <= mean) & (mean <= upper)).all()


def test_a_perfect_fit_has_a_narrow_and_finite_interval():
    x = np.arange(40.0)[:, None]
    assert widths(fitted(x, 2 * x[:, 0]), x).max() < 1e-3
    assert widths(fitted(x, np.full(40, 7.0)), x).max() < 1e-6


@pytest.mark.parametrize("method", ["auto", "boosting", "linear", "format 1"])
def test_onnx_gives_the_same_bounds_but_only_when_asked(method):
    old, new = houses().dropna(), houses(200, 1)
    new.loc[:5, "town"], new.loc[6:9, "area"] = "Rome", 900
    if method == "format 1":
        model = load_model(ROOT / "tests/fixtures/format-1/auto.model")
    else:
        model = fitted(old.drop(columns="price"), old.price, method).model_
    cells = frame_inputs(new, model.columns)
    session = onnx_session(to_onnx(model, 0.8))
    bounds = np.transpose(session.run(["lower", "upper"], {"inputs": cells}))
    np.testing.assert_allclose(bounds, model.forecast(cells)[0].interval(0.8), rtol=1e-6, atol=1e-4)
    assert (np.ptp(np.diff(bounds)) < 1e-6) == (method == "format 1")
    assert len(onnx_session(to_onnx(model)).get_outputs()) == 1


def test_onnx_gives_the_same_sets():
    table = plants()[0]
    model = EnsembleClassifier("linear", calibrate=True).fit(table.drop(columns="y"), table.y)
    session = onnx_session(to_onnx(model.model_, 0.9))
    (sets,) = session.run(["set"], {"inputs": frame_inputs(table, model.model_.columns)})
    assert (sets == model.predict_set(table)).all() and 1 < sets.sum(axis=1).mean() < 3


def test_several_targets_have_an_axis_of_their_own():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)))
    model = fitted(x[[0]], x[[1, 2]].to_numpy())
    assert model.predict_quantiles(x[[0]], [0.2, 0.5, 0.8]).shape == (60, 2, 3)
    assert model.predict(x[[0]], return_std=True)[1].shape == (60, 2)


def test_what_a_model_does_not_hold_is_refused_with_the_mend():
    x = np.random.default_rng(0).normal(size=(30, 2))
    bare = EnsembleRegressor("linear").fit(x, x[:, 0])
    assert not hasattr(bare, "feature_importances_")
    for ask in (
        lambda: bare.predict(x, return_std=True),
        lambda: bare.predict_quantiles(x),
        lambda: bare.feature_importances_,
        lambda: to_onnx(bare.model_, 0.9),
    ):
        with pytest.raises(InputError, match="calibrate=True"):
            ask()
    with pytest.raises(InputError, match=r"at least 499 .* Ask for 0.02 to 0.98"):
        fitted(x, x[:, 0]).predict_quantiles(x, [0.001])
