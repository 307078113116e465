"""Find the table among the rows of a text file or a sheet: its header, its body, its footer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables.headers import has_row_names, is_data, names_without_header
from ensemble_cli.datasets.tables.table import (
    CHUNK_CELLS,
    Held,
    Spelling,
    Table,
    caseless,
    name_key,
    tidy,
)
from ensemble_cli.errors import InputError

Line = tuple[int, list[str]]  # a line number and its cells
HEAD_ROWS = 100
TAIL_ROWS = 100
BATCH_CELLS = 20_000
TOTAL = re.compile(
    r"((grand |sub-?)?(total[se]?|totaal|sum|summe|suma|gesamt|итого|合计|合計)"
    r"|(?P<mean>average|avg|mean|mittelwert|moyenne)) ?:?"
)
FOOTNOTE = re.compile(r"(sources?|notes?) ?:.*|(generated|exported) .*|[#*] .*|```|\(\d+ rows.*")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a table before it is read."""

    names: tuple[str, ...]  # those that the header should hold
    spelling: Spelling
    columns: Sequence[Column] = ()  # those of the model that the rows are for
    limited: bool = False  # whether MAX_ROWS applies

    @cached_property
    def labels(self) -> frozenset[str]:
        """The model's categories, folded. None of them marks a footer."""
        return frozenset(caseless(label) for column in self.columns for label in column.categories)


class NumberCell(str):
    """A sheet's cell that holds a number."""

    held = Held.NUMBER


class FormulaCell(str):
    """A sheet's cell that holds a formula, and no value."""

    held = Held.FORMULA


def filled(rows: Iterable[Line], empty: list[int] | None = None) -> Iterator[Line]:
    """The rows that are not blank. The lines of the others are added to `empty`."""
    for row in rows:
        if row[1] and (row[1][0].strip() or "".join(row[1]).strip()):
            yield row
        elif empty is not None:
            empty.append(row[0])


def find_header(head: Sequence[Line], wanted: Wanted) -> tuple[int, int]:
    """The header's index in `head`, and how many of the requested names it holds.

    Titles and export details can mention a name too, but they leave most of their row empty.
    """
    sizes = [sum(map(bool, map(str.strip, cells))) for _, cells in head]
    keys = set(map(name_key, wanted.names if wanted.spelling.header else ()))
    hits = [len(keys.intersection(map(name_key, _names(cells)))) for _, cells in head]
    widest = max(sizes)
    best = max(range(len(head)), key=lambda i: (hits[i], 3 * sizes[i] > 2 * widest))
    return best, hits[best]


def tables_from_rows(
    rows: Iterable[Line],
    source: str,
    separator: str | None,
    wanted: Wanted,
    said: Sequence[str] = (),
) -> Iterator[Table]:
    """The table in `rows`, in at least one chunk."""
    empty: list[int] = []
    rows = filled(rows, empty)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{source} is empty. It needs a row of column names, then rows of data.")
    start, hits = find_header(head, wanted)
    headed = wanted.spelling.header and (hits or not wanted.spelling.layouts)
    line, names, below = head[start][0], _names(head[start][1]), head[start + 1 :]
    if not headed:
        width = max(len(cells) - _blanks_at_end(cells) for _, cells in head[start:])
        if wanted.spelling.layouts and len(names) in map(len, wanted.spelling.layouts):
            width = len(names)
        names, below = names_without_header(width, wanted.spelling, source), head[start:]
    elif separator:
        names = names[: max(1, len(names) - _blanks_at_end(names))]
        names = [""] * has_row_names(len(names), [cells for _, cells in below], separator) + names
    notes = [f"Skipped what stands above the {'header on' if headed else 'data in'} line {line}."]
    notes, empty[:] = [*said, *notes * bool(start)], [each for each in empty if each > line]
    blank = Table(
        source, tuple(names), (), np.array([line]), wanted.spelling, separator, empty=empty
    )
    unsure = headed and not (hits and wanted.columns)
    if unsure and is_data(head[start][1], [cells for _, cells in head[:start] + below]):
        raise InputError(
            f"{blank.place(0)} holds numbers where the header should be. Add a first row that "
            "names the columns, or give --no-header (data.header: false), which calls them "
            f"column_1 to column_{len(names)}."
        )
    if headed and not hits:
        blank.find(wanted.names[0])

    if below and re.fullmatch(r"[-–=+: ]{3,}", " ".join(below[0][1])):
        notes.append(f"Skipped line {below.pop(0)[0]}, a row of dashes below the header.")

    body = chain.from_iterable(_less_footer(chain(below, rows), len(names), wanted, notes))
    size = max(1, CHUNK_CELLS // len(names))
    chunk = _chunk(blank, islice(body, size))
    for first in body:
        yield chunk
        chunk = _chunk(blank, chain([first], islice(body, size - 1)))
    if empty:
        plural = "s" * (len(empty) > 1)
        notes.append(f"Skipped {len(empty):,} empty row{plural}, the first on line {empty[0]:,}.")
    yield replace(chunk, notes=tuple(notes))


def _blanks_at_end(cells: list[str]) -> int:
    return next((count for count, cell in enumerate(reversed(cells)) if cell.strip()), len(cells))


def _names(cells: list[str]) -> list[str]:
    """A header's names, less the comment mark that numpy.savetxt puts before them."""
    return [tidy(cells[0]).removeprefix("# "), *map(tidy, cells[1:])]


def _less_footer(
    rows: Iterator[Line], width: int, wanted: Wanted, notes: list[str]
) -> Iterator[list[Line]]:
    """`rows` in runs, without the footer that cannot be data, which is added to `notes`."""
    tail = list(islice(rows, TAIL_ROWS))
    while len(more := list(islice(rows, TAIL_ROWS))) == TAIL_ROWS:
        yield tail
        tail = more
    tail += more
    while tail:
        cells = tail[-1][1]
        first, *rest = filter(str.strip, cells)
        label, alone = caseless(first), all(isinstance(cell, FormulaCell) for cell in rest)
        total = TOTAL.fullmatch(label) and (alone or len(cells) < width) and len(tail) > 1
        if not (total or (FOOTNOTE.fullmatch(label) and alone)) or label in wanted.labels:
            break
        notes.append(f"Skipped line {tail.pop()[0]} ('{label[:40]}'), a footer.")
    yield tail


def _chunk(blank: Table, rows: Iterator[Line]) -> Table:
    width, typed = len(blank.names), not blank.separator
    most = max(BATCH_CELLS, 200 * width)  # few enough Python strings to stay in the CPU's cache
    lines, batches, flat, held = [], [], list[str](), bytearray()
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{blank.source}, line {line}: the header names {width} columns, but this row "
                    f"has {len(cells)}. Give it one cell for each, and put quotes around any "
                    f"cell that holds the separator {blank.separator!r}."
                )
            cells = cells[:width]
        lines.append(line)
        flat += cells
        if typed:
            held.extend(getattr(cell, "held", Held.TEXT) for cell in cells)
        if len(flat) >= most:
            batches.append(_columns(flat, width))
            flat.clear()
    columns = tuple(map(pa.concat_arrays, zip(*batches, _columns(flat, width), strict=True)))
    kinds = np.frombuffer(held, np.uint8).reshape(-1, width) if held else None
    return replace(blank, cells=columns, lines=np.array(lines, dtype=int), held=kinds)


def _columns(flat: list[str], width: int) -> list[pa.Array]:
    return [pa.array(flat[first::width], pa.large_string()) for first in range(width)]
