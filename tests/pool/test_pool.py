from dataclasses import replace

import numpy as np
import pytest

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.errors import InputError
from ensemble_cli.pool import pool as pool_module
from ensemble_cli.pool.fold import PoolSpec
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.training.settings import Adam, Architecture, Backprop, LevenbergMarquardt
from tests.making import make_fold, make_rows, pool_of


def trained_pool(fold):
    return in_lockstep([fold.pool()])[0]


@pytest.mark.parametrize("validation", [0.2, "out-of-bag", "cross-fit"])
@pytest.mark.parametrize("seed", range(5))
def test_no_network_validates_on_a_group_that_it_trains_on(validation, seed):
    groups = Groups.of(np.random.default_rng(seed).integers(20, size=60))
    requests = make_fold(
        replace(make_rows(), groups=groups), validation=validation, seed=seed
    ).pool_requests
    assert any(request.held_out.any() for request in requests)
    for request in requests:
        assert not set(groups.ids[request.held_out]) & set(groups.ids[request.counts > 0])
        assert len(set(zip(groups.ids, request.counts, strict=True))) == groups.count


def test_a_share_is_split_off_before_the_bootstrap():
    fold = make_fold(make_rows(1000), members=10)
    assert fold.set_aside.sum() == 200
    for request in fold.pool_requests:
        assert request.counts.sum() == 800
        assert not request.counts[fold.set_aside].any()
        assert np.count_nonzero(request.counts) / 800 == pytest.approx(0.632, abs=0.05)


def test_in_time_the_latest_rows_validate():
    times = np.random.default_rng(0).permutation(60)
    fold = make_fold(replace(make_rows(), groups=Groups.of(times, timed=True)))
    assert sorted(times[fold.set_aside]) == list(range(48, 60))


def test_cross_fit_scores_a_member_only_on_rows_it_never_saw():
    rows = replace(make_rows(40), target=np.float32(np.random.default_rng(1).normal(size=40)))
    fold = make_fold(
        rows, LevenbergMarquardt(epochs=60), 2, "cross-fit", bootstrap=False, hidden=[20]
    )
    pool = trained_pool(fold)
    memorised = pool.members[0].path.at(-1).predict(rows.inputs)[:, 0] - rows.target
    assert len(pool) == 2 and pool.best.held_out.all()
    assert np.mean(memorised**2) < 0.05 and np.mean(pool.residuals(0, -1) ** 2) > 1


def test_rows_that_every_member_trained_on_are_masked_not_predicted_as_zero():
    pool = pool_of(
        [[[1, 9, 9, 9]], [[3, 2, 9, 9]], [[9, 9, 4, 9]]],
        [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0]],
        100,
    )
    assert pool.best.choose([0, 1, 2]).validation == pytest.approx((2**2 + 2**2 + 4**2) / 3)
    assert pool.best.choose([0, 1]).validation == pytest.approx((2**2 + 2**2) / 2)
    np.testing.assert_allclose(pool.best.errors, [1, 6.5, 16])


def test_a_pool_too_large_to_keep_its_residuals_gives_the_same(monkeypatch):
    kept = trained_pool(make_fold(validation="out-of-bag")).best
    monkeypatch.setattr(pool_module, "KEPT_CELLS", 0)
    again = trained_pool(make_fold(validation="out-of-bag")).best
    assert kept.checkpoints == again.checkpoints
    np.testing.assert_allclose(kept.residuals, again.residuals, atol=1e-6)


def test_a_mixed_pool_interleaves_its_kinds_and_aligns_their_checkpoints():
    kinds = (
        (Architecture(hidden=[3]), LevenbergMarquardt(epochs=4), 2),
        (Architecture(hidden=[5, 5], activation="relu", ramps=4), Adam(epochs=10), 3),
    )
    pool = trained_pool(replace(make_fold(), pool_spec=PoolSpec(kinds)))
    assert [member.path.shape.inputs for member in pool.members] == [3, 15, 3, 15, 15]
    assert {len(member.path.weights) for member in pool.members} == {10}


def test_diverged_members_are_left_out_and_counted():
    kinds = tuple((Architecture(), Backprop(epochs=20, rate=rate), 2) for rate in (0.01, 50))
    pool = trained_pool(replace(make_fold(), pool_spec=PoolSpec(kinds)))
    assert (len(pool), pool.diverged) == (2, 2)
    assert np.isfinite(pool.best.choose([0, 1]).validation)


@pytest.mark.parametrize("training", [Backprop(epochs=20, rate=50), Adam(epochs=20, rate=1e4)])
def test_if_all_diverge_the_error_names_the_setting(training):
    with pytest.raises(InputError, match=r"Lower training\.rate"):
        trained_pool(make_fold(training=training))
