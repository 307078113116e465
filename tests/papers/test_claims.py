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
