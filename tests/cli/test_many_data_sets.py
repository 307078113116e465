import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from ensemble_cli.config import yaml_text
from ensemble_cli.config.loading import make_configs
from tests.making import flats

METHODS = ["single", "bagging", "clustering", "sequential", "top-k", "random-k", "linear"]
QUICK = {"protocol": {"folds": 2, "repeats": 1}, "members": 4, "training": {"epochs": 4}}


def run(program, sets, **more):
    for seed in range(sets):
        program.save(flats(40, seed, noise=0.1), f"set_{seed}.csv")
    data = [{"source": f"set_{seed}.csv", "target": "y"} for seed in range(sets)]
    Path("s.yaml").write_text(yaml_text.dump(QUICK | {"data": data, "methods": METHODS} | more))
    return program("run s.yaml")


def test_ten_data_sets_give_rank_tests_a_diagram_and_one_latex_table(program):
    printed = run(program, 10)
    errors = program("table results --format csv").table.pivot(
        index="dataset", columns="method", values="mse"
    )
    assert f"χ² = {stats.friedmanchisquare(*errors.to_numpy().T).statistic:.2f}" in printed.out
    assert re.search(rf"single +{errors.rank(axis=1).single.mean():.2f}", printed.out)
    assert re.search(r"linear +1.00 +10 +0 +a·", printed.out) and "\nset_9 " in printed.out
    assert max(map(len, printed.out.splitlines())) <= 80

    latex = program("table results --format latex").out
    first = latex.partition(r"\end{table}")[0]
    assert latex.count(r"\begin{table}") == 3 and first.count(r"set\_") == 10
    assert all(name in first for name in METHODS) and first.count("(4.0)") >= 10
    assert program("table results --format latex --details").out.count(r"\begin{table}") > 20
    if shutil.which("pdflatex"):
        Path("t.tex").write_text(
            rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, capture_output=True)


def test_a_sweep_is_ranked_within_each_setting_and_drawn_against_its_value(program):
    printed = run(program, 3, methods=[*METHODS[:2], "linear"], sweep={"members": [2, 8]})
    assert "Ranks over 3 data sets at members=2" in printed.out and "over 6" not in printed.out
    assert "\nset_1, 8 " in printed.out
    program("report results")
    drawn = {path.stem for path in Path("results/figures").glob("*.pdf")}
    assert drawn == {f"critical-difference-members={n}" for n in (2, 8)} | {
        "error-by-members-swept"
    }
    page = Path("results/report.html").read_text()
    assert page.index("at members=2, linear has the best mean rank") < page.index("<table")
    assert "up to date" in program("run results/s-set_1,members=8/config.yaml").err


def test_runs_on_one_data_set_get_no_test_over_data_sets(program):
    run(program, 1, methods=METHODS[:3])
    for name in "ab":
        program(f"run results/s-set_0/config.yaml --set name={name} --set seed={ord(name)}")
    shown = program("table results").out
    assert "Ranks over 3 runs" in shown and "Friedman" not in shown
    assert len(pd.read_csv("results/a/summary.csv")) == 3


@pytest.mark.parametrize(
    ("data", "settings", "names"),
    [
        (["ozone", "plane"], [], ["ozone", "plane"]),
        (["plane", {"source": "plane", "noise": 1}], [], ["plane", "plane-1"]),
        (["a/t.csv", "b/t.csv"], ["data.target=y"], ["t", "t-2"]),
        (["ozone", "plane"], ["data.1.rows=50"], ["ozone", "plane"]),
    ],
)
def test_each_listed_data_set_has_a_short_name_of_its_own(data, settings, names):
    configs = make_configs({"name": "c", "data": data}, settings, "")
    assert [each.name for each in configs] == [f"c-{name}" for name in names]
