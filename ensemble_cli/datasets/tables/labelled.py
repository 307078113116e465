"""New rows that have their targets too, to score a model on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensemble_cli.datasets.dataset import UNSEEN, Cases, Column, Dataset
from ensemble_cli.datasets.odd_values import KEEP, declared_codes, find_odd
from ensemble_cli.datasets.tables.columns import kind_of, read_column
from ensemble_cli.datasets.tables.labels import label_reader, read_words
from ensemble_cli.datasets.tables.layout import Wanted
from ensemble_cli.datasets.tables.new_rows import inputs_of
from ensemble_cli.datasets.tables.roles import read_groups, read_weights
from ensemble_cli.datasets.tables.sources import whole_table
from ensemble_cli.datasets.tables.table import Spelling, Table, mask, words
from ensemble_cli.datasets.tables.targets import dropped
from ensemble_cli.datasets.tables.units import unit_of
from ensemble_cli.errors import InputError


def read_labelled(
    path: Path,
    columns: Sequence[Column],
    targets: Mapping[str, tuple[str, ...]],
    spelling: Spelling,
    weight: str | None = None,
    group: str | None = None,
) -> list[Dataset]:
    """A data set for each target, given with its classes. A class that is new is UNSEEN.

    The columns for `weight` and `group` are used if the file has them.
    """
    names = (*targets, *(column.name for column in columns))
    table = whole_table(path, Wanted(names, spelling, columns))
    if absent := [name for name in targets if not table.matches(name)]:
        raise InputError(
            f"{path} has no column '{absent[0]}', so there is nothing to score the predictions "
            "against. Add the true values."
        )
    values = [_target(table, name, classes, columns) for name, classes in targets.items()]
    datasets = []
    for (name, classes), target in zip(targets.items(), values, strict=True):
        notes = [*table.notes, *dropped(np.isfinite(target), name)]
        codes, wild = ([], []) if classes or spelling.trusts_numbers else find_odd(target)
        if odd := codes + wild:
            listed = ", ".join(f"{value:.12g}" for value in odd[:5])
            notes.append(f"Left out the rows where '{name}' is {listed}, far from the rest. {KEEP}")
            target[np.isin(target, odd)] = np.nan
        if not (present := np.isfinite(target)).any():
            raise InputError(f"{path} has no row with a value for '{name}'. Add the true values.")
        cases = _cases(table.where(present), columns, weight, group, notes)
        dataset = Dataset(**vars(cases), target=target[present], target_name=name, classes=classes)
        dataset = replace(dataset, positions=np.flatnonzero(present))
        datasets.append(dataset.where(cases.row_weights > 0))
    return datasets


def _cases(
    table: Table, columns: Sequence[Column], weight: str | None, group: str | None, notes: list[str]
) -> Cases:
    cases = Cases(tuple(columns), inputs_of(table, columns), lines=table.lines)
    if group and table.matches(group):
        cases = replace(cases, groups=read_groups(table, table.find(group)))
    if weight and table.matches(weight):
        cases = replace(cases, weights=read_weights(table, table.find(weight)))
        if not cases.row_weights.any():
            raise InputError(f"{table.source}: every weight is zero. Give some rows a weight.")
    elif weight:
        notes.append(f"{table.source} has no '{weight}', so its rows count alike.")
    return replace(cases, notes=tuple(notes))


def _target(
    table: Table, name: str, classes: tuple[str, ...], columns: Sequence[Column]
) -> np.ndarray:
    table = table.ready(index := table.find(name), table.spelling.marks)
    cells, yes_or_no = table.cells[index], Column(name, "yes/no")
    if classes:
        codes = read_words(cells, label_reader(classes))
        codes[(codes == UNSEEN) & ~mask(words(cells).is_valid())] = np.nan
        known = Table("", (name,), (pa.array(classes),), np.arange(len(classes)))
        meanings, said = read_column(known, 0, yes_or_no), read_column(table, index, yes_or_no)
        for code, meaning in enumerate(meanings if sorted(meanings) == [0, 1] else ()):
            codes[(codes == UNSEEN) & (said == meaning)] = code  # TRUE for yes, or 0 for no
        if (codes == UNSEEN).sum() > (codes >= 0).sum():
            listed = ", ".join(classes[:12])
            table.refuse(index, codes == UNSEEN, f"is no class of the model's. It knows {listed}.")
        return codes
    if kind_of(cells) == "yes/no":
        return read_column(table, index, yes_or_no)
    marks = {column.spelling for column in columns if column.kind == "number"} - {""}
    mark = min(marks) if len(marks) == 1 else ""
    values = read_column(table, index, Column(name, spelling=mark, unit=unit_of(cells)))
    return np.where(np.isin(values, declared_codes(table.spelling.marks)), np.nan, values)
