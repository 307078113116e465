from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostRegressor

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.methods.auto.recipe import Auto
from ensemble_cli.methods.boosting import Boosting
from ensemble_cli.methods.gradient_boosting import GradientBoosting
from ensemble_cli.methods.linear import Linear
from ensemble_cli.methods.negative_correlation import NegativeCorrelation
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Adam, LevenbergMarquardt
from tests.making import fitted_on, make_fold, make_rows


class Replayed(RegressorMixin, BaseEstimator):
    """Stands in for training: each fit takes the next of the given networks."""

    def __init__(self, source=None):
        self.source = source

    def fit(self, x, y):
        self.network_ = self.source()
        return self

    def predict(self, x):
        return self.network_.predict(np.float32(x))[:, 0].astype(float)


@pytest.fixture
def chances(monkeypatch):
    """The row weights of every resampling."""
    seen, bootstrap = [], Groups.bootstrap
    monkeypatch.setattr(
        Groups, "bootstrap", lambda self, w, rng: seen.append(w.copy()) or bootstrap(self, w, rng)
    )
    return seen


@pytest.mark.parametrize("seed", range(3))
def test_boosting_weighs_and_combines_members_as_scikit_learn_does(seed):
    fold = make_fold(make_rows(150, seed=seed), members=8, seed=seed)
    choice = fitted_on(Boosting(), fold)
    members, usable = iter(choice.ensemble.members), ~fold.set_aside
    oracle = AdaBoostRegressor(
        Replayed(lambda: next(members)), n_estimators=len(choice.ensemble.members)
    )
    oracle.fit(fold.rows.inputs[usable], fold.rows.target[usable])
    assert len(oracle.estimators_) > 3
    np.testing.assert_allclose(
        choice.ensemble.weights,
        oracle.estimator_weights_ / oracle.estimator_weights_.sum(),
        rtol=1e-4,
    )
    fresh = make_rows(200, seed=9).inputs
    np.testing.assert_allclose(
        choice.ensemble.predict(fresh)[:, 0], oracle.predict(fresh), atol=1e-6
    )


def test_resampling_follows_the_weights():
    weights = np.r_[np.full(5000, 3.0), np.ones(5000), np.zeros(100)]
    counts = Groups(np.arange(10_100)).bootstrap(weights, np.random.default_rng(0))
    assert counts.sum() == 10_000 and counts[10_000:].sum() == 0
    assert counts[:5000].sum() == pytest.approx(7500, abs=200)


def test_when_round_one_fails_one_network_remains_and_the_reason_is_given():
    rows = Rows(
        np.zeros((100, 1), np.float32), np.float32(np.arange(100) % 2), Groups(np.arange(100))
    )
    choice = fitted_on(Boosting(), make_fold(rows, members=10))
    assert (
        len(choice.ensemble.members) == 1 and choice.stopped == "mean loss reached 0.5 in round 1"
    )
    assert choice.ensemble.predict(rows.inputs) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("outlier", [0, 1e6])
def test_weights_stay_finite_over_200_rounds(outlier, chances):
    rows = make_rows(80, noise=0)
    rows.target[np.flatnonzero(~make_fold(rows).set_aside)[0]] += outlier
    choice = fitted_on(Boosting(), make_fold(rows, members=200, hidden=[8]))
    assert np.isfinite(chances).all() and np.isfinite(choice.ensemble.predict(rows.inputs)).all()
    assert choice.stopped or len(choice.ensemble.members) == 200


def test_a_held_out_row_never_affects_the_weights(chances):
    rows, one_stop = make_rows(), LevenbergMarquardt(epochs=6, checkpoints=1)
    aside = make_fold(rows).set_aside
    for target in (rows.target, np.where(aside, np.float32(1e6), rows.target)):
        fitted_on(Boosting(), make_fold(replace(rows, target=target), one_stop, 4))
    np.testing.assert_array_equal(chances[:4], chances[4:])
    assert not np.array(chances)[:, aside].any()


def test_the_penalty_makes_members_disagree():
    fold = make_fold(make_rows(200), Adam(epochs=40), 4, hidden=[8])
    spread = []
    for penalty in (0, 0.9):
        choice = fitted_on(NegativeCorrelation(penalty=penalty), fold)
        spread.append(
            np.var([m.predict(fold.rows.inputs) for m in choice.ensemble.members], axis=0).mean()
        )
    assert spread[1] > 3 * spread[0]


@pytest.mark.parametrize(
    ("truth", "slack"),
    [
        (lambda x: x @ np.float32([0.7, -0.5, 0.4]), 1.1),
        (lambda x: np.sin(2 * x[:, 0]) + 0.7 * x[:, 1] * x[:, 2], 0.6),
        (lambda x: np.sign(x[:, 0] - 0.3) * (x[:, 1] > -0.5), 1.1),
    ],
    ids=["linear", "smooth", "stepped"],
)
def test_auto_keeps_up_with_the_better_baseline(truth, slack):
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(size=(3300, 3)))
    y = np.float32(truth(x) + 0.15 * rng.normal(size=3300))
    rows = Rows(x[:300], y[:300], Groups(np.arange(300)))
    choice = fitted_on(Auto(), make_fold(rows))
    models = (
        choice.ensemble,
        Linear().train(rows, Seed((0,))),
        GradientBoosting().train(rows, Seed((0,))),
    )
    auto, *baselines = (
        np.sqrt(np.mean((model.predict(x[300:])[:, 0] - y[300:]) ** 2)) for model in models
    )
    assert auto < slack * min(baselines)
    assert len(choice.capped(2).ensemble.members) == 2
