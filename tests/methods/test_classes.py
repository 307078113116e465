"""Methods and scores on classes, against scikit-learn and general solvers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.methods.boosting import Boosting
from ensemble_cli.methods.greedy import Greedy
from ensemble_cli.methods.stacking import best_weights
from ensemble_cli.model.likelihoods import Categorical
from ensemble_cli.pool.lockstep import in_lockstep
from tests.making import fitted_on, make_classes, make_fold


class Replayed(ClassifierMixin, BaseEstimator):
    """Stands in for training: each fit takes the next of the given networks."""

    def __init__(self, source=None):
        self.source = source

    def fit(self, x, y, sample_weight=None):
        self.network_, self.classes_ = self.source(), np.unique(y)
        return self

    def predict(self, x):
        outputs = self.network_.predict(np.float32(x))
        return self.classes_[
            outputs.argmax(axis=1) if outputs.shape[1] > 1 else 1 * (outputs[:, 0] > 0)
        ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_samme_weighs_and_combines_members_as_scikit_learn_does(classes, weighted):
    fold = make_fold(make_classes(300, classes, weighted=weighted), members=6, hidden=[10])
    ensemble = fitted_on(Boosting(), fold).ensemble
    members, rows = iter(ensemble.members), fold.rows.take(~fold.set_aside)
    oracle = AdaBoostClassifier(Replayed(lambda: next(members)), n_estimators=len(ensemble.members))
    oracle.fit(rows.inputs, rows.target, rows.weights)
    votes = oracle.estimator_weights_
    assert len(oracle.estimators_) > 2
    np.testing.assert_allclose(ensemble.weights, votes / votes.sum(), rtol=1e-6)
    fresh = make_classes(200, seed=9).inputs
    np.testing.assert_allclose(ensemble.predict(fresh), oracle.predict_proba(fresh), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_stacking_minimises_the_log_loss_as_a_general_solver_does(seed):
    rng = np.random.default_rng(seed)
    right, rows = rng.beta(0.7, 0.5, (6, 40)) * 0.99 + 0.005, rng.uniform(0.1, 2, 40)

    def loss(weights):
        return np.average(-np.log(weights @ right), weights=rows)

    total = {"type": "eq", "fun": lambda w: w.sum() - 1}
    oracle = minimize(loss, np.ones(6) / 6, bounds=[(0, 1)] * 6, constraints=total, tol=1e-12)
    np.testing.assert_allclose(best_weights(Categorical(3), right - 1, rows), oracle.x, atol=2e-3)


def test_a_selector_sees_the_weighted_log_loss_of_the_mixed_probabilities():
    fold = make_fold(make_classes(100, weighted=True), members=5)
    selection = Greedy().select(in_lockstep([fold.pool()])[0])
    rows = fold.rows.take(fold.set_aside)
    predicted = selection.ensemble.predict(rows.inputs)
    expected = metrics.log_loss(rows.target, predicted, sample_weight=rows.weights)
    assert selection.validation == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("power", [0.3, 1, 4])
def test_calibration_undoes_a_wrong_temperature(power):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([2, 2, 2], 5000)
    target = (rng.random((5000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    stated = truth**power / (truth**power).sum(axis=1, keepdims=True)
    found = Categorical(3).calibrated(stated, target, None, 5000)
    oracle = minimize_scalar(
        lambda s: metrics.log_loss(target, Categorical(3, s).finish(stated)), bounds=(0.01, 20)
    )
    assert found.sharpness == pytest.approx(oracle.x, rel=0.01)
    assert np.abs(found.finish(stated) - truth).max() < 0.03


def test_a_few_rightly_classed_rows_do_not_make_a_model_certain():
    stated = np.tile([0.8, 0.2], (4, 1))
    assert (
        0.8 < Categorical(2).calibrated(stated, np.zeros(4), None, 20).finish(stated)[0, 0] < 0.95
    )


@given(st.integers(2, 5), st.integers(0, 1000))
def test_the_metrics_are_scikit_learns(classes, seed):
    rng = np.random.default_rng(seed)
    target, weights = (
        np.r_[range(classes), rng.integers(classes, size=40)],
        rng.random(40 + classes),
    )
    stated = rng.dirichlet(np.ones(classes) * 2, 15)[
        rng.integers(15, size=len(target))
    ]  # with ties
    labels, scores = stated.argmax(axis=1), stated if classes > 2 else stated[:, 1]
    assert Categorical(classes).metrics(stated, target, weights) == pytest.approx({
        "log_loss": metrics.log_loss(target, stated, sample_weight=weights),
        "accuracy": metrics.accuracy_score(target, labels, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(target, labels, sample_weight=weights),
        "auc": metrics.roc_auc_score(target, scores, sample_weight=weights, multi_class="ovr"),
        "brier": sum(
            metrics.brier_score_loss(target == each, stated[:, each], sample_weight=weights)
            for each in range(classes == 2, classes)
        ),
    })  # fmt: skip


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.integers(2, 6), st.integers(0, 99))
def test_folds_and_validation_rows_keep_each_classs_share(sizes, folds, seed):
    rng = np.random.default_rng(seed)
    strata = rng.permutation(np.repeat(range(len(sizes) + 1), [*sizes, 6]))
    groups = replace(Groups(np.arange(len(strata))), strata=strata)
    parts = groups.parts(folds, rng)
    counts = np.array(
        [np.bincount(strata[parts == n], minlength=strata.max() + 1) for n in range(folds)]
    )
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    aside = np.bincount(strata[groups.last(0.2, rng)], minlength=strata.max() + 1)
    assert (np.abs(aside - 0.2 * np.bincount(strata)) < 1.5).all()
    assert (aside < np.bincount(strata)).all()


def test_stratified_folds_keep_groups_whole():
    rng = np.random.default_rng(0)
    groups = replace(Groups.of(rng.integers(30, size=200)), strata=rng.integers(3, size=200))
    assert len(set(zip(groups.ids, groups.parts(5, rng), strict=True))) == groups.count
