"""Scoring a saved model on a file of labelled rows."""

from dataclasses import replace
from pathlib import Path

from ensemble_cli.analysis.evaluation import Evaluation, evaluate
from ensemble_cli.api.prediction import as_trained
from ensemble_cli.datasets.tables import Spelling
from ensemble_cli.datasets.tables.labelled import read_labelled
from ensemble_cli.model.doubts import Doubts
from ensemble_cli.model.insight import LEVEL
from ensemble_cli.model.model import Model


def evaluate_file(
    model: Model, file: Path, spelling: Spelling, level: float | None, threads: int = 1
) -> tuple[list[Evaluation], list[str]]:
    """An evaluation for each target, and notes on the rows."""
    for predictor in model.predictors:
        if level is not None:
            predictor.uncertainty.errors.check_interval(level)
    config = model.about["config"]
    missing = (*config.get("data", {}).get("missing", ()), *spelling.missing)
    datasets = read_labelled(
        file,
        model.columns,
        {each.target: each.classes for each in model.predictors},
        as_trained(model, replace(spelling, missing=missing)),
        model.about.get("weight"),
        config["protocol"].get("column") if config["protocol"]["kind"] == "group" else None,
    )
    evaluations, notes = [], []
    for predictor, rows in zip(model.predictors, datasets, strict=True):
        assert rows.lines is not None
        (doubts := Doubts(model.columns)).see(rows.inputs, rows.lines, "line")
        notes += [*rows.notes, *doubts.notes()]
        forecast = predictor.forecast(model.columns, rows.inputs, threads=threads)
        promised = predictor.expected.get(forecast.likelihood.loss_name)
        evaluations.append(evaluate(forecast, rows, promised, level or LEVEL))
    return evaluations, list(dict.fromkeys(notes))
