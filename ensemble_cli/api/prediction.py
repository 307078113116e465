"""Predicting a file's rows. Loads none of torch, Numba and scikit-learn."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ensemble_cli.api.table_writers import Chunk, Writer
from ensemble_cli.datasets.tables import Spelling, inputs_of, new_tables
from ensemble_cli.datasets.tables.table import Held, Table
from ensemble_cli.errors import InputError
from ensemble_cli.model.doubts import Doubts
from ensemble_cli.model.forecast import Forecast
from ensemble_cli.model.model import Model


@dataclass(frozen=True)
class Asked:
    """What is wanted beside the predictions."""

    level: float | None = None
    quantiles: Sequence[float] = ()
    bare: bool = False

    def check(self, model: Model) -> None:
        numbers = [each for each in model.predictors if not each.classes]
        if self.quantiles and not numbers:
            raise InputError("--quantiles are for numbers. For a set of classes, give --interval.")
        for predictor in numbers:
            predictor.uncertainty.z(self.quantiles)
        for predictor in model.predictors:
            if self.level is not None:
                predictor.uncertainty.errors.check_interval(self.level)


def as_trained(model: Model, spelling: Spelling) -> Spelling:
    """With what the model remembers of its training file as a whole."""
    header, targets = model.about.get("header", ()), {each.target for each in model.predictors}
    layouts = (tuple(header), tuple(name for name in header if name not in targets))
    legacy = model.about["config"].get("data", {}).get("encoding")
    return replace(spelling, legacy=legacy, layouts=layouts if header else ())


def write_predictions(
    model: Model, file: Path, write: Writer, spelling: Spelling, asked: Asked, threads: int = 1
) -> list[str]:
    """Predict chunk by chunk. Return notes on skipped rows, and on rows unlike training's."""
    asked.check(model)
    scaled = asked.level is not None or bool(asked.quantiles)
    doubts, notes = Doubts(model.columns), list[str]()

    def chunks() -> Iterator[Chunk]:
        done = 0  # empty rows
        for table in new_tables(file, model.columns, as_trained(model, spelling)):
            notes.extend(table.notes)
            if not len(table.lines):
                continue
            inputs = inputs_of(table, model.columns)
            doubts.see(inputs, table.lines, table.line_word)
            forecasts = model.forecast(inputs, scaled, threads)
            answers = {
                model.named(name, predictor): pa.array(values)
                for predictor, forecast in zip(model.predictors, forecasts, strict=True)
                for name, values in _answers(predictor.classes, forecast, asked)
            }
            empty = table.empty[done : bisect(table.empty, table.lines[-1])]
            done += len(empty)
            if asked.bare:
                yield _aligned(answers, table.lines, empty)
            else:
                yield _beside(answers, table, model)

    write(chunks())
    return notes + doubts.notes()


def _answers(
    classes: tuple[str, ...], forecast: Forecast, asked: Asked
) -> Iterator[tuple[str, Any]]:
    predictions = forecast.predictions
    if not classes:
        yield "prediction", predictions[:, 0]
        if asked.level is not None:
            yield from zip(("lower", "upper"), forecast.interval(asked.level).T, strict=True)
        if asked.quantiles:
            names = (f"q{level}" for level in asked.quantiles)
            yield from zip(names, forecast.quantiles(asked.quantiles).T, strict=True)
        return
    labels = np.array(classes, object)
    yield "prediction", labels[predictions.argmax(axis=1)]
    yield from ((f"p_{label}", each) for label, each in zip(labels, predictions.T, strict=True))
    if asked.level is not None:
        sets, rows = np.unique(forecast.likely_classes(asked.level), axis=0, return_inverse=True)
        yield "set", np.array(["|".join(labels[each]) for each in sets], object)[rows.ravel()]


def _aligned(answers: dict[str, pa.Array], lines: np.ndarray, empty: Sequence[int]) -> Chunk:
    """The answers alone, with an empty one for each empty row so that the others stay in line."""
    rows = np.insert(np.arange(len(lines)), np.searchsorted(lines, empty), -1)
    return Chunk(pa.table(answers).take(pa.array(rows, mask=rows < 0)))


def _beside(answers: dict[str, pa.Array], table: Table, model: Model) -> Chunk:
    """The answers, and then the file's own columns under names that do not clash."""
    names = list(answers)
    taken, own = set(map(str.casefold, names)), {name.casefold() for name in table.names}
    for index, name in enumerate(table.names):
        name = stem = name or f"column_{index + 1}"
        tries = 0
        while name.casefold() in taken or (name != table.names[index] and name.casefold() in own):
            name, tries = f"{stem}_input{tries + 1 if tries else ''}", tries + 1
        names.append(name)
        taken.add(name.casefold())
    spellings = {table.spelling.decimal, *table.settled.values()} - {None}
    spellings = spellings or {column.spelling for column in model.columns}
    numbers = None if table.held is None else table.held == Held.NUMBER
    columns = pa.table([*answers.values(), *table.cells], names)
    return Chunk(columns, numbers, points=bool(table.separator) and "comma" not in spellings)
