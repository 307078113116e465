"""The commands that start from a user's own table."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ensemble_cli.cli import options as o
from ensemble_cli.errors import require
from ensemble_cli.output import STANDARD, Output
from ensemble_cli.report.escaping import visible


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _say(output: Output, *lines: str) -> None:
    print(*map(visible, lines), sep="\n", file=output.messages)


def compare(
    file: o.File,
    target: o.Target,
    out: o.Out = Path("results"),
    task: o.Tasks = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: o.Time = None,
    effort: o.Effort = 1.0,
    max_members: o.MaxMembers = None,
    unbounded: o.Unbounded = False,
    settings: o.Set = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Cross-validate the ensembles and two plain baselines on a table."""
    from ensemble_cli.api.table_config import COMPARED, file_config, protocol_for, with_effort
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.report.tables import show
    from ensemble_cli.running.runner import run_configs
    from ensemble_cli.running.workers import Workers

    data = _given(
        target=target,
        task=task,
        weight=weight,
        drop=drop,
        keep=keep,
        categories=category,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
        missing=missing,
    ) | {"bounded": not unbounded}
    given = _given(
        protocol=protocol_for(group, time),
        methods=with_effort(COMPARED, effort),
        max_members=max_members,
    )
    workers, terminal = Workers(jobs, device.value, scheduler), Terminal()
    config, sources = file_config(file, data, given, settings or (), "compare")
    loaded = dict(zip(config.data.target, sources, strict=True))
    runs = run_configs([config], out, workers, terminal, force, lambda c: loaded[c.data.target[0]])
    sys.stdout.write(show(runs, "text"))
    folders = ", ".join(str(each.folder) for each in runs)
    terminal.note(f"The results, and the config that gave them, are in {folders}")


def fit(
    file: o.File,
    target: o.Target,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help="See `ensemble list`.")] = "auto",
    task: o.Tasks = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: o.Time = None,
    effort: o.Effort = 1.0,
    max_members: o.MaxMembers = None,
    unbounded: o.Unbounded = False,
    settings: o.Set = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Replace = False,
) -> None:
    """Train on a whole table, save the model, and say what error to expect."""
    from ensemble_cli.api.describing import describe
    from ensemble_cli.api.fitting import fit_model, methods_to_fit
    from ensemble_cli.api.table_config import file_config, protocol_for, with_effort
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.model.model_file import is_model, save_model
    from ensemble_cli.running.workers import Workers

    output = Output(out, "a model", is_model, force)
    output.check(file)
    data = _given(
        target=target,
        task=task,
        weight=weight,
        drop=drop,
        keep=keep,
        categories=category,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
        missing=missing,
    ) | {"bounded": not unbounded}
    given = _given(
        protocol=protocol_for(group, time),
        methods=with_effort(methods_to_fit(method), effort),
        max_members=max_members,
    )
    workers, terminal = Workers(jobs, device.value, scheduler), Terminal(resumes=False)
    config, sources = file_config(file, data, given, settings or (), "fit")
    for source in sources:
        terminal.data(config, source)
    model = fit_model(config, sources, workers, terminal)
    with output.open() as sink:
        save_model(model, sink)
        size = sink.tell()
    _say(output, f"Wrote {out} ({size / 1000:,.0f} kB)", *describe(model))


def predict(
    model_file: o.ModelFile,
    file: o.File,
    interval: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Add bounds or a set that cover this share: 0.9."),
    ] = None,
    out: Annotated[
        Path, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file, or - for stdout.")
    ] = STANDARD,
    bare: Annotated[
        bool, Option("--bare", help="Write the predictions without the file's own columns.")
    ] = False,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    force: o.Replace = False,
) -> None:
    """Predict a table's rows, and write each prediction beside its row."""
    from ensemble_cli.api.prediction import write_predictions
    from ensemble_cli.api.table_writers import holds_predictions, writer_for
    from ensemble_cli.datasets.tables import Spelling
    from ensemble_cli.model.model_file import load_model

    marks = tuple(missing or ())
    spelling = Spelling(**_given(decimal=decimal, dates=dates, sheet=sheet, missing=marks))
    model = load_model(model_file)
    output = Output(out, "a table of predictions", holds_predictions, force)
    output.check(file, model_file)
    write = writer_for(out, output.is_standard and sys.stdout.isatty())
    with output.open() as sink:
        notes = write_predictions(model, file, partial(write, sink), interval, spelling, bare)
    sys.stderr.writelines(f"{visible(note)}\n" for note in notes)


def export(
    model_file: o.ModelFile,
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    force: o.Replace = False,
) -> None:
    """Convert a model to ONNX, with its preprocessing inside the graph."""
    require("onnx", "export", "onnx")
    from ensemble_cli.api.describing import describe_graph
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.model.onnx_graph import is_export, to_onnx

    output = Output(onnx, "an exported model", is_export, force)
    output.check(model_file)
    model = load_model(model_file)
    with output.open() as sink:
        sink.write(to_onnx(model))
    first = f"Wrote {onnx}. Its input is a float64 matrix with NaN for missing, and these columns:"
    _say(output, first, *describe_graph(model))
