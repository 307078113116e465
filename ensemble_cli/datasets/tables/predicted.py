"""A table whose inputs are other models' predictions of its target."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.errors import InputError

BOOKKEEPING = re.compile(r"(?i)(.*[ _.-])?(k?fold|split|repeat|position|line|row|index|id)")
DROP = "If it is no prediction, leave it out with --drop (data.drop)."


def why_no_prediction(column: Column, cells: np.ndarray, kept: bool) -> str | None:
    if column.kind != "number":
        return "it holds no numbers"
    counts = BOOKKEEPING.fullmatch(column.name) and not (cells % 1).any()
    return "it numbers rows or folds" if counts and not kept else None


def as_predictions(dataset: Dataset, source: str) -> Dataset:
    """With its `models` named, and the columns in their order: for classes, class by class."""
    assert dataset.lines is not None
    for column, cells in zip(dataset.columns, dataset.inputs.T, strict=True):
        wrong = np.isnan(cells) | (bool(dataset.classes) & ((cells < 0) | (cells > 1)))
        if wrong.any():
            fault = "is empty" if np.isnan(cells[wrong.argmax()]) else "is no probability"
            needed = "probabilities" if dataset.classes else "a number"
            raise InputError(
                f"{source}, line {dataset.lines[wrong.argmax()]}: '{column.name}' {fault}. Every "
                f"model needs {needed} in every row. {DROP}"
            )
    names = tuple(column.name for column in dataset.columns)
    dataset = _by_class(dataset, source) if dataset.classes else replace(dataset, models=names)
    if len(dataset.models) < 2:
        raise InputError(f"{source} has the predictions of one model only. Add the others'.")
    if dataset.classes:
        return dataset
    errors = (np.mean((cells - dataset.target) ** 2) for cells in dataset.inputs.T)
    poor = [name for name, mse in zip(names, errors, strict=True) if mse > 2 * dataset.target.var()]
    notes = [f"'{name}' does far worse than the target's mean. {DROP}" for name in poor[:10]]
    return replace(dataset, notes=(*dataset.notes, *notes))


def _by_class(dataset: Dataset, source: str) -> Dataset:
    classes, names = dataset.classes, [column.name for column in dataset.columns]
    places: dict[str, dict[int, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        for code in sorted(range(len(classes)), key=lambda code: -len(classes[code])):
            if found := re.fullmatch(rf"(?i)(.+?)[ _.:-]+{re.escape(classes[code])}", name):
                places[found[1]][code] = index
                break
    whole = {model: own for model, own in places.items() if len(own) == len(classes)}
    order = [own[code] for own in whole.values() for code in range(len(classes))]
    if len(order) == len(names):
        columns = tuple(dataset.columns[index] for index in order)
        return replace(dataset, columns=columns, inputs=dataset.inputs[:, order], models=(*whole,))
    if len(classes) > 2:
        stray = names[min(set(range(len(names))) - set(order))]
        raise InputError(
            f"{source}: '{stray}' is not one of a full set of probabilities. Give each model a "
            f"column for each class, such as forest_{classes[0]} and forest_{classes[1]}. {DROP}"
        )
    first = np.median((dataset.target - dataset.target.mean()) @ dataset.inputs) < 0
    note = f"Each column is read as the probability of '{classes[not first]}'."
    inputs = 1 - dataset.inputs if first else dataset.inputs
    return replace(dataset, inputs=inputs, models=tuple(names), notes=(*dataset.notes, note))
