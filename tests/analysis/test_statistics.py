import numpy as np
import pytest
from scipy import stats

from ensemble_cli import run_experiment
from ensemble_cli.analysis.paired import Estimate, against_best, compare, holm


def test_fresh_samples_get_a_plain_paired_test_on_the_repeats_means():
    a, b = np.random.default_rng(0).random((2, 6, 4))
    (row,) = compare({"a": a, "b": b}, 1 / 3, fresh=True)
    oracle = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1))
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (oracle.pvalue, *oracle.confidence_interval())
    )


def test_folds_of_one_data_set_get_the_corrected_test():
    # Differences 1, 2, 3, 6: mean 3, s² = 14/3, variance (1/4 + 1/3)·14/3 = 49/18.
    (row,) = compare({"a": np.array([[2.0, 3, 4, 7]]), "b": np.ones((1, 4))}, 1 / 3, fresh=False)
    assert row["p"] == pytest.approx(2 * stats.t.sf(3 / np.sqrt(49 / 18), 3))


def test_identical_scores_give_p_of_one_and_are_equal():
    scores = np.random.default_rng(0).random((2, 5))
    (row,) = compare({"a": scores, "b": scores}, 0.25, fresh=False)
    assert (row["p"], row["p_equal"], row["low"], row["high"]) == (1, 0, 0, 0)


def test_a_method_against_itself_is_significant_about_one_time_in_twenty_or_less():
    rng = np.random.default_rng(0)
    for fresh, least in ((True, 0.03), (False, 0)):
        trials = (dict(zip("ab", rng.normal(5, 1, (2, 4, 5)), strict=True)) for _ in range(1500))
        assert (
            least
            <= np.mean([compare(errors, 0.25, fresh)[0]["p"] < 0.05 for errors in trials])
            < 0.07
        )


def test_equal_needs_the_whole_interval_inside_the_margin():
    assert Estimate(0.0, 0.01, 9).p_within(0.05) < 0.001
    assert Estimate(0.0, 0.1, 9).p_within(0.05) > 0.3


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_a_correct_linear_model_has_no_bias_and_the_variance_of_theory():
    config = {
        "data": {"source": "plane", "rows": 100, "noise": 1},
        "protocol": {"folds": 2, "repeats": 120},
        "methods": ["linear"],
    }
    terms = run_experiment(config, jobs=1).bias_variance.iloc[0]
    assert terms.noise == 1 and abs(terms.bias2) < 0.002
    assert terms.variance == pytest.approx(3 / 50, rel=0.2)  # parameters over training rows
    assert terms.error == pytest.approx(terms.noise + terms.bias2 + terms.variance)


def test_a_linear_model_of_friedman_has_the_bias_of_its_best_plane():
    from ensemble_cli.datasets.generated import friedman1

    x = np.random.default_rng(0).random((200_000, 5))
    bias2 = np.linalg.lstsq(np.c_[x, np.ones(len(x))], friedman1(x))[1][0] / len(x)
    config = {
        "data": {"source": "friedman1", "rows": 400},
        "protocol": {"folds": 2, "repeats": 10},
        "methods": ["linear"],
    }
    assert run_experiment(config, jobs=1).bias_variance.bias2[0] == pytest.approx(bias2, rel=0.15)


def test_real_data_terms_follow_from_the_stored_predictions(tmp_path):
    config = {
        "name": "r",
        "data": "ozone",
        "protocol": {"folds": 3, "repeats": 4},
        "members": 4,
        "training": {"epochs": 5},
    }
    terms = run_experiment(config, tmp_path, jobs=1).bias_variance.set_index("method")
    stored = np.load(tmp_path / "r" / "predictions.npz")
    order = np.lexsort((stored["row"], stored["repeat"]))
    predicted, actual = stored["predicted"][1, order].reshape(4, 330), stored["actual"][order][:330]
    variance, bag = predicted.var(axis=0, ddof=1).mean(), terms.loc["bagging"]
    assert bag.variance == pytest.approx(variance)
    assert bag.bias2 == pytest.approx(
        np.mean((predicted.mean(axis=0) - actual) ** 2) - variance / 4
    )
    assert bag.member_error - bag.diversity == pytest.approx(bag.error)
    assert terms.error["single"] == pytest.approx(bag.member_error)
    assert terms.variance["single"] > bag.variance
    assert (
        terms.noise.isna().all()
        and terms.loc["boosting", ["member_error", "diversity"]].isna().all()
    )


def test_pseudo_values_are_those_of_leaving_each_repeat_out():
    from types import SimpleNamespace

    from ensemble_cli.analysis.decomposition import jackknife

    predictions = np.random.default_rng(0).normal(size=(5, 7))
    outcomes = [SimpleNamespace(predictions=p, error=np.mean(p**2), spread=0) for p in predictions]
    whole = predictions.var(axis=0, ddof=1).mean()
    expected = [
        5 * whole - 4 * np.delete(predictions, r, 0).var(axis=0, ddof=1).mean() for r in range(5)
    ]
    np.testing.assert_allclose(jackknife(outcomes, 1, 7)["variance"], expected)


def least_squares_losses(rng, signal, rows=80):
    """Each fold's losses for two linear models, whose inputs have these effects on the target."""
    x = rng.normal(size=(2, rows, 3))
    y = signal @ x[:, :, 0] + rng.normal(size=rows)
    folds, losses = np.array_split(np.arange(rows), 5), {"a": [], "b": []}
    for test in folds:
        train = np.setdiff1d(np.arange(rows), test)
        for inputs, own in zip(x, losses.values(), strict=True):
            own.append((inputs[test] @ np.linalg.lstsq(inputs[train], y[train])[0] - y[test]) ** 2)
    return losses, folds, [np.ones(len(fold)) for fold in folds]


@pytest.mark.parametrize(
    ("signal", "least", "most"), [([0, 0], 0, 0.075), ([1, 1], 0, 0.075), ([2, 0], 0.95, 1)]
)
def test_the_marks_rarely_cry_wolf_on_overlapping_folds_and_have_power(signal, least, most):
    rng = np.random.default_rng(0)
    trials = (against_best(*least_squares_losses(rng, np.array(signal))) for _ in range(500))
    assert least <= np.mean([np.nanmin(list(p.values())) < 0.05 for p in trials]) <= most


def test_copies_of_a_row_add_no_evidence():
    losses, folds, weights = least_squares_losses(np.random.default_rng(0), np.array([1, 0.5]))
    thrice = {name: [np.tile(fold, 3) for fold in own] for name, own in losses.items()}
    copied = against_best(
        thrice, *([np.tile(fold, 3) for fold in each] for each in (folds, weights))
    )
    assert copied == pytest.approx(against_best(losses, folds, weights), nan_ok=True)
