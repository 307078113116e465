"""Whole processes, start-up included, on two cores."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import ENSEMBLE, Line, Process, process
from pyarrow.csv import write_csv
from suite_tables import load
from workloads import write_friedman, write_labels

from ensemble_cli.config.loading import load_configs
from ensemble_cli.running.source import load_source
from ensemble_cli.storage.run import Run

SCRIPT = Path(__file__).with_name("sklearn_script.py")
EMPTY_TYPER = "import typer; app = typer.Typer(); app.command('x')(lambda: None); app()"


def run(
    folder: Path, config: Any, *settings: str, jobs: int = 2, force: bool = True, times: int = 1
) -> tuple[Process, Run]:
    options = [part for setting in ("name=run", *settings) for part in ("--set", setting)]
    options += ["--out", folder, "--jobs", jobs, "--device", "cpu", *["--force"] * force]
    return process(ENSEMBLE, "run", config, *options, times=times), Run.open(folder / "run")


def script(folder: Path) -> Iterator[Line]:
    """Ten folds of bagging and boosting, the same folds for both, and both at their defaults."""
    sample = load_source(load_configs("friedman1")[0]).dataset
    tables = {"Friedman #1": (pd.DataFrame(sample.inputs).add_prefix("x"), sample.target)}
    tables |= {name: load(name) for name in ("saratoga_houses", "white_wine")}
    table, folds, config = (folder / name for name in ("table.csv", "folds.txt", "config.yaml"))
    config.write_text(
        "data: {source: table.csv, target: y, missing: none}\n"
        "protocol: {folds: 10, repeats: 1}\nmethods: [bagging, boosting]\n"
    )
    for name, (x, y) in tables.items():
        x.assign(y=y).to_csv(table, index=False)
        ours, stored = run(folder, config, times=3)
        tested = np.load(stored.folder / "predictions.npz")
        np.savetxt(folds, tested["fold"][np.argsort(tested["position"])])
        theirs = process(sys.executable, SCRIPT, table, folds, times=2)
        errors = stored.table("summary").mse / list(map(float, theirs.output.split()))
        measured = f"{ours.seconds:.1f} and {theirs.seconds:.1f} s; our MSEs over theirs "
        measured += ", ".join(f"{ratio:.3f}" for ratio in errors)
        yield Line(f"a run against a script, {name}", measured, theirs.seconds / ours.seconds, 8)


def workers(folder: Path) -> Iterator[Line]:
    one, two = (run(folder, "friedman1", "protocol.repeats=20", jobs=n)[0].seconds for n in (1, 2))
    yield Line("two workers against one", f"{two:.1f} and {one:.1f} s", one / two, 1.7)


def shipped(folder: Path) -> Iterator[Line]:
    start_up = process(ENSEMBLE, "list", times=5)  # which loads the same code
    for name in ("plane", "ozone", "boston", "friedman1"):
        first, stored = run(folder, name, jobs=1)
        seconds = stored.record["seconds"]
        rest = seconds["selection"] + seconds["writing"]
        measured = f"{rest:.2f} of {first.seconds:.1f} s"
        yield Line(f"share outside training, {name}", measured, rest / first.seconds, 0.2, True)
    yield Line("peak GB, friedman1", f"{first.megabytes:.0f} MB", first.megabytes / 1000, 1, True)
    again = run(folder, name, jobs=1, force=False, times=3)[0].seconds - start_up.seconds
    measured = f"{again:.2f} of {first.seconds:.1f} s"
    yield Line("rerun over first run, start-up aside", measured, again / first.seconds, 0.05, True)


def start(folder: Path) -> Iterator[Line]:
    table, model = write_friedman(folder, 300, 5), folder / "model"
    process(ENSEMBLE, "fit", table, "--target", "y", "--out", model)
    run(folder, "ozone")
    typer = process(sys.executable, "-c", EMPTY_TYPER, "--help", times=9).seconds
    pandas = process(sys.executable, "-c", "import pandas", times=9).seconds
    for command, base, against, goal in (
        (["--help"], typer, "an empty Typer app", 1.5),
        (["table", folder], pandas, "importing pandas", 2),
        (["predict", model, table], pandas, "importing pandas", 2),
        (["list"], pandas, "importing pandas", None),
        (["export", model, "--onnx", folder / "onnx"], pandas, "importing pandas", None),
        (["report", folder], pandas, "importing pandas", None),
    ):
        ours = process(ENSEMBLE, *command, times=9 if goal else 2).seconds
        yield Line(
            f"`{command[0]}` over {against}",
            f"{ours:.2f} and {base:.2f} s",
            ours / base,
            goal,
            True,
        )


def modelling(folder: Path) -> Iterator[Line]:
    """The commands that make and read a model. The ratio is seconds for a thousand rows."""
    model, page = folder / "model", folder / "page.html"
    for rows in (800, 3000):
        table = write_friedman(folder, rows, 10)
        fit = process(ENSEMBLE, "fit", table, "--target", "y", "--out", model, times=2).seconds
        yield Line(f"`fit`, {rows:,} × 10", f"{fit:.1f} s", 1000 * fit / rows)
    one = ["fit", table, "--target", "y", "--out", folder / "one", "--max-members", 1]
    seconds = process(ENSEMBLE, *one).seconds
    yield Line("`fit --max-members 1`, 3,000 × 10", f"{seconds:.1f} s", seconds / 3)
    for command in (["show", model], ["show", model, "--html", page]):
        seconds = process(ENSEMBLE, *command, times=2).seconds
        yield Line(f"`show` {' '.join(map(str, command[2:3]))}", f"{seconds:.1f} s", seconds / 3)
    for rows in (300, 100_000):
        table = write_friedman(folder, rows, 10)
        for name, *options in (["predict"], ["predict", "--interval", "0.9"], ["evaluate"]):
            seconds = process(ENSEMBLE, name, model, table, *options, times=2).seconds
            what = f"`{' '.join([name, *options])}`, {rows:,} rows"
            yield Line(what, f"{seconds:.1f} s", 1000 * seconds / rows)


def select(folder: Path) -> Iterator[Line]:
    """200 models whose errors have 12 shared causes. The ratio is minutes."""
    rng, rows, table = np.random.default_rng(0), 100_000, folder / "oof.csv"
    y = 3 * rng.normal(size=rows)
    scores = y[:, None] + rng.normal(size=(rows, 12)) @ rng.normal(0, 0.3, (12, 200))
    scores += rng.normal(size=(rows, 1)) + rng.normal(size=scores.shape) * rng.uniform(0.2, 1, 200)
    tasks = {
        "regression": (scores, y),
        "classification": (1 / (1 + np.exp(-scores / 2)), 1 * (y > 0)),
    }
    for task, (columns, target) in tasks.items():
        write_csv(pa.table([*columns.T, target], [*map("m{}".format, range(200)), "y"]), table)
        done = process(ENSEMBLE, "select", table, "--target", "y", "--task", task, "--out", folder)
        measured = f"{done.seconds:.0f} s in {done.megabytes:.0f} MB"
        yield Line(f"`select`, 100,000 × 200, {task}", measured, done.seconds / 60, 1, True)


def growth(folder: Path) -> Iterator[Line]:
    """One hold-out split of a file, with the six methods and 20 members."""
    runs = []
    for rows in (30_000, 300_000):
        data = {"source": str(write_friedman(folder, rows, 20)), "target": "y"}
        settings = f"data={json.dumps(data)}", "protocol={kind: holdout, repeats: 1}"
        runs.append(run(folder, "friedman1", *settings, jobs=1)[0])
    small, large = runs
    for what, unit, a, b in (
        ("time", "s", large.seconds, small.seconds),
        ("memory", "MB", large.megabytes, small.megabytes),
    ):
        yield Line(
            f"{what}, 300,000 over 30,000 rows", f"{a:.0f} and {b:.0f} {unit}", a / b, 12, True
        )
    yield Line(
        "peak GB, 300,000 × 20", f"{large.megabytes:.0f} MB", large.megabytes / 1000, 4, True
    )


def large(folder: Path) -> Iterator[Line]:
    """`fit`, with the memory of all its processes together."""

    def fit(table: Path, *options: str) -> Process:
        model = folder / "model"
        return process(ENSEMBLE, "fit", table, "--target", "y", "--out", model, *options, tree=True)

    short, long = (fit(write_friedman(folder, rows, 10)) for rows in (200_000, 2_000_000))
    measured = f"{long.seconds:.0f} and {short.seconds:.0f} s"
    yield Line(
        "time, 2,000,000 over 200,000 rows", measured, long.seconds / short.seconds, 12, True
    )
    labels = fit(write_labels(folder, 50_000, 200, 100), "--method", "linear")
    for what, done, goal in (("2,000,000 × 10", long, 3), ("200 columns of 100 labels", labels, 2)):
        yield Line(f"peak GB, {what}", f"{done.seconds:.0f} s", done.megabytes / 1000, goal, True)


BENCHMARKS = (script, workers, shipped, start, modelling, select, growth, large)
