"""The effects of a category's labels, and the rows that each may draw on."""

import numpy as np
import pandas as pd

from ensemble_cli import EnsembleRegressor
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.label_effects import cross_fitted_effects

ROWS, LABELS = 1500, 120


def labelled(seed=0):
    rng = np.random.default_rng(seed)
    codes, inputs = rng.integers(LABELS, size=(1, ROWS)), rng.normal(size=(ROWS, 2))
    effects = rng.normal(size=LABELS)
    return codes, inputs, effects[codes[0]] + 2 * inputs[:, 0] + rng.normal(0, 0.5, ROWS), effects


def effects_of(codes, inputs, target, weights=None):
    groups, rng = Groups(np.arange(len(target))), np.random.default_rng(0)
    return cross_fitted_effects(codes, inputs, target, weights, groups, rng)[0][0]


def test_rows_of_next_to_no_weight_change_the_effects_as_little_as_if_they_were_left_out():
    codes, inputs, target, effects = labelled()
    codes[0, ::7], kept = -1, np.arange(ROWS) % 3 > 0
    alone = effects_of(codes[:, kept], inputs[kept], target[kept])
    spoilt = np.where(kept, target, 50 * (codes[0] % 2) - 9 * inputs[:, 1])
    assert np.corrcoef(alone, effects)[0, 1] > 0.95
    weighted = effects_of(codes, inputs, spoilt, np.where(kept, 1.5, 1e-16))
    np.testing.assert_allclose(weighted, alone, atol=0.02)  # the background's knots differ


def test_in_time_no_row_learns_from_a_later_one_nor_the_latest_fifth_from_itself():
    (codes, inputs, target, effects), groups = labelled(), Groups(np.arange(ROWS), timed=True)

    def held_out(values):
        rng = np.random.default_rng(0)
        return cross_fitted_effects(codes, inputs, values, None, groups, rng)[1][0]

    plain = held_out(target)
    assert np.corrcoef(plain[-300:], effects[codes[0, -300:]])[0, 1] > 0.95
    for first, unmoved in ((600, 750), (1200, ROWS)):
        moved = held_out(target + (np.arange(ROWS) >= first) * (codes[0] % 2))
        np.testing.assert_allclose(moved[:unmoved], plain[:unmoved], atol=1e-9)


def test_where_effects_drift_the_expected_error_is_that_of_the_rows_to_come():
    rng, rows = np.random.default_rng(0), 6000
    days, shops = np.arange(rows) // 100, rng.integers(150, size=rows)
    walks = rng.normal(size=(150, 60)).cumsum(axis=1) / 4
    x, y = pd.DataFrame({"shop": [f"shop {n}" for n in shops]}), walks[shops, days]
    model = EnsembleRegressor(effort=0.1, calibrate=True).fit(x[:5000], y[:5000], times=days[:5000])
    rmse = np.sqrt(np.mean((model.predict(x[5000:]) - y[5000:]) ** 2))
    assert 0.9 < model.expected_rmse_ / rmse < 1.1
