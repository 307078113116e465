import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from ensemble_cli import run_experiment
from ensemble_cli.config import yaml_text
from ensemble_cli.methods import plugins
from ensemble_cli.methods.registry import METHODS
from tests.making import SMALL, ensemble, flats, plants

FIRST = """
from ensemble_cli.methods.method import Selector
from ensemble_cli.methods.registry import METHODS
{imports}

class First(Selector):
    '''The first few members.'''

    def select(self, pool):
        return pool.best.grow(range({size}))

METHODS["first"] = First
"""
RIVAL = """
from sklearn.linear_model import LogisticRegression, Ridge
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.methods.rival import rival

METHODS["ridge"] = rival({})
"""


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    before = dict(METHODS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    METHODS.clear()
    METHODS.update(before)


def write(folder, size=2, imports=""):
    (folder / "first.py").write_text(FIRST.format(size=size, imports=imports))
    (folder / "c.yaml").write_text(yaml_text.dump(SMALL | {"methods": ["bagging", "first"]}))


def members(folder):
    return pd.read_csv(folder / "results/small/summary.csv").set_index("method").members["first"]


def test_workers_run_it_and_an_edit_to_it_or_its_helper_recomputes_only_it(tmp_path):
    def run():
        return ensemble("run", "c.yaml", "--plugin", "first.py", "--jobs", 2, cwd=tmp_path).stderr

    write(tmp_path, "helper.SIZE", "import helper")
    (tmp_path / "helper.py").write_text("SIZE = 2")
    assert "up to date" not in run() and members(tmp_path) == 2 and "up to date" in run()
    (tmp_path / "helper.py").write_text("SIZE = 3  # more")
    assert "up to date" not in run() and members(tmp_path) == 3
    assert '"pools_trained": 0' in (tmp_path / "results/small/run.json").read_text()
    write(tmp_path, 4)
    assert "up to date" not in run() and members(tmp_path) == 4


def test_a_dask_worker_needs_no_copy_of_the_file(tmp_path):
    from distributed import LocalCluster

    write(tmp_path)
    plugins.load_plugins([tmp_path / "first.py"])
    (tmp_path / "first.py").unlink()
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        found = run_experiment(tmp_path / "c.yaml", scheduler=cluster.scheduler_address)
    assert found.summary.members.tolist() == [5, 2]


def test_a_config_alone_runs_no_code_and_results_are_read_without_it(program, tmp_path):
    write(tmp_path, imports="open('ran', 'w').close()")
    assert "unknown method 'first'" in program("run c.yaml", 2).err
    assert "unknown key" in program("run c.yaml --set plugin=first.py", 2).err
    assert not Path("ran").exists()
    assert "The first few members." in program("list --plugin first.py").out
    program("run c.yaml --plugin first.py")
    del METHODS["first"]
    assert "first" in program("table results").out and program("report results")


def test_its_model_predicts_without_it_and_select_uses_it(program, tmp_path):
    write(tmp_path)
    assert "first: 2 networks" in program.fit(flats(), "--plugin first.py", "first").out
    program.save(flats().eval("a = y + 1").eval("b = y - 2")[["a", "b", "y"]], "oof.csv")
    assert "first " in program("select oof.csv --target y --plugin first.py").out
    del METHODS["first"]
    assert len(program.predict(flats()).table) == 60


def test_a_rival_joins_compare_and_is_the_estimator_itself(program, monkeypatch):
    monkeypatch.setattr("ensemble_cli.api.table_config.COMPARED", ("linear",))
    Path("r.py").write_text(RIVAL.format("Ridge(30), LogisticRegression()"))
    program.save(table := flats().assign(part=["train", "test"] * 30), "t.csv")
    program("compare t.csv --target y --split part --plugin r.py")
    x, train = table[["year", "area"]], table.part == "train"
    x = (x - x[train].mean()) / x[train].std(ddof=0)
    theirs = Ridge(30).fit(x[train], table.y[train]).predict(x[~train])
    np.testing.assert_allclose(program("table results --predictions").table.ridge, theirs, 1e-5)
    assert "only for comparison" in program.fit(table, "--plugin r.py", "ridge", 2).err

    program.save(plants()[0], "p.csv")
    program("compare p.csv --target y --plugin r.py")
    assert np.ptp(pd.read_csv("results/p/summary.csv").log_loss) < 1e-4
    Path("r.py").write_text(RIVAL.format("Ridge()"))
    assert "no classifier" in program("compare p.csv --target y --plugin r.py", 2).said


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nimport nowhere", "p.py, line 2: ModuleNotFoundError"),
        ("def (", "SyntaxError"),
        ("x = 1", "adds no method"),
        (RIVAL.format("Ridge"), "takes estimators"),
        (RIVAL.replace("rival({})", "Ridge()"), "come from rival()"),
        (None, "no such file"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(program, source, message):
    if source:
        Path("p.py").write_text(source)
    assert message in program("list --plugin p.py", 2).err


def test_an_installed_package_adds_its_methods_and_a_broken_one_stops_nothing(tmp_path):
    write(tmp_path)
    (site := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "entry_points.txt").write_text(f"[{plugins.GROUP}]\nfirst = first:First\nbad = gone\n")
    (tmp_path / "first.py").rename(site.parent / "first.py")
    first, again = (
        ensemble("run", "c.yaml", cwd=tmp_path, env={"PYTHONPATH": str(site.parent)}).stderr
        for _ in range(2)
    )
    assert members(tmp_path) == 2 and "gone cannot be loaded" in first and "up to date" in again
