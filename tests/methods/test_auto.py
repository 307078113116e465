"""The steps of `auto`, one by one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from ensemble_cli import InputError
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.methods.auto import recipe as auto
from ensemble_cli.model.members.network import Network, Shape
from tests.making import make_fold, make_rows


def zero_targets(count):
    return replace(make_rows(count), target=np.zeros(count))


def parts_of(groups):
    rows = replace(make_rows(len(groups.ids)), groups=groups)
    return np.array(auto._parts(rows, np.random.default_rng(0)))


def test_every_row_is_left_out_once_and_groups_stay_whole():
    ids = np.arange(200) % 40
    parts = parts_of(Groups(ids))
    assert parts.sum(axis=1).tolist() == [40] * 5 and (parts.sum(axis=0) == 1).all()
    assert all(len(set(ids[part])) == 8 for part in parts)


def test_in_time_only_the_latest_fifth_is_left_out():
    (part,) = parts_of(Groups(np.arange(100)[::-1], timed=True))
    assert np.flatnonzero(part).tolist() == list(range(20))


def test_a_long_table_leaves_out_only_enough_parts():
    assert parts_of(Groups(np.arange(10_000))).sum(axis=1).tolist() == [2000, 2000]


def test_the_stack_is_near_the_constrained_optimum_and_drops_a_useless_kind():
    rng = np.random.default_rng(0)
    shared, *own = rng.normal(size=(4, 4000))
    residuals = np.array([shared + own[0], shared + 2 * own[1], 3 * shared + 3 * own[2]])
    best = minimize(
        lambda w: np.mean((w @ residuals) ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    weights = auto._stack(residuals[..., None], zero_targets(4000), rng)
    np.testing.assert_allclose(weights, best.x, atol=0.02)
    assert weights[2] == 0 and weights.sum() == pytest.approx(1)


def constant(value, inputs=1, checkpoints=()):
    weights = np.zeros((*checkpoints, inputs + 1), np.float32)
    weights[..., -1] = value
    return Network(Shape(inputs, (), "tanh"), weights)


def test_growth_takes_the_best_kind_first_and_ends_at_the_stacks_weights():
    families = [[constant(0)], [constant(1), constant(1), constant(1)], [constant(2)]]
    residuals = np.diag([3.0, 1.0, 2.0])
    choice = auto._grown(
        families, np.array([0.1, 0.6, 0.3]), residuals[..., None], zero_targets(3), np.ones(3, bool)
    )
    kinds = [[int(m.weights[-1]) for m in step.ensemble.members] for step in choice.steps]
    assert kinds == [[1], [1, 2], [0, 1, 2], [0, 1, 1, 2], [0, 1, 1, 1, 2]]
    np.testing.assert_allclose(choice.ensemble.weights, [0.1, 0.2, 0.2, 0.2, 0.3])
    assert choice.validation == pytest.approx((0.3**2 + 0.6**2 + 0.6**2) / 3)


def built(diverges):
    """Run the recipe with constants for networks. `diverges(round, n)` fails a request."""
    build, paths = auto.Auto().fit(make_fold()), None
    for round_ in range(4):
        try:
            requests = build.send(paths)
        except StopIteration as end:
            return end.value
        paths = [
            None if diverges(round_, n) else constant(0, 3, (1,)) for n in range(len(requests))
        ]
    raise AssertionError("the recipe has three rounds")


def test_diverged_networks_are_counted_in_every_round():
    assert built(lambda round_, n: False).diverged == 0
    assert built(lambda round_, n: n < 2 - round_ // 2).diverged == 5
    with pytest.raises(InputError, match="every network diverged"):
        built(lambda round_, n: True)
