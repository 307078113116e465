"""The commands that start from a user's own table."""

import shutil
import sys
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

from typer import Option

from ensemble_cli import files
from ensemble_cli.cli import options as o
from ensemble_cli.errors import require


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def compare(
    file: o.File,
    target: o.Target,
    out: o.Out = Path("results"),
    group: o.Group = None,
    time: o.Time = None,
    max_members: o.MaxMembers = None,
    settings: o.Set = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Cross-validate the ensembles and two plain baselines on a table."""
    from ensemble_cli.api.table_config import COMPARED, file_config, protocol_for
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.experiment.runner import run_configs
    from ensemble_cli.experiment.workers import Workers
    from ensemble_cli.report.tables import show

    data = _given(
        target=target,
        drop=drop,
        keep=keep,
        categories=category,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
    )
    given = _given(protocol=protocol_for(group, time), methods=COMPARED, max_members=max_members)
    workers, terminal = Workers(jobs, device.value, scheduler), Terminal()
    config, source = file_config(file, data, given, settings or (), "compare")
    runs = run_configs([config], out, workers, terminal, force, lambda _: source)
    sys.stdout.write(show(runs, "text"))
    terminal.note(f"The results, and the config that gave them, are in {runs[0].folder}")


def fit(
    file: o.File,
    target: o.Target,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help="See `ensemble list`.")] = "auto",
    group: o.Group = None,
    time: o.Time = None,
    max_members: o.MaxMembers = None,
    settings: o.Set = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
) -> None:
    """Train on a whole table, save the model, and say what error to expect."""
    from ensemble_cli.api.fitting import describe, fit_model, methods_to_fit
    from ensemble_cli.api.table_config import file_config, protocol_for
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.experiment.workers import Workers
    from ensemble_cli.model.model_file import save_model

    files.check_output(out, file)
    data = _given(
        target=target,
        drop=drop,
        keep=keep,
        categories=category,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
    )
    given = _given(
        protocol=protocol_for(group, time), methods=methods_to_fit(method), max_members=max_members
    )
    workers, terminal = Workers(jobs, device.value, scheduler), Terminal(resumes=False)
    config, source = file_config(file, data, given, settings or (), "fit")
    terminal.data(config, source)
    model = fit_model(config, source, workers, terminal)
    save_model(model, out)
    print(f"Wrote {out} ({out.stat().st_size / 1000:,.0f} kB)", *describe(model), sep="\n")


def predict(
    model_file: o.ModelFile,
    file: o.File,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add bounds that cover this share, like 0.9.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
) -> None:
    """Predict a table's rows, as CSV in the same order."""
    from ensemble_cli.api.prediction import write_predictions
    from ensemble_cli.datasets.tables import Spelling
    from ensemble_cli.model.model_file import load_model

    spelling = Spelling(**_given(decimal=decimal, dates=dates, sheet=sheet))
    model = load_model(model_file)
    if out:
        files.check_output(out, file, model_file)
    # Nothing comes out until every row is read, so a bad last row leaves no partial answer.
    sink: Any
    with files.replacing(out) if out else SpooledTemporaryFile(1 << 24) as sink:
        notes = write_predictions(model, file, sink, interval, spelling)
        if not out:
            sink.seek(0)
            shutil.copyfileobj(sink, sys.stdout.buffer)
    sys.stderr.writelines(f"{note}\n" for note in notes)


def export(
    model_file: o.ModelFile,
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
) -> None:
    """Convert a model to ONNX, with its preprocessing inside the graph."""
    require("onnx", "export", "onnx")
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.model.onnx_graph import to_onnx

    files.check_output(onnx, model_file)
    model = load_model(model_file)
    files.write(onnx, to_onnx(model))
    print(f"Wrote {onnx}. Its input is a float64 matrix with NaN for missing, and these columns:")
    coding = {"number": "", "yes/no": ": yes = 1, no = 0", "date": ": days since 1970-01-01"}
    for column in model.columns:
        codes = ", ".join(f"{label} = {code}" for code, label in enumerate(column.categories[:12]))
        more = ", ... (all are in the file's metadata)" * (len(column.categories) > 12)
        print(f"  {column.name}{coding.get(column.kind, f': {codes}{more}')}")
