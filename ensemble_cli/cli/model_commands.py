"""The commands that use a saved model."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ensemble_cli.cli import options as o
from ensemble_cli.cli.saying import say
from ensemble_cli.errors import InputError, require
from ensemble_cli.output import STANDARD, Output

if TYPE_CHECKING:
    from ensemble_cli.datasets.tables import Spelling


def predict(
    context: Context,
    model_file: o.ModelFile,
    file: o.File,
    interval: o.Interval = None,
    quantiles: Annotated[
        str | None, Option(metavar="LEVELS", help="Add these quantiles: 0.1,0.5,0.9.")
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
    encoding: o.Encoding = None,
    no_header: o.NoHeader = False,
    jobs: o.Jobs = None,
    force: o.Replace = False,
) -> None:
    """Predict a table's rows, and write each prediction beside its row."""
    from ensemble_cli.api.prediction import Asked, write_predictions
    from ensemble_cli.api.table_writers import holds_predictions, writer_for
    from ensemble_cli.model.model_file import load_model

    asked, model = Asked(interval, _levels(quantiles), bare), load_model(model_file)
    output = Output(out, "a table of predictions", holds_predictions, force)
    output.check(file, model_file)
    write = writer_for(out, output.is_standard and sys.stdout.isatty())
    with output.open() as sink:
        spelling = _spelling(context)
        notes = write_predictions(model, file, partial(write, sink), spelling, asked, _cores(jobs))
    say(sys.stderr, *notes)


def _cores(jobs: int | None) -> int:
    return jobs or os.process_cpu_count() or 1


def _levels(text: str | None) -> list[float]:
    try:
        return [] if text is None else list(dict.fromkeys(map(float, text.split(","))))
    except ValueError:
        raise InputError(f"--quantiles {text}: give shares, such as 0.1,0.5,0.9.") from None


def _spelling(context: Context) -> Spelling:
    from ensemble_cli.datasets.tables import Spelling

    asked = context.params
    named = {key: asked[key] for key in ("decimal", "dates", "sheet", "encoding")}
    return Spelling(**named, missing=tuple(asked["missing"] or ()), header=not asked["no_header"])


def evaluate(
    context: Context,
    model_file: o.ModelFile,
    file: o.File,
    format_: o.Structure = o.TextOrJson.text,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="The interval or set to check. By default, 0.9.")
    ] = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = False,
    jobs: o.Jobs = None,
) -> None:
    """Score a model on your own labelled rows, beside what it promised."""
    from ensemble_cli.api.evaluating import evaluate_file
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.report.evaluation_text import evaluation_json, evaluation_listing
    from ensemble_cli.report.formats import render

    model = load_model(model_file)
    found, notes = evaluate_file(model, file, _spelling(context), interval, _cores(jobs))
    say(sys.stderr, *notes)
    if format_ == "json":
        _print_json(list(map(evaluation_json, model.predictors, found, strict=True)))
    else:
        sys.stdout.write(
            render(list(map(evaluation_listing, model.predictors, found, strict=True)), "text")
        )


def _print_json(each_target: list[dict[str, Any]]) -> None:
    from ensemble_cli.report.formats import to_json

    several = {"targets": {each["target"]: each for each in each_target}}
    sys.stdout.write(to_json(several if each_target[1:] else each_target[0]))


def show(
    model_file: o.ModelFile,
    format_: o.Structure = o.TextOrJson.text,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with figures, to send to others.")
    ] = None,
    force: o.Replace = False,
) -> None:
    """Say what a model is, how good it is, and which inputs matter."""
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.report.formats import paragraph, render
    from ensemble_cli.report.model_text import listings, model_json, summary

    model = load_model(model_file)
    if html:
        from ensemble_cli.report.html import is_page
        from ensemble_cli.report.model_page import KIND, model_page

        output = Output(html, "a model's page", partial(is_page, KIND), force)
        output.check(model_file)
        with output.open() as sink:
            sink.write(model_page(model, model_file.name))
        say(sys.stderr if format_ == "json" else output.messages, f"Wrote {html}")
    if format_ == "json":
        _print_json([model_json(model, each) for each in model.predictors])
    elif not html:
        parts = (
            f"{paragraph(summary(each))}\n\n{render(listings(model, each), 'text')}"
            for each in model.predictors
        )
        sys.stdout.write("\n".join(parts))


def export(
    model_file: o.ModelFile,
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    interval: o.Interval = None,
    force: o.Replace = False,
) -> None:
    """Convert a model to ONNX, with its preprocessing inside the graph."""
    require("onnx", "export", "onnx")
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.model.onnx_graph import is_export, to_onnx
    from ensemble_cli.report.model_text import describe_graph

    output = Output(onnx, "an exported model", is_export, force)
    output.check(model_file)
    model = load_model(model_file)
    with output.open() as sink:
        sink.write(to_onnx(model, interval))
    first = f"Wrote {onnx}. Its input is a float64 matrix with NaN for missing, and these columns:"
    say(output.messages, first, *describe_graph(model, interval))
