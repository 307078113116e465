"""The same numbers with any workers, and after any interruption."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from ensemble_cli import archive
from ensemble_cli.storage.unit_cache import UnitCache
from tests.making import ENSEMBLE, SMALL, ensemble

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")
pytestmark = pytest.mark.xdist_group("survival")
LONGER = SMALL | {"protocol": {"folds": 5, "repeats": 8}, "training": {"epochs": 60}}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "small.yaml"
    path.write_text(yaml.safe_dump(LONGER))
    return path


@pytest.fixture(scope="module")
def expected(config):
    ensemble("run", config, "--out", config.parent, "--jobs", 1)
    return folds(config.parent)


def folds(out):
    return (out / "small" / "folds.csv").read_text()


def start(config, out, *options):
    command = [ENSEMBLE, "run", config, "--out", out, *options]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stored(out):
    return len(list(out.glob("small/units/*.npz")))


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_two_commands_with_two_workers_each_share_one_folder(config, expected, tmp_path):
    both = [start(config, tmp_path, "--jobs", "2") for _ in range(2)]
    notes = "".join(each.communicate()[1] for each in both)
    assert [each.returncode for each in both] == [0, 0] and notes.count("up to date") == 1
    assert folds(tmp_path) == expected


def test_kill_at_random_moments_loses_no_finished_work_and_leaves_no_worker(
    config, expected, tmp_path
):
    rng = random.Random(0)
    for jobs in "121":
        goal, running = (
            stored(tmp_path) + rng.randint(1, 30),
            start(config, tmp_path, "--jobs", jobs),
        )
        wait_until(lambda goal=goal: stored(tmp_path) >= goal)
        workers = psutil.Process(running.pid).children(recursive=True)
        running.kill()
        running.communicate()
        wait_until(lambda workers=workers: gone(workers))
    assert "unfinished" in ensemble("table", tmp_path).stdout.lower()
    assert "units reused" in ensemble("run", config, "--out", tmp_path).stderr
    assert folds(tmp_path) == expected


@pytest.mark.parametrize(
    ("jobs", "moment"), [("1", "training"), ("2", "training"), ("2", "starting")]
)
def test_ctrl_c_stops_everything_and_says_how_to_go_on(config, tmp_path, jobs, moment):
    running = start(
        config,
        tmp_path,
        "--jobs",
        jobs,
        "--set",
        "protocol.repeats=500",
        "--set",
        "methods=[bagging]",
    )
    parent = psutil.Process(running.pid)
    wait_until(lambda: stored(tmp_path) if moment == "training" else len(parent.children(True)) > 2)
    workers = parent.children(recursive=True)
    os.killpg(running.pid, signal.SIGINT)
    message = running.communicate()[1]
    assert (
        running.returncode == 130 and "same command again" in message and "Traceback" not in message
    )
    wait_until(lambda: gone(workers))


def test_ctrl_c_while_a_unit_is_stored_waits_for_the_file(tmp_path, monkeypatch, request):
    def interrupted(*arguments, save=archive.save):
        signal.raise_signal(signal.SIGINT)
        save(*arguments)

    monkeypatch.setattr(archive, "save", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        UnitCache(tmp_path).save_pools("ab", [[None]])
    assert UnitCache(tmp_path).pools("ab") == [[None]]


def test_workers_load_no_code_from_the_working_folder(config, expected, tmp_path):
    (tmp_path / "ensemble_cli").mkdir()
    (tmp_path / "ensemble_cli/__init__.py").write_text("raise SystemExit('another version')")
    command = [ENSEMBLE, "run", config, "--out", tmp_path, "--jobs", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and folds(tmp_path) == expected, done.stderr


def test_a_full_disk_gives_a_message_and_never_a_table(config, expected, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    command = [ENSEMBLE, "run", config, "--out", tmp_path, "--jobs", "1"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=small_disk)
    assert done.returncode == 2 and "File too large" in done.stderr and not done.stdout
    assert not list(tmp_path.rglob("*.partial"))
    ensemble(*command[1:])
    assert folds(tmp_path) == expected


@contextmanager
def cluster(folder, *options):
    """A scheduler and two workers on loopback, started as the docs say."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    dask, quiet = (
        Path(sys.executable).with_name("dask"),
        ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = [
        dask,
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--nthreads",
        "1",
        "--no-nanny",
        *quiet,
    ]
    commands = [[dask, "scheduler", "--host", address, *quiet, *options], worker, worker]
    processes = [subprocess.Popen(each, cwd=folder, stderr=subprocess.DEVNULL) for each in commands]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_gives_the_same_numbers_even_if_a_worker_is_killed(config, expected, tmp_path):
    with cluster(tmp_path) as (address, (scheduler, worker, _)):
        ensemble("run", config, "--out", tmp_path / "whole", "--scheduler", address)
        running = start(config, tmp_path / "hurt", "--scheduler", address)
        wait_until(lambda: stored(tmp_path / "hurt"))
        assert running.poll() is None
        worker.kill()
        assert "Traceback" not in running.communicate(timeout=90)[1] and running.returncode == 0

        running = start(config, tmp_path / "lost", "--scheduler", address)
        wait_until(lambda: stored(tmp_path / "lost"))
        scheduler.kill()
        said = running.communicate(timeout=90)[1]
        assert "was lost" in said and "Traceback" not in said and running.returncode == 2
    assert "units reused" in ensemble("run", config, "--out", tmp_path / "lost").stderr
    assert all(folds(tmp_path / name) == expected for name in ("whole", "hurt", "lost"))


def test_a_scheduler_without_the_package_is_named(config, tmp_path):
    (tmp_path / "bare.py").write_text("import sys; sys.modules['ensemble_cli'] = None")
    with cluster(tmp_path, "--preload", "bare.py") as (address, _):
        refused = ensemble("run", config, "--out", tmp_path, "--scheduler", address, status=2)
    assert "Install this version of ensemble" in refused.stderr
