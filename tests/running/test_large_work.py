"""What keeps large work within the machine, and its user informed."""

import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ensemble_cli import EnsembleRegressor, memory, run_experiment
from ensemble_cli.cli import terminal
from ensemble_cli.running import workers
from ensemble_cli.running.runner import Watcher
from ensemble_cli.training import adam
from ensemble_cli.training.batching import train
from ensemble_cli.training.settings import Adam
from tests.making import SMALL, flats, make_fold, rmse


def test_work_that_cannot_fit_is_refused_with_its_size(program, monkeypatch):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 8e9)
    settings = "--set members=10000 --set training=adam --set network.hidden=[4096,4096]"
    said = program(f"run ozone {settings}", 2).said
    assert float(re.search(r"at least ([\d,.]+) GB", said)[1].replace(",", "")) > 8
    assert "this machine has 8.0 GB" in said and not Path("results").exists()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_that_cannot_fit_is_not_read(program, monkeypatch, suffix):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 1000)
    getattr(flats(), f"to_{suffix}")(f"t.{suffix}")
    assert f"t.{suffix} needs at least" in program(f"fit t.{suffix} --target y --out m", 2).said


def test_by_default_no_more_workers_start_than_memory_holds(monkeypatch):
    started = []
    monkeypatch.setattr(memory, "machine_bytes", lambda: 10e9)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr(workers, "_in_processes", lambda jobs, count, _: started.append(count))
    jobs = [workers.Job(None, None, None, least_bytes=10**9)] * 20
    for asked in (None, 8):
        workers.Workers(asked).run(jobs, False, None)
    assert started == [2, 8]


def test_a_table_of_many_labels_gets_their_effects_and_few_inputs():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(60, size=(5000, 20)), rng.normal(size=(20, 60))
    signal = effects[np.arange(20), codes].sum(axis=1)
    x, y = pd.DataFrame(codes).map("k{}".format).add_prefix("c"), signal + rng.normal(size=5000)
    model = EnsembleRegressor("linear").fit(x[:4000], y[:4000])
    assert len(model.model_.predictors[0].preprocessing.source) < 60
    assert rmse(model.predict(x[4000:]), signal[4000:]) < 0.2 * signal.std()


@pytest.mark.parametrize("lane_units", [adam.KERNEL_UNITS, 0], ids=["lanes", "tensors"])
def test_adam_learns_the_same_from_a_table_too_long_to_keep(lane_units, monkeypatch):
    monkeypatch.setattr(adam, "KERNEL_UNITS", lane_units)
    requests = make_fold(training=Adam(epochs=3), members=3, ramps=4).pool_requests
    kept = train(requests)
    monkeypatch.setitem(adam.TABLE_CELLS, "cpu", 0)
    for one, other in zip(kept, train(requests), strict=True):
        np.testing.assert_array_equal(one.weights, other.weights)


def test_a_fit_reports_its_progress_in_small_steps_and_the_time_left(program, monkeypatch):
    heard = []
    monkeypatch.setattr(Watcher, "progress", lambda _, total: nullcontext(heard.append))
    noisy = flats(noise=50)
    EnsembleRegressor(effort=0.05, max_members=1).fit(noisy[["year", "area"]], noisy.y)
    assert sum(heard) == approx(1) and 0 < min(heard) <= max(heard) < 0.2
    assert "left" not in program.fit(flats()).err
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    assert re.search(r"Training: \d+% done, about 0:00:\d\d left", program.fit(flats()).err)


def test_a_finished_run_keeps_only_the_units_that_it_needs(tmp_path):
    def units(folder, **changes):
        run_experiment(SMALL | changes, tmp_path / folder, jobs=1)
        return {path.name for path in (tmp_path / folder / "small" / "units").iterdir()}

    first = units("edited")
    (tmp_path / "edited/small/units/mine.npz").write_text("the user's")
    assert units("edited", seed=5) == units("fresh", seed=5) | {"mine.npz"}
    assert first.isdisjoint(units("fresh", seed=5))
