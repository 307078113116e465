"""The check, at full size, on the quickest data set of each paper."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ensemble_cli.cli.main import app
from ensemble_cli.methods import clustering
from ensemble_cli.methods.neuralbag import NeuralBag
from ensemble_cli.papers import reproduction, verdicts
from ensemble_cli.papers.reproduction import REFERENCE, protocols
from ensemble_cli.papers.telling import Findings
from tests.making import ROOT


def check(out, paper, dataset):
    arguments = [
        "reproduce",
        paper,
        "--dataset",
        dataset,
        "--check",
        "--out",
        str(out),
        "--jobs",
        "1",
    ]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_check_passes_and_fails_when_clustering_keeps_the_worst(tmp_path, monkeypatch):
    before = REFERENCE.read_bytes()
    assert check(tmp_path / "sound", "fu", "ozone").exit_code == 0
    cells = pd.read_csv(tmp_path / "sound" / "reproduction.csv")
    assert list(cells.columns[:8]) == [
        "paper",
        "dataset",
        "method",
        "quantity",
        "published",
        "measured",
        "spread",
        "verdict",
    ]
    assert len(cells) == 6 and 18.81 in set(cells.published)
    assert Findings.stored(tmp_path / "sound").details()[0].title == "Fu et al.: test MSE"

    best_of_each = clustering.best_of_each
    monkeypatch.setattr(
        clustering, "best_of_each", lambda labels, errors: best_of_each(labels, -errors)
    )
    broken = check(tmp_path / "broken", "fu", "ozone")
    assert broken.exit_code == 1 and "Drifted: fu ozone, clustering" in broken.stderr
    assert REFERENCE.read_bytes() == before


def test_the_check_fails_when_neuralbag_never_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr(
        NeuralBag, "select", lambda self, pool: pool.at([-1] * len(pool)).grow(range(len(pool)))
    )
    broken = check(tmp_path, "navone", "ozone")
    assert broken.exit_code == 1
    assert all("neuralbag" in line for line in broken.stderr.splitlines() if "Drifted" in line)


def test_a_verdict_allows_for_the_spread_and_the_last_printed_digit():
    # Mean 10, s = 1, t(0.975, 2) = 4.303: the margin is 4.303·√(4/3) = 4.968.
    reruns = [9, 10, 11]
    assert verdicts.agrees("14.97", 10, reruns) and not verdicts.agrees("14.98", 10, reruns)
    assert verdicts.agrees("15", 10, reruns) and not verdicts.agrees("15.0", 9.9, reruns)


def test_a_ruined_rerun_cannot_make_any_figure_agree():
    figures = {
        name: {"mse": [20, 21, 19, 20, 900], "members": [5] * 5}
        for name in ("bagging", "boosting", "clustering")
    }
    cell = next(verdicts.judge("fu", "boston", figures, figures))
    assert (cell["published"], cell["verdict"], cell["ruined"]) == ("42.60", "differs", 1)


def test_a_sound_rerun_alarms_at_the_stated_rate():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(1000):
        errors = np.exp(rng.normal(np.arange(10), 0.1, (11, 10)))
        now, before = (
            {"a": {"folds": each, "members": [5] * len(each)}} for each in (errors[:1], errors[1:])
        )
        size, error = verdicts.drift_tests(now, before, ["a"])
        alarms.append(error["p"] < 0.05)
        assert size["p"] > 0.99
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.02)


def test_the_committed_tables_are_the_references():
    figures = json.loads(REFERENCE.read_text())["figures"]
    cells = pd.DataFrame(
        cell
        for paper, dataset in protocols()
        for cell in verdicts.judge(paper, dataset, *[figures[f"{paper}-{dataset}"]] * 2)
    )
    committed = pd.read_csv(ROOT / "results" / "papers" / "reproduction.csv")
    np.testing.assert_allclose(committed.measured, cells.measured)
    assert list(committed.verdict) == list(cells.verdict) and (cells.reruns >= 10).all()


def test_the_summary_is_short_and_each_verdict_follows_from_its_row(program, monkeypatch):
    found = Findings.stored(ROOT / "results" / "papers")
    for cell in found.cells:
        cell["measured"] = 1.01 * float(cell["measured"])
    result = reproduction.Reproduction(found, "", 0, [])
    monkeypatch.setattr(reproduction, "reproduce_papers", lambda *_: result)
    lines = program("reproduce").out.splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 80 and "published errors agree" in lines[0]
    details = program("reproduce --details").out
    assert "sequential-stop beats simple" in program("reproduce --details --format markdown").out
    rows = re.findall(
        r"([\d.]+) +[\d.]+ +(?:[\d.]+ +)?([\d.]+)–([\d.]+) +(agrees|differs)", details
    )
    assert len(rows) == len(found.cells)
    for paper, low, high, verdict in rows:
        assert (float(low) <= float(paper) <= float(high)) == (verdict == "agrees")
