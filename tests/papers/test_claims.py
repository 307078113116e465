import numpy as np
import pandas as pd
import pytest

from ensemble_cli.papers import claims
from tests.report.stored_runs import store_run


@pytest.mark.parametrize(
    ("method", "against", "p", "expected"),
    [
        ("a", "b", 0.01, ("MSE -50.0%, p = 0.01", "holds")),
        ("b", "a", 0.01, ("MSE +100.0%, p = 0.01", "fails")),
        ("a", "b", 0.2, ("MSE -50.0%, p = 0.2", "not shown")),
    ],
)
def test_beating_needs_significance_in_the_claimed_direction(
    tmp_path, method, against, p, expected
):
    run = store_run(tmp_path, "r", {"a": 1.0, "b": 2.0}, p=p)
    assert claims.beats(run, method, against)[1:] == expected


class Stored:
    """A run on generated data, of which a test gives the tables."""

    def __init__(self, **tables):
        self.tables = {name: pd.DataFrame(rows) for name, rows in tables.items()}
        self.record = {"protocol": {"repeats": RUNS}, "data": {"generated": True}}

    def table(self, name):
        return self.tables[name]


RUNS = 200
NOISE = np.random.default_rng(0).normal(size=(RUNS, 10))


def curves(method, sizes=lambda run: 4, **columns):
    return [
        {"method": method, "repeat": run, "fold": 0, "members": size}
        | {name: value(run, size) for name, value in columns.items()}
        for run in range(RUNS)
        for size in range(1, sizes(run) + 1)
    ]


@pytest.mark.parametrize(
    ("low", "high", "p_equal", "verdict"),
    [(-0.01, 0.02, 0.01, "holds"), (-0.2, 0.2, 0.6, "not shown"), (0.1, 0.2, 1, "fails")],
)
def test_equal_needs_more_than_no_difference_shown(low, high, p_equal, verdict):
    pair = {"method": "a", "against": "b", "difference": (low + high) / 2, "p_equal": p_equal}
    run = Stored(
        comparisons=[pair | {"low": low, "high": high}], summary=[{"method": "b", "mse": 1}]
    )
    assert claims.equals(run, "a", "b")[2] == verdict


@pytest.mark.parametrize(("gap", "verdict"), [(-1, "holds"), (1, "fails")])
def test_a_term_is_cut_only_if_it_is_lower(gap, verdict):
    pair = {"method": "b", "against": "a", "difference_bias2": -gap, "p_bias2": 0.01}
    run = Stored(comparisons=[pair], bias_variance={"method": ["a", "b"], "bias2": [2 + gap, 2]})
    assert claims.cuts(run, "a", "bias2", "b")[2] == verdict


@pytest.mark.parametrize(("size", "verdict"), [(4, "holds"), (7, "not shown"), (12, "fails")])
def test_far_fewer(size, verdict):
    folds = curves("bagging", lambda run: 1, members=lambda *_: 20)
    folds += curves("clustering", lambda run: 1, members=lambda run, _: size + (-1) ** run)
    assert claims.far_fewer(Stored(folds=folds))[2] == verdict


@pytest.mark.parametrize(("last", "verdict"), [(-1, "holds"), (0, "not shown"), (1, "fails")])
def test_every_k_means_every_k(last, verdict):
    errors = curves("clustering", test=lambda run, k: [0, -1, -1, last][k - 1] + (-1) ** run * k)
    assert claims.every_k_beats_one(Stored(curves=errors))[2] == verdict


@pytest.mark.parametrize(("outside", "verdict"), [(0, "consistent with"), (60, "fails")])
def test_a_range_of_sizes_can_be_refuted_but_not_proved(outside, verdict):
    run = Stored(curves=curves("s", lambda run: 9 if run < outside else 4))
    assert claims.sizes_within(run, "s", 2, 7)[2] == verdict


@pytest.mark.parametrize(("share", "verdict"), [(0.3, "holds"), (0.2, "not shown"), (0.1, "fails")])
def test_opposite_signs_count_only_beyond_those_of_random_members(share, verdict):
    own = curves(
        "s", opposite=lambda run, k: share + 0.02 * NOISE[run, k], correlation=lambda *_: 1
    )
    random = curves("r", opposite=lambda run, k: 0.2 + 0.02 * NOISE[run, 5 + k])
    assert claims.anticorrelated(Stored(curves=own + random), "s", "r")[2] == verdict


@pytest.mark.parametrize(
    ("same", "more", "verdict"),
    [
        (180, True, "holds"),
        (152, True, "not shown"),
        (130, True, "fails"),
        (130, False, "consistent with"),
        (60, False, "fails"),
    ],
)
def test_minima_coincide(same, more, verdict):
    steps = curves("s", validation=lambda run, k: -k, test=lambda run, k: -k if run < same else k)
    assert claims.minima_coincide(Stored(curves=steps), "s", 0.75, more)[2] == verdict
