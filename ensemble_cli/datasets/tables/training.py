"""From a file, a DataFrame or an array to rows for training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_cli.datasets.dataset import Cases, Column, Dataset, Kind, Target
from ensemble_cli.datasets.odd_values import declared_codes
from ensemble_cli.datasets.tables.columns import (
    are_bands,
    is_postcode,
    kind_of,
    learn_column,
    unit_notes,
    with_spelling,
)
from ensemble_cli.datasets.tables.layout import Wanted
from ensemble_cli.datasets.tables.predicted import as_predictions, why_no_prediction
from ensemble_cli.datasets.tables.roles import read_folds, read_groups, read_times, read_weights
from ensemble_cli.datasets.tables.screening import cautions, why_misleading, why_unusable
from ensemble_cli.datasets.tables.sources import frame_table, whole_table
from ensemble_cli.datasets.tables.table import Spelling, Table, sample
from ensemble_cli.datasets.tables.targets import Task, datasets_of, dropped, read_target
from ensemble_cli.errors import InputError, refuse_all

MIN_ROWS = 5
UNSTATED = Spelling()
FILE_MEND = "For a column of labels use --category (data.categories), or --drop it (data.drop)."
FRAME_MEND = "For a column of labels use the dtype 'category'."
Input = tuple[Column, np.ndarray]


def read_datasets(
    path: Path,
    targets: Sequence[str],
    *,
    task: Task | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    split: str | None = None,
    predictions: bool = False,
    spelling: Spelling = UNSTATED,
) -> list[Dataset]:
    """A data set for each target, all with the same inputs. Their notes say what was left out."""
    table = whole_table(path, Wanted(tuple(targets), spelling))
    _refuse_duplicates(table)
    aims = list(map(table.find, targets))
    left, kept, labelled = ({table.find(n) for n in names} for names in (drop, keep, categories))
    roles = [name if name is None else table.find(name) for name in (group, time, weight, split)]
    grouping, timing, weighing, splitting = roles
    for aim in aims:
        if aims.count(aim) > 1 or aim in {*left, *labelled, *roles}:
            raise InputError(
                f"'{table.names[aim]}' is the target, so it cannot also be given to --drop, "
                "--category, --group, --time, --weight, --split or a second --target."
            )
    if both := left & kept:
        raise InputError(f"'{table.names[min(both)]}' is given to --drop and --keep. Choose one.")
    for index, name in enumerate(table.names):
        if index in roles or (name and index not in left):
            table = table.ready(index, spelling.marks)

    notes = list(table.notes)
    unused = {
        *aims,
        *left,
        grouping,
        splitting,
        *[weighing] * (weighing not in kept),
        *[timing] * predictions,
    }
    faults, inputs = list[InputError](), dict[int, Input]()
    try:
        table, wanted, positions = _rows_with_a_target(table, aims, task, notes)
    except InputError as error:
        faults.append(error)
    for index, name in enumerate(table.names):
        if name and index not in unused:
            kind = "category" if index in labelled else _kind(table, index)
            try:
                inputs[index] = learn_column(table, index, kind, FILE_MEND)
            except InputError as error:
                faults.append(InputError(str(error), error.options or [f"--drop={name}"]))
    refuse_all(faults)
    for index, (name, cells) in enumerate(zip(table.names, table.cells, strict=True)):
        if not name and len(sample(cells)):
            notes.append(f"Left out column {index + 1}: it has no name. Name it to use it.")
    notes += [f"Left out '{table.names[index]}', as asked." for index in sorted(left)]
    unfit = _unfit(inputs, [] if predictions else wanted, positions, kept, timing)
    if predictions:
        unfit |= {
            i: why for i, own in inputs.items() if (why := why_no_prediction(*own, i in kept))
        }
    for index, reason in sorted(unfit.items()):
        notes.append(f"Left out '{table.names[index]}': {reason}. --keep (data.keep) uses it.")
        del inputs[index]
    cases = replace(
        _assemble(table, inputs, notes),
        groups=None if grouping is None else read_groups(table, grouping),
        times=None if timing is None else read_times(table, timing),
        weights=None if weighing is None else read_weights(table, weighing),
        folds=None if splitting is None else read_folds(table, splitting),
        positions=positions,
    )
    trusted = [table.names[index] for index in kept | (inputs.keys() if predictions else set())]
    inputs.clear()
    try:
        datasets = datasets_of(cases, wanted, spelling, trusted, table.line_word)
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    for each in datasets:
        _check(table, Target(each.target_name, each.target, each.classes))
    if predictions:
        return [as_predictions(each, table.source) for each in datasets]
    return [replace(each, notes=(*each.notes, *cautions(each))) for each in datasets]


def frame_cases(frame: pd.DataFrame, spelling: Spelling = UNSTATED) -> Cases:
    """A DataFrame of inputs. Only text that cannot be learnt from is left out."""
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
    return _assemble(table, inputs, notes)


def array_cases(names: Sequence[str], inputs: np.ndarray, spelling: Spelling = UNSTATED) -> Cases:
    codes = declared_codes(spelling.marks)
    columns = tuple(Column(name, percent=False, codes=codes) for name in names)
    return Cases(columns, inputs, lines=np.arange(len(inputs)))


def _kind(table: Table, index: int) -> Kind:
    kind, cells = kind_of(table.cells[index]), table.cells[index]
    coded = kind == "number" and (
        index in table.nominal or is_postcode(table.names[index], cells) or are_bands(cells)
    )
    return "category" if coded else kind


def _refuse_duplicates(table: Table) -> None:
    for name, count in Counter(table.names).items():
        if name and count > 1:
            table.find(name)


def _rows_with_a_target(
    table: Table, aims: Sequence[int], task: Task | None, notes: list[str]
) -> tuple[Table, list[Target], np.ndarray]:
    """The rows that have any target, the targets, and the rows' positions in `table`."""
    targets = [read_target(table, aim, task) for aim in aims]
    present: np.ndarray = np.logical_or.reduce([np.isfinite(each.values) for each in targets])
    notes += dropped(present, "' or '".join(target.name for target in targets))
    table = table if present.all() else table.where(present)
    targets = [replace(target, values=target.values[present]) for target in targets]
    for target in targets:
        _check(table, target)
        above, last = np.nan_to_num(target.values[:-1]), target.values[-1]
        if not target.classes and last > above.max() and abs(above.sum() / (last or 1) - 1) < 1e-4:
            notes.append(
                f"{table.place(-1)}: '{target.name}' is the sum of the rows above. If that is a "
                "totals row, delete it."
            )
    return table, targets, np.flatnonzero(present)


def _check(table: Table, target: Target) -> None:
    values = target.values[np.isfinite(target.values)]
    if len(values) < MIN_ROWS:
        raise InputError(
            f"{table.source} has {len(values)} row{'s' * (len(values) != 1)} with a value for "
            f"'{target.name}'. Training needs at least {MIN_ROWS}."
        )
    if not target.classes and values.min() == values.max():
        raise InputError(
            f"{table.source}: the target '{target.name}' is {values[0]:g} in every row, so there "
            "is nothing to predict. Choose another column."
        )


def _unfit(
    inputs: dict[int, Input],
    targets: Sequence[Target],
    positions: np.ndarray,
    kept: set[int],
    timing: int | None,
) -> dict[int, str]:
    """The inputs to leave out, each with the reason."""
    unusable, misleading = {}, {}
    for index in inputs.keys() - kept:
        if reason := why_unusable(*inputs[index]):
            unusable[index] = reason
        elif index != timing and (reason := why_misleading(*inputs[index], targets, positions)):
            misleading[index] = reason
    # With nothing else to learn from, x = 1..n or a noise-free line is the experiment itself.
    return unusable if len(inputs) - len(unusable) == 1 else unusable | misleading


def _assemble(table: Table, inputs: dict[int, Input], notes: list[str]) -> Cases:
    if not inputs:
        raise InputError(" ".join([f"{table.source} has no input column to learn from.", *notes]))
    columns = tuple(with_spelling(table, index, column) for index, (column, _) in inputs.items())
    units = [note for column in columns for note in unit_notes(column)]
    values = np.array([cells for _, cells in inputs.values()]).T  # each column in one piece
    return Cases(columns, values, lines=table.lines, header=table.names, notes=(*notes, *units))
