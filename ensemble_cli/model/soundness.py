"""Whether a model from a file holds together. Checksums catch accidents, but not an edit."""

from typing import Any, get_args

import numpy as np

from ensemble_cli.datasets.dataset import Column, Kind
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.model import Model, Predictor


def checked(model: Model) -> Model:
    """The model, unless a ValueError, or an error of looking up what it lacks, is raised."""
    config = model.about["config"]
    _need("its description", isinstance(model.about["method"], str), config["protocol"]["kind"])
    _need("its cap", isinstance(config["max_members"], int | None))
    _need("its columns", model.columns, model.predictors, *map(_is_column, model.columns))
    forecasts = model.forecast(np.array([[np.nan], [0]]).repeat(len(model.columns), axis=1))
    for predictor, forecast in zip(model.predictors, forecasts, strict=True):
        _need("its weights", np.isfinite(forecast.predictions).all())
        _need("its scales", np.isfinite(forecast.scales).all())
        _check(predictor, model.columns)
    return model


def _need(what: str, *conditions: Any) -> None:
    if not all(conditions):
        raise ValueError(f"{what} cannot be right")


def _is_column(column: Column) -> bool:
    texts = (column.name, column.unit, column.spelling, *column.categories, *column.marks)
    numbers = (column.low, column.high, *column.codes, *column.numbers)
    span = {"yes/no": 1, "time": 2, "date": 1e9}.get(column.kind, np.inf)
    return (
        column.kind in get_args(Kind)
        and all(isinstance(each, str) for each in texts)
        and all(isinstance(each, int | float) for each in numbers)
        and isinstance(column.gaps, bool)
        and (column.empty or -span <= column.low <= column.high <= span)
    )


def _are_errors(held: HeldOutErrors) -> bool:
    counted = isinstance(held.independent, int) and held.independent >= 0
    return counted and held.errors.ndim == 1 and bool(held.errors.size or not held.independent)


def _check(predictor: Predictor, columns: tuple[Column, ...]) -> None:
    about, expected, likelihood = predictor.about, predictor.expected, predictor.ensemble.likelihood
    names, spread = (predictor.target, *predictor.classes), predictor.uncertainty.spread
    _need("its target", *(isinstance(each, str) for each in names))
    _need("its classes", len(predictor.classes) == getattr(likelihood, "classes", 0))
    _need("its members", predictor.ensemble.weights.shape == (len(predictor.ensemble.members),))
    _need("its counts", *(isinstance(about[name], int) for name in ("rows", "diverged")))
    own = ("log_loss", "accuracy") if predictor.classes else ("mse", "rmse", "mae", "r2")
    _need("its expected error", not expected or expected.keys() >= {*own, "guessing_loss"})
    _need("its expected error", *(isinstance(each, int | float) for each in expected.values()))
    tails = (spread.below, spread.above) if spread else ()
    _need("its errors", *map(_are_errors, (predictor.uncertainty.errors, *tails)))
    _need("its errors", *(each.errors.size for each in tails))
    if not (insight := predictor.insight):
        return
    _need("its importances", insight.importance.shape == (len(columns),))
    for effect in insight.effects:
        column, places = columns[effect.column], effect.places[~np.isnan(effect.places)]
        shape = len(effect.places), max(1, len(predictor.classes))
        most = len(column.categories) - 1 if column.kind == "category" else column.high
        slack = 1e-9 * np.abs(places)  # a mean may round past its values
        within = (column.low <= places + slack) & (places - slack <= most)
        _need("its effects", effect.predictions.shape == shape, places.size, within.all())
    if insight.checks and predictor.classes:
        _need("its checks", insight.checks["confusion"].shape == (len(predictor.classes),) * 2)
