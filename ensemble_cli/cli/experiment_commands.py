"""The commands that run configs and show stored results."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ensemble_cli.cli import options as o
from ensemble_cli.cli.saying import say
from ensemble_cli.errors import InputError
from ensemble_cli.fork_server import ForkServer
from ensemble_cli.report.escaping import visible

FEW_RUNS = 4


def run(
    configs: Annotated[
        list[str], Argument(metavar="CONFIG...", help="YAML files, or names of shipped configs.")
    ],
    out: o.Out = Path("results"),
    settings: o.Set = None,
    plugin: o.Plugin = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Run configs and print their tables. Only missing work is done."""
    ForkServer.start(jobs, scheduler)
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.config.loading import load_configs
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.report.folder import show
    from ensemble_cli.running.runner import run_configs
    from ensemble_cli.running.workers import Workers

    load_plugins(plugin or ())
    checked = [config for name in configs for config in load_configs(name, settings or ())]
    runs = run_configs(checked, out, Workers(jobs, device.value, scheduler), Terminal(), force)
    sys.stdout.write(show(runs, "text", each=len(runs) <= FEW_RUNS))


def table(
    folder: o.Folder = Path("results"),
    format_: o.Formats = o.FormatName.text,
    details: Annotated[
        bool, Option("--details", help="In LaTeX too, give each run its own tables.")
    ] = False,
    predictions: Annotated[
        bool, Option("--predictions", help="Print one run's out-of-fold predictions, as CSV.")
    ] = False,
) -> None:
    """Print the results in a folder."""
    from ensemble_cli.report.folder import show
    from ensemble_cli.storage.run import find_runs

    runs = find_runs(folder)
    if predictions:
        from ensemble_cli.api.out_of_fold import out_of_fold
        from ensemble_cli.api.table_writers import writer_for

        writer_for(Path(), sys.stdout.isatty())(sys.stdout.buffer, out_of_fold(runs))
    else:
        sys.stdout.write(show(runs, format_.value, folder, details or format_ != "latex"))


def report(folder: o.Folder = Path("results"), force: o.Replace = False) -> None:
    """Write DIR/report.html: tables, figures, configs and provenance."""
    from ensemble_cli.papers.telling import Findings
    from ensemble_cli.report.page import write_report

    found = Findings.stored(folder)
    extra, verdict = (found.details(), found.conclusion()) if found else ([], [])
    print(write_report(folder, extra, force, verdict))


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
    details: Annotated[
        bool, Option("--details", help="Also the sizes, each claim, and the other readings.")
    ] = False,
    format_: o.Formats = o.FormatName.text,
    plugin: o.Plugin = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Rerun both papers, and judge their numbers and claims."""
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.papers.reproduction import reproduce_papers
    from ensemble_cli.report.formats import render
    from ensemble_cli.running.workers import Workers

    load_plugins(plugin or ())
    terminal, workers = Terminal(), Workers(jobs, device.value, scheduler)
    result = reproduce_papers(paper and paper.value, dataset, seed, out, workers, terminal, force)
    tables = result.findings.details() if details else result.findings.brief()
    if format_ in ("text", "markdown"):
        say(sys.stdout, *result.findings.conclusion(), "", indent="")
    sys.stdout.write(result.csv if format_ == "csv" else render(tables, format_.value))
    if format_ == "text" and not details:
        print("\nFor each claim, give --details. For those and the figures:")
        print(visible(f"  ensemble report {shlex.quote(str(out))}"))
    for line in result.drifted:
        terminal.note(f"Drifted: {line}")
    if check and result.drifted:
        raise typer.Exit(1)
    if check:
        terminal.note(f"None of {result.checked} figures has drifted from the reference.")


def list_(plugin: o.Plugin = None) -> None:
    """List the methods, trainers, data sets and shipped configs."""
    from ensemble_cli.cli.catalogue import catalogue
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.report.formats import render

    load_plugins(plugin or ())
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
