import io
import json

import pandas as pd
import pytest
import torch
import yaml

from ensemble_cli.config.schema import BUILT_IN
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.training.settings import TRAINERS
from tests.making import ROOT, SIX, SMALL, ensemble


def test_a_shipped_config_runs_by_name_and_its_resolved_config_reruns(tmp_path):
    shown = ensemble(
        "run", "boston", "--set", "members=3", "--set", "protocol.repeats=2", cwd=tmp_path
    )
    assert "bias² + noise" in shown.stdout and "Left out 'B'" in shown.stderr
    folder = tmp_path / "results" / "boston"
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary.method) == SIX and summary.mse.between(8, 25).all()
    assert json.loads((folder / "run.json").read_text())["data"]["inputs"] == 12
    assert "up to date" in ensemble("run", folder / "config.yaml", cwd=tmp_path).stderr
    table = pd.read_csv(
        io.StringIO(ensemble("table", "results", "--format", "csv", cwd=tmp_path).stdout)
    )
    pd.testing.assert_frame_equal(table[summary.columns], summary)


def test_a_sweep_with_an_awkward_name_is_shown_side_by_side_as_text(tmp_path):
    name = "<b>a_b & 50%</b>"
    config = SMALL | {"name": name, "methods": ["single", "bagging"], "sweep": {"members": [2, 4]}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    shown = ensemble("run", "c.yaml", "--jobs", 1, cwd=tmp_path).stdout
    assert f"{name}-members=2" in shown and "rank" in shown
    assert len(list((tmp_path / "results").glob("*/run.json"))) == 2
    ensemble("report", "results", cwd=tmp_path)
    page = (tmp_path / "results" / "report.html").read_text()
    assert "&lt;b&gt;a_b &amp; 50%&lt;/b&gt;-members=4" in page and name not in page


def test_init_writes_a_config_that_runs_and_never_overwrites(tmp_path):
    ensemble("init", "mine", cwd=tmp_path)
    assert "exists" in ensemble("init", "mine", cwd=tmp_path, status=2).stderr
    shown = ensemble("run", "mine.yaml", "--set", "members=2", "--jobs", 1, cwd=tmp_path)
    assert shown.stdout.startswith("mine")


def test_list_names_everything_within_80_columns():
    shown = ensemble("list").stdout
    assert set(shown.split()) >= {*METHODS, *TRAINERS, *BUILT_IN, "fu-boston"}
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "bostn"], "Did you mean 'boston'"),
        (["run", "plane", "ozone", "--set", "data.rows=50"], "ozone.yaml with --set: data.rows"),
        (["run", "plane", "plane"], "2 configs are named"),
        (["run", "ozone", "--set", "protocol.folds=400"], "fewer folds"),
        (["run", "ozone", "--set", "members"], "KEY=VALUE"),
        (["table", "nowhere"], "no such folder"),
        (["reproduce", "navone", "--dataset", "plane"], "ozone"),
    ],
)
def test_bad_input_exits_2_before_anything_is_written(tmp_path, arguments, message):
    assert message in ensemble(*arguments, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_exits_2(tmp_path):
    assert (
        "no CUDA GPU" in ensemble("run", "plane", "--device", "cuda", cwd=tmp_path, status=2).stderr
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_run_of_any_format_still_opens(name):
    shown = ensemble("table", ROOT / "tests" / "fixtures" / name, "--format", "csv").stdout
    stored = pd.read_csv(ROOT / "tests" / "fixtures" / name / "run" / "summary.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(shown))[stored.columns], stored)
