"""The docs' commands, programs and configs, run as they stand."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from ensemble_cli.config import yaml_text
from ensemble_cli.config.loading import make_configs
from tests.making import ROOT, ensemble

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    return tmp_path


def test_the_tutorial(checkout):
    for block in blocks("tutorial.md", "sh"):
        ensemble(*shlex.split(block)[1:], cwd=checkout)
    printed = python(blocks("tutorial.md", "python")[0], checkout)
    predicted = pd.read_csv(checkout / "results" / "predictions.csv")
    assert float(printed.strip("[ ").split()[0]) == pytest.approx(predicted.prediction[0])
    assert pd.read_csv(checkout / "data" / "ozone.csv").O3.corr(predicted.prediction) > 0.8
    assert {"report.html", "ozone.onnx"} <= {path.name for path in (checkout / "results").iterdir()}


def test_the_python_api(checkout):
    assert "neuralbag" in python(blocks("models.md", "python")[0], checkout)


def test_a_new_method_takes_under_30_lines(checkout):
    (code,) = blocks("architecture.md", "python")
    assert len(code.splitlines()) < 30
    *_, bagging, near_best = (line.split() for line in python(code, checkout).splitlines())
    assert near_best[1] == "near-best" and float(near_best[3]) < float(bagging[3]) == 20


def test_the_example_configs_are_valid():
    configs = [
        make_configs(yaml_text.parse(text, ""), (), "") for text in blocks("config.md", "yaml")
    ]
    assert list(map(len, configs)) == [1, 1, 4]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
