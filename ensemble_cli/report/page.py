"""One HTML page that holds everything about the runs below a folder, and needs no network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ensemble_cli import files
from ensemble_cli.output import Output
from ensemble_cli.report import tables
from ensemble_cli.report.across import across, contests, setting_of
from ensemble_cli.report.across_figures import across_figures
from ensemble_cli.report.conclusion import Ranking
from ensemble_cli.report.drawing import saved, styled
from ensemble_cli.report.figures import write_figures
from ensemble_cli.report.formats import Listing
from ensemble_cli.report.html import is_page, rendered
from ensemble_cli.storage.run import CONFIG, FIGURES, Run, find_runs

KIND, SENTENCES = "report", 4
CAPTIONS = {
    "error-by-size": "Test error by ensemble size. A fold that stopped early keeps its last error.",
    "bias-variance": "Bias and variance. The estimate of bias² can fall a little below zero.",
    "error-by-clusters": "Error when the most accurate member of each cluster is kept.",
    "error-as-members-join": "Validation and test error as sequential selection adds members.",
    "predicted-against-actual": "Predictions for the test rows of every fold and repeat.",
    "confusion": "Where the test rows of each class went, under the method with the lowest loss.",
    "roc": "Hits against false alarms on the test rows, as the threshold falls.",
    "calibration": "On the dotted line, what is given a probability of 0.7 happens 7 times in 10.",
}


def write_report(
    root: Path, extra: Sequence[Listing] = (), force: bool = False, verdict: Sequence[str] = ()
) -> Path:
    """Write report.html in `root`, and each run's figures in its own folder.

    It opens with the `verdict`, or else with the conclusion of its first runs.
    """
    output = Output(root / "report.html", "a report", partial(is_page, KIND), force)
    found, groups, conclusion = find_runs(root), [], list(verdict)
    output.check()
    for folder, runs in tables.by_folder(found, root).items():
        finished = [tables.Scores.of(run) for run in runs if run.finished]
        groups.append({
            "name": folder if folder != "." else root.resolve().name,
            "tables": across(finished) + tables.unfinished(runs),
            "figures": _across_figures(finished, root / folder / FIGURES),
            "runs": [_section(scores) for scores in finished],
        })  # fmt: skip
        conclusion = conclusion or _conclusion(finished)
    conclusion = conclusion or ["No run has finished yet."]
    values = {"conclusion": conclusion, "extra": extra, "groups": groups}
    with output.open() as file:
        file.write(rendered(KIND, title=root.resolve().name, **values))
    return output.path


def _conclusion(group: Sequence[tables.Scores]) -> list[str]:
    if tested := [each.conclusion() for each in contests(group) if each.testable]:
        return tested[:SENTENCES]
    if len(group) > 1 and len({each.run.record["data"]["hash"] for each in group}) == 1:
        best = min(group, key=lambda s: min(s.column(s.run.loss)))
        name = setting_of(best.run) or best.run.name
        there = Ranking.of(best).conclusion()
        return [f"Of {len(group)} runs, the lowest error is at {name}. There, {there}"]
    said = [f"{each.run.name}: {Ranking.of(each).conclusion()}" for each in group[:SENTENCES]]
    return said + ["Each further run has its conclusion below."] * (len(group) > SENTENCES)


def _across_figures(group: Sequence[tables.Scores], folder: Path) -> list[tuple[str, bytes]]:
    shown = []
    with styled():
        for name, caption, figure in across_figures(group) if len(group) > 1 else ():
            contents = {kind: saved(figure, kind) for kind in ("svg", "png", "pdf")}
            for kind, content in contents.items():
                files.write(folder / f"{name}.{kind}", content)
            shown.append((caption, contents["svg"]))
    return shown


def _section(scores: tables.Scores) -> dict[str, Any]:
    run = scores.run
    figures = [
        (CAPTIONS[path.stem], path.read_bytes())
        for path in write_figures(run, run.folder / FIGURES)
        if path.suffix == ".svg"
    ]
    return {
        "name": run.name,
        "conclusion": Ranking.of(scores).conclusion(),
        "data": run.record["data"],
        "tables": tables.run_tables(scores),
        "comparisons": tables.comparisons(scores),
        "figures": figures,
        "config": run.content(CONFIG).decode(),
        "provenance": _provenance(run),
    }


def _provenance(run: Run) -> dict[str, str]:
    def listed(name: str) -> str:
        return ", ".join(f"{key} {value}" for key, value in run.record[name].items())

    return {
        **{name: run.record[name] for name in ("started", "device", "platform")},
        **{name: listed(name) for name in ("versions", "seconds")},
        "data hash": run.record["data"]["hash"],
        "code hash": run.record["code"],
        "format": str(run.record["format"]),
    }
