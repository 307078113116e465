"""Tables whose first row does not name every column."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ensemble_cli.datasets.tables.table import Spelling, name_key
from ensemble_cli.errors import InputError

NUMBER = re.compile(r"\s*[-+]?[.,]?\d[-+.,\de]*\s*")
Cells = Sequence[str]


def numbered(count: int) -> list[str]:
    return [f"column_{number}" for number in range(1, count + 1)]


def names_without_header(width: int, spelling: Spelling, source: str) -> list[str]:
    """A model's new rows have the columns of its training file, with or without the targets."""
    for names in spelling.layouts or [numbered(width)]:
        if len(names) == width:
            return list(names)
    counts = " or ".join(str(len(names)) for names in spelling.layouts)
    raise InputError(
        f"{source} has {width} columns and no header. The model needs {counts}: those of its "
        "training file in their order, with or without the target."
    )


def is_data(first: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row is like those below it. Years or wavelengths, in order, are names."""
    columns = list(zip(*(row for row in below if len(row) == len(first)), strict=True))
    numeric = [2 * sum(map(bool, map(NUMBER.fullmatch, each))) > len(each) for each in columns]
    own = [bool(NUMBER.fullmatch(cell)) for cell in first]
    if not any(numeric) or 2 * sum(map(min, own, numeric, strict=True)) <= sum(numeric):
        return False
    words = [
        name_key(cell) in set(map(name_key, column))
        for cell, column, number in zip(first, columns, own, strict=True)
        if not number and cell.strip()
    ]
    if words:
        return all(words)
    values = [float(cell) for cell in first if re.fullmatch(r"\s*\d+(\.\d+)?\s*", cell)]
    steps = [after - before for before, after in pairwise(values)]
    in_order = len(steps) > 4 and (min(steps) > 0 or max(steps) < 0)
    return not (in_order or (len(values) == sum(own) and set(steps) == {1}))


def has_row_names(width: int, below: Sequence[Cells], separator: str | None) -> bool:
    """R's `write.table` names every column but the first. With commas, 1,5 could do so too."""
    if separator in (None, ",") or width < 2 or any(len(row) != width + 1 for row in below):
        return False
    return len({row[0] for row in below}) == len(below) and any(row[-1].strip() for row in below)
