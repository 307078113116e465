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
    written = {path.name for path in (checkout / "results").iterdir()}
    assert {"report.html", "ozone.html", "ozone.onnx"} <= written


def test_the_python_api(checkout):
    assert "neuralbag" in python(blocks("models.md", "python")[0], checkout)


def test_the_inspection_tools_and_shap(checkout):
    top, gaps = python(blocks("uncertainty.md", "python")[0], checkout).splitlines()
    assert top in pd.read_csv(checkout / "data" / "ozone.csv").corr().O3.nlargest(3)
    assert all(abs(float(gap)) < 1e-6 for gap in gaps.strip("[]").split())


def test_a_new_selector_and_a_rival_are_compared_on_many_data_sets(checkout):
    selector, rival = blocks("research.md", "python")
    assert len(selector.splitlines()) < 30 and len(rival.splitlines()) < 10
    (checkout / "near_best.py").write_text(selector)
    (checkout / "rival.py").write_text(rival)
    (checkout / "study.yaml").write_text(blocks("research.md", "yaml")[0])
    lines = blocks("research.md", "sh")[0].splitlines()
    *_, latex = [ensemble(*shlex.split(line)[1:], cwd=checkout).stdout for line in lines]
    assert "near-best" in latex and "Friedman test" in latex
    assert (checkout / "results" / "figures" / "critical-difference.pdf").exists()
    sizes = pd.read_csv(checkout / "results/study-boston/summary.csv").set_index("method").members
    assert sizes["near-best"] < sizes["bagging"] == 20
    assert "extra-trees" in ensemble("list", "--plugin", "rival.py", cwd=checkout).stdout


def test_the_example_configs_are_valid():
    configs = [
        make_configs(yaml_text.parse(text, ""), (), "") for text in blocks("config.md", "yaml")
    ]
    assert list(map(len, configs)) == [1, 1, 4]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
