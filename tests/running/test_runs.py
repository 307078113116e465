"""Whole runs in this process: what must never change a number, and what must."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from ensemble_cli import InputError, run_experiment
from ensemble_cli.methods.method import Selector
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.running import unit as unit_module
from ensemble_cli.running.devices import gpu_would_gain
from ensemble_cli.running.plan import Plan
from ensemble_cli.running.source import Source, load_source
from ensemble_cli.storage.run import find_runs
from ensemble_cli.training.settings import TRAINERS
from tests.making import SIX, SMALL, config_of, houses

QUICK = {"levenberg-marquardt": 8, "backprop": 300, "bayesian": 12, "adam": 150}


def run(out=None, **changes):
    return run_experiment(SMALL | changes, out, jobs=1)


def run_table(folder, frame, target="y", **changes):
    frame.to_csv(folder / "t.csv", index=False)
    return run(data={"source": str(folder / "t.csv"), "target": target}, **changes)


def record(out):
    return json.loads((out / "small" / "run.json").read_text())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("trainer", "validation"), list(product(TRAINERS, [0.2, "out-of-bag", "cross-fit"]))
)
def test_every_method_learns_with_every_trainer_and_validation(trainer, validation):
    methods = [*SIX, "top-k", "random-k"] + ["stacking", "greedy", "gasen"] * (
        validation != "out-of-bag"
    )
    methods += ["negative-correlation"] * (trainer == "adam")
    training = {"trainer": trainer, "epochs": QUICK[trainer], "patience": 100}
    frames = run(
        training=training,
        validation=validation,
        methods=methods,
        protocol={"folds": 3, "repeats": 1},
    )
    assert list(frames.summary.method) == methods and (frames.summary.r2 > 0.4).all()
    sizes = frames.folds.pivot(index="fold", columns="method", values="members")
    assert (sizes["top-k"] == sizes.clustering).all() and (
        sizes["random-k"] == sizes.clustering
    ).all()


def test_adding_or_reordering_methods_changes_no_number():
    few = run(methods=["boosting", "clustering"]).folds
    many = run(methods=["random-k", "linear", *reversed(SIX)]).folds
    assert len(few.merge(many)) == len(few) == 12
    assert not set(few.mse) & set(run(methods=["boosting", "clustering"], seed=1).folds.mse)


@pytest.mark.parametrize("method", [name for name in METHODS if "-k" not in name])
def test_test_rows_influence_nothing(method, tmp_path):
    houses(60).to_csv(tmp_path / "t.csv", index=False)
    config = config_of(
        data={"source": str(tmp_path / "t.csv"), "target": "price"}, methods=[method],
        protocol={"kind": "holdout", "repeats": 1}, training={"trainer": "adam", "epochs": 5},
    )  # fmt: skip
    source = load_source(config)
    witness, *others = source.fold(config, (0, 0)).test
    inputs, target = source.dataset.inputs.copy(), source.dataset.target.copy()
    inputs[others], target[[witness, *others]] = [1e4, 7, np.nan, 3e4], -1e5
    changed = Source.of(replace(source.dataset, inputs=inputs, target=target), config)
    (unit,) = Plan(config, source, "cpu").units()
    before, after = (unit.execute(each).outcomes[method][0] for each in (source, changed))
    assert (before.predictions[0], before.members) == (after.predictions[0], after.members)
    assert before.metrics != after.metrics


def test_constant_and_tiny_columns_and_the_targets_scale(tmp_path):
    x, z = np.random.default_rng(0).random((2, 120))
    plain = run_table(
        tmp_path, pd.DataFrame({"c": 0, "x": x, "z": z, "y": x * z + x}), methods=["bagging"]
    )
    odd = pd.DataFrame(
        {
            "c": np.resize([0.3, 0.1 + 0.2], 120),
            "x": x * 1e-12,
            "z": z,
            "y": 1e6 * (x * z + x) - 1e9,
        }
    )
    scaled = run_table(tmp_path, odd, methods=["bagging"])
    assert plain.summary.r2[0] > 0.99
    assert scaled.summary.rmse[0] == pytest.approx(1e6 * plain.summary.rmse[0], rel=0.01)


def test_a_target_whose_errors_would_overflow_is_refused(tmp_path):
    with pytest.raises(InputError, match="Change its unit"):
        run_table(tmp_path, houses().eval("price = price * 1e200"), "price")


MEMORISING = {"network": {"hidden": [15]}, "training": {"epochs": 40}, "methods": ["bagging"]}


def test_group_folds_do_not_reward_recognising_a_group(tmp_path):
    rng, group, scores = np.random.default_rng(0), np.arange(500) % 50, []
    inputs = rng.normal(size=(50, 4))[group] + rng.normal(0, 0.01, (500, 4))
    by_group = {"kind": "group", "column": "g", "repeats": 1}
    for _ in range(6):  # any one random target has some chance relation to the inputs
        frame = pd.DataFrame(inputs).add_prefix("x").assign(y=rng.normal(size=50)[group])
        scores.append(
            run_table(tmp_path, frame.assign(g=group), protocol=by_group, **MEMORISING).summary.r2[
                0
            ]
        )
    assert np.mean(scores) < 0 and run_table(tmp_path, frame, **MEMORISING).summary.r2[0] > 0.8


def test_copies_of_a_row_do_not_make_noise_look_predictable(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5)), columns=[*"abcdy"])
    together, apart = (
        run_table(
            tmp_path,
            pd.concat([noise, noise]),
            protocol=protocol,
            bootstrap=False,
            validation="none",
            **MEMORISING,
        ).summary.r2[0]
        for protocol in ({"repeats": 1}, {"repeats": 1, "copies": "apart"})
    )
    assert together < 0 < apart


def test_a_cap_limits_every_method_and_its_cost_is_recorded():
    free, capped = run().summary, run(max_members=2).summary
    assert capped.members.max() == 2
    np.testing.assert_allclose(capped.uncapped_rmse, free.rmse)


def test_a_finished_run_and_an_added_selector_train_nothing(tmp_path, monkeypatch):
    fresh = run(methods=[*SIX, "top-k", "stacking"]).folds
    run(tmp_path)
    monkeypatch.setattr(unit_module, "train", None)
    run(tmp_path)
    assert not (tmp_path / "small" / ".earlier").exists()
    pd.testing.assert_frame_equal(run(tmp_path, methods=[*SIX, "top-k", "stacking"]).folds, fresh)


def test_a_users_method_is_recomputed_after_an_edit_from_the_stored_pools(tmp_path, monkeypatch):
    members = [0]

    class Mine(Selector):
        def select(self, pool):
            return pool.best.grow(members)

    monkeypatch.setitem(METHODS, "mine", Mine)
    methods = ["mine", {"method": "top-k", "size": "mine"}]
    assert run(tmp_path, methods=methods).summary.members.tolist() == [1, 1]
    members.append(1)
    assert run(tmp_path, methods=methods).summary.members.tolist() == [2, 2]
    assert record(tmp_path)["units"]["pools_trained"] == 0


def test_force_recomputes(tmp_path):
    run(tmp_path)
    run_experiment(SMALL, tmp_path, jobs=1, force=True)
    assert (
        record(tmp_path)["units"]["reused"] == 0 and record(tmp_path)["units"]["pools_trained"] == 6
    )


def test_an_edited_config_keeps_the_earlier_results_out_of_the_way(tmp_path):
    run(tmp_path)
    before = (tmp_path / "small" / "summary.csv").read_bytes()
    assert run(tmp_path, members=3).summary.members.max() == 3
    (kept,) = (tmp_path / "small" / ".earlier").iterdir()
    assert len(find_runs(tmp_path)) == 1 and find_runs(kept)[0].content("summary.csv") == before


def test_a_changed_data_file_is_never_answered_from_old_results(tmp_path):
    frame = houses()
    first = run_table(tmp_path, frame, "price", out=tmp_path).summary.mse
    frame.loc[3, "price"] += 500
    assert (run_table(tmp_path, frame, "price", out=tmp_path).summary.mse != first).all()


def test_damaged_units_and_tables_are_recomputed(tmp_path):
    expected, rng = run(tmp_path).folds, np.random.default_rng(0)
    for n, path in enumerate(sorted((tmp_path / "small" / "units").iterdir())):
        content = bytearray(path.read_bytes())
        content[rng.integers(len(content))] ^= 0x55
        path.write_bytes([content, content[:200], b""][n % 3])
    (tmp_path / "small" / "folds.csv").write_text("repeat,fold\n0,0\n")
    with pytest.raises(InputError, match="has changed"):
        find_runs(tmp_path)[0].table("folds")
    pd.testing.assert_frame_equal(run(tmp_path).folds, expected)


def test_a_run_of_a_newer_format_is_refused_and_left_alone(tmp_path):
    run(tmp_path)
    (tmp_path / "small" / "run.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer format"):
        run(tmp_path)
    assert (tmp_path / "small" / "summary.csv").exists()


def test_a_gpu_takes_all_folds_at_once_and_only_when_it_gains():
    small, wide = (
        config_of(),
        config_of(
            data="friedman1", methods=["bagging"], members=500, protocol={}, training={}, network={}
        ),
    )
    assert [len(unit.places) for unit in Plan(small, load_source(small), "cuda").units()] == [6, 6]
    assert not gpu_would_gain(small, load_source(small), fits=6, cores=2)
    assert gpu_would_gain(wide, load_source(wide), fits=10, cores=2)
    iterated = config_of(methods=["bagging"], members=5000, training={}, network={"hidden": [300]})
    assert not gpu_would_gain(iterated, load_source(iterated), fits=6, cores=2)


@pytest.mark.parametrize(
    ("rows", "fits", "cores", "gains"),
    [(3000, 1, 2, False), (200_000, 1, 2, True), (100_000, 10, 2, True), (100_000, 10, 64, False)],
)
def test_auto_takes_a_gpu_for_a_long_table(rows, fits, cores, gains):
    config = config_of(data={"source": "friedman1", "rows": rows}, methods=["auto"])
    assert gpu_would_gain(config, load_source(config), fits, cores) == gains
