import numpy as np
import pytest
from scipy import stats

from ensemble_cli.analysis.ranks import Ranks

# Demšar (2006), Table 6: the AUC of four versions of C4.5 on 14 data sets.
AUC = np.array([
    [0.763, 0.768, 0.771, 0.798], [0.599, 0.591, 0.590, 0.569], [0.954, 0.971, 0.968, 0.967],
    [0.628, 0.661, 0.654, 0.657], [0.882, 0.888, 0.886, 0.898], [0.936, 0.931, 0.916, 0.931],
    [0.661, 0.668, 0.609, 0.685], [0.583, 0.583, 0.563, 0.625], [0.775, 0.838, 0.866, 0.875],
    [1.000, 1.000, 1.000, 1.000], [0.940, 0.962, 0.965, 0.962], [0.619, 0.666, 0.614, 0.669],
    [0.972, 0.981, 0.975, 0.975], [0.957, 0.978, 0.946, 0.970],
])  # fmt: skip


def test_the_tests_match_scipy_and_the_worked_example():
    ranks = Ranks(np.exp(-AUC))
    # The paper ranks by digits that it does not print, which part one tie.
    np.testing.assert_allclose(ranks.means, [3.143, 2.000, 2.893, 1.964], atol=0.04)
    assert ranks.friedman == pytest.approx(tuple(stats.friedmanchisquare(*AUC.T)))
    assert ranks.critical_difference == pytest.approx(1.25, abs=0.005)
    apart = (AUC[:, 0] - AUC[:, 3])[AUC[:, 0] != AUC[:, 3]]
    assert ranks.wilcoxon(0, 3) == pytest.approx(stats.wilcoxon(apart).pvalue, rel=0.1)


def test_holm_steps_down_over_all_pairs_whatever_the_units():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(20, 3)) + np.array([0, 0.4, 2.5])
    ranks = Ranks(np.exp(logs) * 10.0 ** rng.integers(-9, 9, (20, 1)))
    raw = {(a, b): stats.wilcoxon(logs[:, a], logs[:, b]).pvalue for a, b in ranks.pairs}
    first, second, third = sorted(raw, key=raw.get)
    assert ranks.pairs[first] == pytest.approx(3 * raw[first])
    assert ranks.pairs[second] == pytest.approx(max(3 * raw[first], 2 * raw[second]))
    assert ranks.pairs[third] == pytest.approx(raw[third])
    assert [set(group) for group in ranks.groups] == [{0, 1}, {2}]


def test_equal_methods_are_rarely_told_apart_and_a_failure_ranks_last():
    rng = np.random.default_rng(0)
    assert sum(len(Ranks(rng.random((12, 4))).groups) > 1 for _ in range(100)) <= 5
    assert Ranks(np.ones((5, 3))).groups == [[0, 1, 2]]
    assert Ranks(np.array([[np.nan, 0, 1]] * 4)).means.tolist() == [3, 1, 2]


def test_the_least_number_of_data_sets_is_where_a_clean_sweep_first_counts():
    def ranks(sets):
        return Ranks(np.arange(1, 9) ** np.linspace(1, 2, sets)[:, None])

    least = ranks(3).least_sets
    assert min(ranks(least).pairs.values()) < 0.05 < min(ranks(least - 1).pairs.values())
