"""From a file, a DataFrame or an array to a `Dataset` for training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_cli.datasets.dataset import Column, Dataset, Kind, without_codes
from ensemble_cli.datasets.odd_values import declared_codes, screened
from ensemble_cli.datasets.tables.columns import is_postcode, kind_of, learn_column, with_spelling
from ensemble_cli.datasets.tables.layout import Wanted
from ensemble_cli.datasets.tables.screening import doubt, joint_leak, why_misleading, why_unusable
from ensemble_cli.datasets.tables.sources import frame_table, whole_table
from ensemble_cli.datasets.tables.splitting import read_groups, read_times
from ensemble_cli.datasets.tables.table import Spelling, Table, sample
from ensemble_cli.errors import InputError

MIN_ROWS = 5
UNSTATED = Spelling()
FILE_MEND = "For a column of labels use --category (data.categories), or --drop it (data.drop)."
FRAME_MEND = "For a column of labels use the dtype 'category'."
FRACTIONS = "'{}' is read as fractions: 50% is 0.5."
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
    table = whole_table(path, Wanted((target,), spelling))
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
    for index, name in enumerate(table.names):
        if index in (grouping, timing) or (name and index not in dropped):
            table = table.ready(index, spelling.marks)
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
        kind = "category" if index in labelled else _kind(table, index)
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
    dataset = replace(
        _assemble(table, inputs, values, notes),
        target_name=table.names[aim],
        groups=None if grouping is None else read_groups(table, grouping),
        times=None if timing is None else read_times(table, timing),
    )
    dataset = cleaned(dataset, spelling, [table.names[i] for i in kept], table.line_word)
    pairs = zip(dataset.columns, dataset.inputs.T, strict=True)
    doubts = [doubt(column, cells, dataset.target) for column, cells in pairs]
    return replace(dataset, notes=(*dataset.notes, *filter(None, [*doubts, joint_leak(dataset)])))


def frame_dataset(
    frame: pd.DataFrame, target: np.ndarray, spelling: Spelling = UNSTATED
) -> Dataset:
    """A DataFrame of inputs and their target. Only text that cannot be learnt from is left out."""
    table = frame_table(frame, spelling)
    _refuse_duplicates(table)
    inputs, notes = {}, []
    for index, dtype in enumerate(frame.dtypes):
        table, declared = table.ready(index, spelling.marks), isinstance(dtype, pd.CategoricalDtype)
        kind = "category" if declared else _kind(table, index)
        column, coded = learn_column(table, index, kind, FRAME_MEND)
        if kind == "category" and not declared and (reason := why_unusable(column, coded)):
            notes.append(f"Left out '{column.name}': {reason}. The dtype 'category' keeps it.")
        else:
            inputs[index] = column, coded
    return _assemble(table, inputs, _given_target(target, len(frame)), notes)


def array_dataset(
    names: Sequence[str], inputs: np.ndarray, target: np.ndarray, spelling: Spelling = UNSTATED
) -> Dataset:
    """Numbers (row, column) and their target."""
    codes = declared_codes(spelling.marks)
    columns = tuple(Column(name, percent=False, codes=codes) for name in names)
    values = _given_target(target, len(inputs))
    return Dataset(columns, inputs, values, lines=np.arange(len(inputs)))


def cleaned(
    dataset: Dataset, spelling: Spelling, trusted: Sequence[str], line_word: str
) -> Dataset:
    """`dataset` without the numbers that stand for a missing cell, whether declared or found."""
    declared = np.isin(dataset.target, declared_codes(spelling.marks))
    dataset = replace(dataset, inputs=without_codes(dataset.columns, dataset.inputs))
    if declared.any():
        note = _dropped(~declared, dataset.target_name)
        dataset = replace(dataset, notes=(*dataset.notes, note)).where(~declared)
    return dataset if spelling.trusts_numbers else screened(dataset, trusted, line_word)


def _kind(table: Table, index: int) -> Kind:
    kind = kind_of(table.cells[index])
    return (
        "category"
        if kind == "number" and is_postcode(table.names[index], table.cells[index])
        else kind
    )


def _given_target(target: np.ndarray, rows: int) -> np.ndarray:
    try:
        values = np.asarray(target, dtype=float)
    except ValueError as error:
        raise InputError(f"The target must hold numbers: {error}.") from None
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"The target has shape {values.shape}. Give one number for each of {rows} rows."
        )
    values = values.ravel()
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise InputError(f"The target is {values[row]} in row {row}. Correct or remove that row.")
    return values


def _dropped(present: np.ndarray, name: str) -> str:
    return f"Dropped {(~present).sum():,} of {len(present):,} rows: no '{name}'."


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
    column, values = learn_column(table, aim, "number", "")
    notes += [FRACTIONS.format(name)] * bool(column.percent)
    present = np.isfinite(values) & ~np.isin(values, column.codes)
    if not present.all():
        notes.append(_dropped(present, name))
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
    table: Table, inputs: dict[int, Input], target: np.ndarray, notes: list[str]
) -> Dataset:
    if not inputs:
        raise InputError(" ".join([f"{table.source} has no input column to learn from.", *notes]))
    columns = tuple(with_spelling(table, index, column) for index, (column, _) in inputs.items())
    fractions = [FRACTIONS.format(column.name) for column in columns if column.percent]
    values = np.column_stack([cells for _, cells in inputs.values()])
    return Dataset(columns, values, target, lines=table.lines, notes=(*notes, *fractions))
