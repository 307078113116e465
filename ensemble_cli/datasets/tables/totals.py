"""Tell a row of totals at the end of a table from a row of data that is merely called Total."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables.layout import TOTAL, Wanted
from ensemble_cli.datasets.tables.numbers import read_numbers
from ensemble_cli.datasets.tables.table import Held, Table, caseless, is_text
from ensemble_cli.errors import InputError

MOST_ROWS = 4
SUM_ROUNDING, MEAN_ROUNDING = 1e-3, 1e-2


def without_totals(read: Callable[[], Iterator[Table]], wanted: Wanted) -> Iterator[Table]:
    """The chunks of `read`, less the totals. A long file that may have any is read twice."""
    chunks = read()
    last, whole = next(chunks), True
    for chunk in chunks:
        yield last
        last, whole = chunk, False

    count, labels = len(last.lines), list[str]()
    while len(labels) < min(count, MOST_ROWS):
        label = _label(last, count - 1 - len(labels))
        if not TOTAL.fullmatch(label) or label in wanted.labels:
            break
        labels.insert(0, label)
    notes = list(last.notes)
    for first, label in enumerate(labels, count - len(labels)):
        above = [last] if whole else read()
        ending = last.where(np.arange(count) >= first)
        if _add_up(above, ending, wanted):
            notes += [
                f"Skipped {last.line_word} {n:,}, which sums up the rows above."
                for n in ending.lines
            ]
            last = last.where(np.arange(count) < first)
            break
        notes.append(
            f"{last.place(first)} is called '{label}', but does not sum up the rows above. "
            "It is read as data."
        )
    yield replace(last, notes=tuple(notes))


def _label(table: Table, row: int) -> str:
    """The first of a row's cells that holds anything."""
    cells = (column[row].as_py() for column in table.cells if is_text(column))
    return next(filter(None, (caseless(cell or "") for cell in cells)), "")


def _add_up(chunks: Iterable[Table], ending: Table, wanted: Wanted) -> bool:
    """Whether each row of `ending` holds the sums or means of the rows before `ending`."""
    total, count, nonzero, largest = np.zeros((4, len(ending.names)))
    for chunk in chunks:
        values = _numbers(chunk.where(chunk.lines < ending.lines[0]), wanted)
        count += np.isfinite(values).sum(axis=0)
        values = np.nan_to_num(values)
        total += values.sum(axis=0)
        nonzero += np.count_nonzero(values, axis=0)
        largest = np.maximum(largest, np.abs(values).max(axis=0, initial=0))

    for row, values in enumerate(_numbers(ending, wanted)):
        sums = np.isclose(values, total, SUM_ROUNDING, 0) & (nonzero > 1)
        means = np.isclose(values, total / np.maximum(count, 1), MEAN_ROUNDING, 0)
        claimed = means if TOTAL.fullmatch(_label(ending, row))["mean"] else sums  # type: ignore[index]
        most = claimed.any() and 2 * (sums | means).sum() >= np.isfinite(values).sum()
        # One sum that no row comes near is proof enough: the other cells may be ratios.
        if not (most or (sums & (np.abs(values) > 2 * largest)).any()):
            return False
    return True


def _numbers(table: Table, wanted: Wanted) -> np.ndarray:
    """(row, column), with NaN for a column that holds other things."""
    table, values = (
        replace(table, settled={}),
        np.full((len(table.lines), len(table.names)), np.nan),
    )
    comma = any(column.spelling == "comma" for column in wanted.columns)
    column = Column("", spelling="comma" if comma else "point")
    for index in range(len(table.names)):
        unread = table.holding(index, Held.FORMULA)
        try:
            values[:, index] = read_numbers(table.blanked(index, unread), index, column)
        except InputError:
            continue
    return values
