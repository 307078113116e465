"""Estimates and comparisons must be true."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tests.making import flats


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_replicates_of_noise_are_not_predictable(program, rng):
    cases = np.tile(rng.normal(size=(40, 6)), (5, 1))
    table = pd.DataFrame(cases, columns=[*"abcdey"]).assign(
        y=lambda t: t.y + rng.normal(0, 0.05, 200)
    )
    done = program.fit(table, "--set members=4", "bagging")
    assert done.figure("R²") < 0.1 and "They stay together" in done.said
    new = pd.DataFrame(rng.normal(size=(500, 6)), columns=[*"abcdey"])
    bounds = program.predict(new, "--interval 0.9").table
    assert new.y.between(bounds.lower, bounds.upper).mean() > 0.8


@pytest.mark.parametrize("kind", ["factorial", "nested labels", "zeros and ones"])
def test_inputs_that_new_rows_will_repeat_are_learnt_from(program, rng, kind):
    cell = np.arange(240) % 12
    inputs = pd.DataFrame(np.array(list(product([10, 20, 40], [1, 2], [0.5, 0.7])))[cell])
    if kind != "factorial":
        inputs = pd.DataFrame(
            {"town": [f"t{n}" for n in cell], "land": [f"l{n % 4}" for n in cell]}
        )
    y = rng.normal(size=12)[cell] + rng.normal(0, 0.1, 240)
    table = inputs.add_prefix("x").assign(y=(y > 0) * 1 if kind == "zeros and ones" else y)
    done = program.fit(table, "--set members=4", "bagging")
    assert done.figure("R²") > 0.7 and "may fall on both sides" in done.said
    if kind != "zeros and ones":
        assert program.fit(table, "--set protocol.copies=inputs").figure("R²") < 0.5


def test_a_far_worse_method_is_told_from_the_best_among_many(program, rng):
    a, b = rng.uniform(-1, 1, (2, 80))
    program.save(
        pd.DataFrame({"a": a, "b": b, "y": 3 * a * b + a + rng.normal(0, 0.1, 80)}), "t.csv"
    )
    same = ",".join(f"{{method: bagging, label: b{n}}}" for n in range(9))
    program(f"compare t.csv --target y --set members=5 --set 'methods=[linear,{same}]'")
    marks = program("table results --format csv").table.set_index("method").mark
    assert pd.isna(marks["linear"]) and (marks.drop("linear") == "best").all()
    assert pd.read_csv("results/t/comparisons.csv").p.min() > 0.05  # five folds alone cannot tell


@pytest.mark.parametrize("formula", ["a + b", "a * b", "a + b - c"])
def test_inputs_that_add_up_to_the_target_are_named_as_a_leak(program, rng, formula):
    table = pd.DataFrame(rng.integers(1, 500, (60, 5)), columns=[*"abcde"]).eval(f"y = {formula}")
    names = "'a', 'b' and 'c'" if "c" in formula else "'a' and 'b'"
    assert f"of {names}, which looks like a leak" in program.fit(table).said


def test_a_strong_honest_signal_is_no_leak(program):
    done = program.fit(flats(noise=3))
    assert done.figure("R²") > 0.998 and "leak" not in done.said


def test_the_intervals_of_auto_cover_new_rows(program):
    program.fit(flats(300, noise=10), method="auto")
    new = flats(3000, seed=1, noise=10)
    bounds = program.predict(new, "--interval 0.9").table
    assert 0.86 < new.y.between(bounds.lower, bounds.upper).mean() < 0.95
