"""The commands that run configs and show stored results."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ensemble_cli.cli import options as o
from ensemble_cli.errors import InputError


def run(
    configs: Annotated[
        list[str], Argument(metavar="CONFIG...", help="YAML files, or names of shipped configs.")
    ],
    out: o.Out = Path("results"),
    settings: o.Set = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Run configs and print their tables. Only missing work is done."""
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.config.loading import load_configs
    from ensemble_cli.report.tables import show
    from ensemble_cli.running.runner import run_configs
    from ensemble_cli.running.workers import Workers

    checked = [config for name in configs for config in load_configs(name, settings or ())]
    runs = run_configs(checked, out, Workers(jobs, device.value, scheduler), Terminal(), force)
    sys.stdout.write(show(runs, "text"))


def table(folder: o.Folder = Path("results"), format_: o.Formats = o.FormatName.text) -> None:
    """Print the results in a folder."""
    from ensemble_cli.report.tables import show
    from ensemble_cli.storage.run import find_runs

    sys.stdout.write(show(find_runs(folder), format_.value, folder))


def report(folder: o.Folder = Path("results"), force: o.Replace = False) -> None:
    """Write DIR/report.html: tables, figures, configs and provenance."""
    from ensemble_cli.papers.verdicts import stored_tables
    from ensemble_cli.report.page import write_report

    print(write_report(folder, stored_tables(folder), force))


def reproduce(
    paper: Annotated[
        o.Paper | None, Argument(metavar="[fu|navone]", help="By default, both.")
    ] = None,
    out: o.Out = Path("results/reproduction"),
    check: Annotated[
        bool, Option("--check", help="Exit 1 if a result has drifted from the reference.")
    ] = False,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Only this data set.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of this rerun.")] = 0,
    format_: o.Formats = o.FormatName.text,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Rerun both papers, and judge their numbers and claims."""
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.papers.reproduction import reproduce_papers
    from ensemble_cli.report.formats import render
    from ensemble_cli.running.workers import Workers

    terminal, workers = Terminal(), Workers(jobs, device.value, scheduler)
    result = reproduce_papers(paper and paper.value, dataset, seed, out, workers, terminal, force)
    sys.stdout.write(result.csv if format_ == "csv" else render(result.tables, format_.value))
    for line in result.drifted:
        terminal.note(f"Drifted: {line}")
    if check and result.drifted:
        raise typer.Exit(1)
    if check:
        terminal.note(f"None of {result.checked} figures has drifted from the reference.")


def list_() -> None:
    """List the methods, trainers, data sets and shipped configs."""
    from ensemble_cli.cli.catalogue import catalogue
    from ensemble_cli.report.formats import render

    sys.stdout.write(render(catalogue(), "text"))


def init(name: Annotated[str, Argument(metavar="NAME", help="Writes NAME.yaml.")]) -> None:
    """Write a commented config to start from."""
    from ensemble_cli import files
    from ensemble_cli.resources import PACKAGE

    path = Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    if path.exists():
        raise InputError(f"{path} exists, and was left as it is. Choose another name.")
    files.write(path, (PACKAGE / "cli" / "starter.yaml").read_bytes())
    print(f"Wrote {path}. Edit it, then: ensemble run {path}")
