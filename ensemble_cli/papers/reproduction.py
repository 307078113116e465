"""`ensemble reproduce`: one rerun of the papers' protocols, held against the shipped reference."""

import json
from dataclasses import dataclass
from pathlib import Path

from ensemble_cli.config.loading import load_configs
from ensemble_cli.errors import InputError, suggest
from ensemble_cli.output import Output
from ensemble_cli.papers import verdicts
from ensemble_cli.papers.telling import FILES, Findings
from ensemble_cli.papers.verdicts import FALSE_ALARMS, PAPERS
from ensemble_cli.resources import CONFIGS, DATA
from ensemble_cli.running.runner import Watcher, run_configs
from ensemble_cli.running.workers import Workers
from ensemble_cli.storage.run import Record, to_csv

REFERENCE = DATA / "reference.json"
MADE_FROM_REFERENCE = "This folder holds the reference's own results, which `make reference` writes"


@dataclass(frozen=True)
class Reproduction:
    findings: Findings
    csv: str
    checked: int
    drifted: list[str]


def protocols(paper: str | None = None, dataset: str | None = None) -> list[tuple[str, str]]:
    """Each (paper, data set) that was asked for."""
    every = [(p, name) for p in PAPERS if paper in (None, p) for name in verdicts.published()[p]]
    if chosen := [pair for pair in every if dataset in (None, pair[1])]:
        return chosen
    raise InputError(
        f"--dataset {dataset}: unknown. {suggest(dataset or '', {d for _, d in every})}"
    )


def paper_config(paper: str, dataset: str) -> Path:
    return CONFIGS / "papers" / f"{paper}-{dataset}.yaml"


def _holds_verdicts(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).startswith(b"paper,data")


def reproduce_papers(
    paper: str | None,
    dataset: str | None,
    seed: int,
    out: Path,
    workers: Workers,
    watcher: Watcher,
    force: bool = False,
) -> Reproduction:
    reference, chosen = json.loads(REFERENCE.read_bytes()), protocols(paper, dataset)
    if (out / "verdicts.md").exists():
        raise InputError(f"--out {out}: {MADE_FROM_REFERENCE}. Choose another folder.")
    for name in FILES:
        Output(out / f"{name}.csv", "a table of verdicts", _holds_verdicts, force).check()
    configs = [load_configs(paper_config(*pair), [f"seed={seed}"])[0] for pair in chosen]
    runs = run_configs(configs, out, workers, watcher, force)

    figures = {
        pair: (verdicts.figures_of(run), reference["figures"][run.name])
        for pair, run in zip(chosen, runs, strict=True)
    }
    tests = {
        (p, name): list(verdicts.drift_tests(*both, list(verdicts.published()[p][name])))
        for (p, name), both in figures.items()
    }
    checked = sum(map(len, tests.values()))
    cells: list[Record] = []
    drifted = []
    for pair, both in figures.items():
        adrift = [test for test in tests[pair] if not test["p"] >= FALSE_ALARMS / checked]
        cells += verdicts.judge(*pair, *both, adrift)
        drifted += [
            "{} {}, {method}: {name} {change:+.1%} (p = {p:.1g})".format(*pair, **test)
            for test in adrift
        ]
    claims, readings = (
        [row for row in reference[name] if (row["paper"], row["data"]) in chosen]
        for name in ("claims", "readings")
    )
    (findings := Findings(cells, claims, readings)).write(out)
    return Reproduction(findings, to_csv(cells, list(cells[0])), checked, drifted)
