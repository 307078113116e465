"""`make reference`: rerun both papers many times; write data/reference.json and results/papers."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from ensemble_cli import files
from ensemble_cli.config.loading import load_configs
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.generated import GENERATED
from ensemble_cli.papers import verdicts
from ensemble_cli.papers.claims import CLAIMS, beats
from ensemble_cli.papers.reproduction import REFERENCE, paper_config, protocols
from ensemble_cli.papers.telling import Findings
from ensemble_cli.papers.verdicts import HEADLINE
from ensemble_cli.report.figures import write_figures
from ensemble_cli.report.formats import render
from ensemble_cli.running.runner import Watcher, run_configs
from ensemble_cli.running.workers import Workers
from ensemble_cli.storage.run import Record, Run
from ensemble_cli.storage.run_writer import copy_small_files

SEED = 1  # not the default of `reproduce`, whose rerun is therefore a fresh one
RERUNS, OTHER_RERUNS = 20, 10
BUILT = "as built"
READINGS = {
    "fu": {
        BUILT: [],
        "random start": ["methods.3.start=random"],
        "shuffled": ["protocol.shuffle=true"],
        "scaled": ["scaling=symmetric"],
        "scaled, shuffled": ["scaling=symmetric", "protocol.shuffle=true"],
    },
    "navone": {BUILT: [], "standard inputs": ["scaling.inputs=standard"]},
}


def _configs() -> Iterator[tuple[tuple[str, str, str], Config]]:
    for paper, dataset in protocols():
        path = paper_config(paper, dataset)
        repeats = load_configs(path)[0].protocol.repeats
        for reading, settings in READINGS[paper].items():
            if "shuffled" in reading and dataset in GENERATED:  # whose rows have no order
                continue
            reruns, name = (RERUNS, "") if reading == BUILT else (OTHER_RERUNS, f" {reading}")
            more = [
                f"seed={SEED}",
                f"protocol.repeats={repeats * reruns}",
                f"name={path.stem}{name}",
            ]
            yield (paper, dataset, reading), load_configs(path, settings + more)[0]


def _reading(paper: str, dataset: str, reading: str, run: Run) -> Record:
    errors, printed = run.table("summary").set_index("method").mse, verdicts.published()
    every = dict.fromkeys(m for p, d in protocols() for m in printed[p][d] if "stop" not in m)
    own = {m: f"{errors[m]:#.3g}" if m in printed[paper][dataset] else "" for m in every}
    verdict = beats(run, *HEADLINE[paper])[2]
    return {"paper": paper, "data": dataset, "reading": reading, **own, "claim": verdict}


def make_reference(work: Path, out: Path) -> None:
    """`work` keeps the whole runs, so that a stopped job goes on where it was."""
    configs = dict(_configs())
    runs = run_configs(list(configs.values()), work, Workers(device="cpu"), Watcher())
    cells: list[Record] = []
    figures, claims, readings = {}, [], []
    for (paper, dataset, reading), run in zip(configs, runs, strict=True):
        readings.append(_reading(paper, dataset, reading, run))
        if reading != BUILT:
            continue
        figures[run.name] = own = verdicts.figures_of(run, RERUNS)
        cells += verdicts.judge(paper, dataset, own, own)
        claims += [
            {"paper": paper, "data": dataset, "claim": claim, "evidence": why, "verdict": verdict}
            for claim, why, verdict in CLAIMS[paper](run, dataset)
        ]
        copy_small_files(run, out / run.name)
        write_figures(run, out / "figures" / run.name)
    reference = {"seed": SEED, "figures": figures, "claims": claims, "readings": readings}
    files.write(REFERENCE, json.dumps(reference, ensure_ascii=False) + "\n")
    (findings := Findings(cells, claims, readings)).write(out)
    sentences = "".join(f"{each}\n\n" for each in findings.conclusion())
    files.write(out / "verdicts.md", sentences + render(findings.details(), "markdown"))


if __name__ == "__main__":
    make_reference(*map(Path, sys.argv[1:]))
