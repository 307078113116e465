"""Reading a target as numbers or as classes, and making a data set of each target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ensemble_cli.datasets.dataset import Cases, Column, Dataset, Target, without_codes
from ensemble_cli.datasets.odd_values import declared_codes, screened
from ensemble_cli.datasets.tables.columns import kind_of, learn_column, read_column, unit_notes
from ensemble_cli.datasets.tables.labels import NUMBER, read_labels
from ensemble_cli.datasets.tables.table import Spelling, Table, mask, matching, sample, words
from ensemble_cli.errors import InputError

Task = Literal["regression", "classification"]
MAX_CLASSES = 200
FEW_WHOLE_NUMBERS = 10
CODE_LETTERS = 3
"""In a label as short as Aa or AAA, letter case may be the meaning."""


def read_target(table: Table, index: int, task: Task | None) -> Target:
    """Text and yes/no are classes, and numbers are not, unless `task` says otherwise."""
    name, kind = table.names[index], kind_of(table.cells[index])
    task = task or ("classification" if index in table.nominal else None)
    if task == "classification" or (kind in ("category", "yes/no") and not task):
        return _classes(table, index, kind)
    if kind == "yes/no":
        return Target(name, read_column(table, index, Column(name, kind)))
    if kind == "time" and matching(sample(table.cells[index]), r"\d+:\d\d:[\d.]+").all():
        kind = "number"  # how long something took
    if kind != "number":
        raise InputError(
            f"{table.source}: the target '{name}' is a {kind} column, with values such as "
            f"{sample(table.cells[index])[:2].to_pylist()}. Regression needs a column of numbers."
        )
    mend = "For classes, give --task classification (data.task)."
    column, values = learn_column(table, index, kind, mend)
    notes = unit_notes(column)
    distinct = np.unique(present := values[np.isfinite(values)])
    few = 1 < len(distinct) <= min(FEW_WHOLE_NUMBERS, len(present) / 3)
    if few and not task and not (distinct % 1).any():
        notes.append(
            f"'{name}' has only {len(distinct)} whole values, and is predicted as a number. {mend}"
        )
    return Target(name, values, notes=tuple(notes))


def _classes(table: Table, index: int, kind: str) -> Target:
    name = table.names[index]
    if kind != "category":  # there NA and None are labels
        table = table.blanked(index, ~mask(words(table.cells[index]).is_valid()))
    labels, codes = read_labels(table.cells[index])
    known = np.isfinite(codes)
    counts = np.bincount(codes[known].astype(int), minlength=len(labels))
    keys: list[Any] = [s if len(s) <= CODE_LETTERS else s.casefold() for s in labels]
    if kind == "yes/no":
        meanings = np.empty(len(labels))
        meanings[codes[known].astype(int)] = read_column(table, index, Column(name, "yes/no"))[
            known
        ]
        keys = meanings.tolist()
    elif all(map(NUMBER.fullmatch, labels)):
        keys = list(map(float, labels))
    commonest = {keys[code]: labels[code] for code in np.argsort(counts, kind="stable")}
    order = sorted(
        commonest, key=lambda key: (key.casefold(), key) if isinstance(key, str) else key
    )
    rank = {key: place for place, key in enumerate(order)}
    values = np.array([*map(rank.get, keys), np.nan])[np.nan_to_num(codes, nan=-1).astype(int)]
    classes = tuple(commonest[key] for key in order)
    notes = [f"'NA' is a class of '{name}'. If it means missing, give --missing NA."]
    return Target(name, values, classes, tuple(notes) * ("NA" in classes))


def datasets_of(
    cases: Cases, targets: Sequence[Target], spelling: Spelling, trusted: Sequence[str], word: str
) -> list[Dataset]:
    """For each target, the rows that have it and any weight. `word` is what a row is called."""
    declared, counted = declared_codes(spelling.marks), cases.row_weights > 0
    if not counted.any():
        raise InputError("Every weight is zero. Give some rows a positive weight.")
    cases = replace(cases, inputs=without_codes(cases.columns, cases.inputs)).where(counted)
    if not counted.all():
        cases = replace(cases, notes=(*cases.notes, f"{(~counted).sum():,} rows have no weight."))
    if cases.weights is not None and not np.ptp(cases.weights):
        cases = replace(cases, weights=None)
    kept = []
    for target in targets:
        values = target.values[counted]
        values = values if target.classes else np.where(np.isin(values, declared), np.nan, values)
        notes = dropped(np.isfinite(values), target.name)
        kept.append(replace(target, values=values, notes=(*target.notes, *notes)))
    if not spelling.trusts_numbers:
        cases, kept = screened(cases, kept, trusted, word)
    return [_dataset(cases, target) for target in kept]


def dropped(present: np.ndarray, name: str) -> list[str]:
    note = f"Dropped {(~present).sum():,} of {len(present):,} rows: no '{name}'."
    return [note] * (not present.all())


def _dataset(cases: Cases, target: Target) -> Dataset:
    present = np.isfinite(target.values)
    rows, count = int(present.sum()), len(np.unique(target.values[present]))
    if not rows:
        raise InputError(f"The target '{target.name}' has no value in any row.")
    if target.classes and count == 1:
        raise InputError(
            f"The target '{target.name}' has one class only, "
            f"'{target.classes[int(target.values[present][0])]}', so there is nothing to predict. "
            "If an empty cell means another class, fill it in."
        )
    if target.classes and (count == rows >= 10 or 2 * count > rows > 40 or count > MAX_CLASSES):
        fault = (
            f"the limit is {MAX_CLASSES}" if 2 * count <= rows else "looks like an ID or free text"
        )
        raise InputError(
            f"The target '{target.name}' has {count:,} classes in {rows:,} rows, and {fault}. "
            "Choose another column, or merge its rare classes."
        )
    fields: dict[str, Any] = vars(cases) | {"notes": (*cases.notes, *target.notes)}
    dataset = Dataset(
        **fields, target=target.values, target_name=target.name, classes=target.classes
    )
    return dataset if present.all() else dataset.where(present)
