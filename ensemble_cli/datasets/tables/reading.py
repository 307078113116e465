"""From a table to a `Dataset` for training, or to inputs for a trained model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensemble_cli.datasets.dataset import Column, Dataset, Kind
from ensemble_cli.datasets.tables.columns import kind_of, learn_column, read_column, read_labels
from ensemble_cli.datasets.tables.layout import Request
from ensemble_cli.datasets.tables.numbers import read_numbers
from ensemble_cli.datasets.tables.screening import doubt, why_misleading, why_unusable
from ensemble_cli.datasets.tables.sources import file_tables, frame_table, whole_table
from ensemble_cli.datasets.tables.table import (
    MAX_CATEGORIES,
    Spelling,
    Table,
    fold,
    is_text,
    sample,
)
from ensemble_cli.errors import InputError

MIN_ROWS = 5
UNSTATED = Spelling()
FILE_MEND = "For a column of labels use --category (data.categories), or --drop it (data.drop)."
FRAME_MEND = "For a column of labels use the dtype 'category'."
Input = tuple[Column, np.ndarray]


def read_dataset(
    path: Path,
    target: str,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    spelling: Spelling = UNSTATED,
) -> Dataset:
    """The table in a file, ready to learn `target` from. Its `notes` say what was left out."""
    table = whole_table(path, Request((target,), spelling))
    _refuse_duplicates(table)
    aim = table.find(target)
    dropped, kept, labelled = ({table.find(n) for n in names} for names in (drop, keep, categories))
    grouping, timing = (None if name is None else table.find(name) for name in (group, time))
    if aim in {*dropped, *labelled, grouping, timing}:
        raise InputError(
            f"'{table.names[aim]}' is the target, so it cannot also be given to --drop, "
            "--category, --group or --time."
        )
    if both := dropped & kept:
        raise InputError(f"'{table.names[min(both)]}' is given to --drop and --keep. Choose one.")

    notes = list(table.notes)
    table, values, positions = _rows_with_target(table, aim, notes)
    inputs: dict[int, Input] = {}
    unusable: dict[int, str] = {}
    misleading: dict[int, str] = {}
    for index, (name, cells) in enumerate(zip(table.names, table.cells, strict=True)):
        if index in (aim, grouping) or index in dropped:
            continue
        if not name:
            if len(sample(cells)):
                notes.append(f"Left out column {index + 1}: it has no name. Name it to use it.")
            continue
        kind = "category" if index in labelled else kind_of(cells)
        inputs[index] = learn_column(table, index, kind, FILE_MEND)
        if index in kept:
            continue
        if reason := why_unusable(*inputs[index]):
            unusable[index] = reason
        elif index != timing and (reason := why_misleading(*inputs[index], values, positions)):
            misleading[index] = reason

    # With nothing else to learn from, x = 1..n or a noise-free line is the experiment itself.
    alone = len(inputs) - len(unusable) == 1
    left_out = unusable if alone else unusable | misleading
    notes += [f"Left out '{table.names[index]}', as asked." for index in sorted(dropped)]
    for index, reason in sorted(left_out.items()):
        notes.append(f"Left out '{table.names[index]}': {reason}. --keep (data.keep) uses it.")
        del inputs[index]
    for index in (aim, *inputs):
        cells = table.cells[index]
        numeric = index == aim or inputs[index][0].kind == "number"
        if numeric and is_text(cells) and pc.any(pc.ends_with(sample(cells), "%")).as_py():
            notes.append(f"'{table.names[index]}' is read as fractions: 50% is 0.5.")
    notes += filter(None, (doubt(*each, values) for each in inputs.values()))
    return Dataset(
        *_assemble(table, list(inputs.values()), notes),
        target=values,
        target_name=table.names[aim],
        groups=None if grouping is None else _groups(table, grouping),
        times=None if timing is None else _times(table, timing),
        notes=tuple(notes),
    )


def frame_dataset(frame: pd.DataFrame, target: np.ndarray) -> Dataset:
    """A DataFrame of inputs and their target. Only text that cannot be learnt from is left out."""
    table = frame_table(frame)
    _refuse_duplicates(table)
    try:
        values = np.asarray(target, dtype=float)
    except ValueError as error:
        raise InputError(f"The target must hold numbers: {error}.") from None
    if values.shape not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"The target has shape {values.shape}. Give one number for each of {len(frame)} rows."
        )
    values = values.ravel()
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise InputError(f"The target is {values[row]} in row {row}. Correct or remove that row.")
    inputs, notes = [], []
    for index, dtype in enumerate(frame.dtypes):
        declared = isinstance(dtype, pd.CategoricalDtype)
        kind = "category" if declared else kind_of(table.cells[index])
        column, coded = learn_column(table, index, kind, FRAME_MEND)
        if kind == "category" and not declared and (reason := why_unusable(column, coded)):
            notes.append(f"Left out '{column.name}': {reason}. The dtype 'category' keeps it.")
        else:
            inputs.append((column, coded))
    return Dataset(*_assemble(table, inputs, notes), target=values, notes=tuple(notes))


def read_inputs(
    path: Path, columns: Sequence[Column], spelling: Spelling = UNSTATED
) -> Iterator[np.ndarray]:
    """A file's rows in order, as (row, column) chunks coded as `columns` say."""
    names = tuple(column.name for column in columns)
    labels = frozenset(fold(label) for column in columns for label in column.categories)
    for table in file_tables(path, Request(names, spelling, labels)):
        if not len(table.lines):
            raise InputError(f"{table.source} has a header but no rows. Add the rows to predict.")
        yield _inputs(table, columns)


def frame_inputs(frame: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """A DataFrame's rows as a (row, column) array coded as `columns` say."""
    return _inputs(frame_table(frame), columns)


def _inputs(table: Table, columns: Sequence[Column]) -> np.ndarray:
    missing = [f"'{column.name}'" for column in columns if not table.matches(column.name)]
    if len(missing) > 1:
        raise InputError(
            f"{table.source} lacks columns that the model needs: {', '.join(missing)}. Add them; "
            "cells may be left empty."
        )
    indices = [table.find(column.name) for column in columns]
    if len(set(indices)) < len(indices):  # the model has both 't' and 'T'
        absent = next(column.name for column in columns if column.name not in table.names)
        raise InputError(f"{table.source} has no column '{absent}', in that letter case. Add it.")
    pairs = zip(indices, columns, strict=True)
    return np.column_stack([read_column(table, index, column) for index, column in pairs])


def _refuse_duplicates(table: Table) -> None:
    for name, count in Counter(table.names).items():
        if name and count > 1:
            table.find(name)


def _rows_with_target(
    table: Table, aim: int, notes: list[str]
) -> tuple[Table, np.ndarray, np.ndarray]:
    """The rows that have a target, that target, and the rows' positions in `table`."""
    name = table.names[aim]
    if (kind := kind_of(table.cells[aim])) != "number":
        raise InputError(
            f"{table.source}: the target '{name}' is a {kind} column, with values such as "
            f"{sample(table.cells[aim])[:2].to_pylist()}. Regression needs a column of numbers."
        )
    values = read_numbers(table, aim)
    present = np.isfinite(values)
    if not present.all():
        notes.append(f"Dropped {(~present).sum():,} of {len(values):,} rows: no '{name}'.")
        table, values = table.where(present), values[present]
    if len(values) < MIN_ROWS:
        raise InputError(
            f"{table.source} has {len(values)} row{'s' * (len(values) != 1)} with a value for "
            f"'{name}'. Training needs at least {MIN_ROWS}."
        )
    if values.min() == values.max():
        raise InputError(
            f"{table.source}: the target '{name}' is {values[0]:g} in every row, so there is "
            "nothing to predict. Choose another column."
        )
    if values[-1] > values[:-1].max() and abs(values[:-1].sum() / (values[-1] or 1) - 1) < 1e-4:
        notes.append(
            f"{table.place(-1)}: '{name}' is the sum of the rows above. If that is a totals row, "
            "delete it."
        )
    return table, values, np.flatnonzero(present)


def _assemble(
    table: Table, inputs: list[Input], notes: list[str]
) -> tuple[tuple[Column, ...], np.ndarray]:
    if not inputs:
        raise InputError(" ".join([f"{table.source} has no input column to learn from.", *notes]))
    columns, values = zip(*inputs, strict=True)
    for column in columns:
        if len(column.categories) > MAX_CATEGORIES:
            raise InputError(
                f"{table.source}: '{column.name}' has {len(column.categories):,} categories, and "
                f"the limit is {MAX_CATEGORIES:,}. Merge the rare ones, or leave the column out."
            )
    return columns, np.column_stack(values)


def _groups(table: Table, index: int) -> np.ndarray:
    codes = read_labels(table.cells[index])[1]
    table.refuse(index, np.isnan(codes), "names no group. Fill it in, or delete the row.")
    return codes.astype(np.int64)


def _times(table: Table, index: int) -> np.ndarray:
    kind: Kind = "number" if kind_of(table.cells[index]) == "number" else "date"
    times = learn_column(table, index, kind, "--time (data.time) takes dates or numbers.")[1]
    table.refuse(index, np.isnan(times), "gives no time. Fill it in, or delete the row.")
    return times
