"""Find the table among the rows of a text file or a sheet: its header, its body, its footer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from ensemble_cli.datasets.tables.table import CHUNK_CELLS, Spelling, Table, fold, tidy
from ensemble_cli.errors import InputError

Row = tuple[int, list[str]]  # a line number and its cells
HEAD_ROWS = 100
FOOTER_ROWS = 10
TOTAL = re.compile(r"(grand )?(total[se]?|totaal|sum|summe|suma|gesamt|итого|合计|合計) ?:?")
FOOTNOTE = re.compile(r"(sources?|notes?) ?:.*|(generated|exported) .*|[#*] .*|```|\(\d+ rows.*")


@dataclass(frozen=True)
class Request:
    """What the caller knows of a table before it is read."""

    names: frozenset[str]  # folded names that the header should hold
    spelling: Spelling
    labels: frozenset[str] = frozenset()  # folded categories, which never mark a totals row
    limited: bool = False  # whether MAX_ROWS applies


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not blank."""
    return (row for row in rows if any(map(str.strip, row[1])))


def find_header(head: Sequence[Row], request: Request) -> tuple[int, int]:
    """The header's index in `head`, and how many of the requested names it holds.

    Titles and export details can mention a name too, but they leave most of their row empty.
    """
    sizes = [sum(map(bool, map(str.strip, cells))) for _, cells in head]
    hits = [len(request.names.intersection(map(fold, _names(cells)))) for _, cells in head]
    widest = max(sizes)
    best = max(range(len(head)), key=lambda i: (hits[i], 3 * sizes[i] > 2 * widest))
    return best, hits[best]


def tables_from_rows(
    rows: Iterable[Row], source: str, separator: str | None, request: Request
) -> Iterator[Table]:
    """The table in `rows`, in at least one chunk."""
    rows = filled(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{source} is empty. It needs a row of column names, then rows of data.")
    start, hits = find_header(head, request)
    line, names = head[start][0], _names(head[start][1])
    while separator and len(names) > 1 and not names[-1]:
        names.pop()
    notes = [f"Skipped what stands above the header on line {line}."] if start else []
    blank = Table(source, tuple(names), (), np.array([line]), request.spelling, separator)
    if not hits and 2 * sum(bool(re.fullmatch(r"[-+.,\de]+", name)) for name in names) > len(names):
        raise InputError(
            f"{blank.place(0)} holds numbers where the header should be. Add a first row that "
            f"names the columns, '{min(request.names)}' among them."
        )
    if not hits:
        blank.find(min(request.names))

    # The last rows are held back from each chunk until it is known that they are no footer.
    rows, size = chain(head[start + 1 :], rows), max(CHUNK_CELLS // len(names), 1)
    body = list(islice(rows, size + FOOTER_ROWS))
    while following := list(islice(rows, size)):
        yield _chunk(blank, body[:size])
        body = body[size:] + following
    while body and _is_footer(body, request):
        line, cells = body.pop()
        notes.append(f"Skipped line {line} ('{next(filter(str.strip, cells))[:40]}'), a footer.")
    yield _chunk(replace(blank, notes=tuple(notes)), body)


def _names(cells: list[str]) -> list[str]:
    """A header's names, less the comment mark that numpy.savetxt puts before them."""
    return [tidy(cells[0]).removeprefix("# "), *map(tidy, cells[1:])]


def _is_footer(body: list[Row], request: Request) -> bool:
    """Whether the last row is a footnote or a totals row."""
    cells = [cell.strip().casefold() for cell in body[-1][1]]
    label, *rest = filter(None, cells)
    if label in request.labels:
        return False
    if TOTAL.fullmatch(label):
        at = cells.index(label)
        return len(body) > 2 and all(fold("".join(c[at : at + 1])) != label for _, c in body[:-1])
    return not rest and bool(FOOTNOTE.fullmatch(label))


def _chunk(blank: Table, body: list[Row]) -> Table:
    width = len(blank.names)
    flat: list[str] = []
    for line, cells in body:
        if len(cells) != width:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{blank.source}, line {line}: the header names {width} columns, but this row "
                    f"has {len(cells)}. Give it one cell for each, and put quotes around any "
                    f"cell that holds the separator {blank.separator!r}."
                )
            cells = cells[:width]
        flat += cells
    text = pa.array(flat, pa.large_string())
    columns = tuple(text.take(np.arange(i, len(flat), width)) for i in range(width))
    return replace(blank, cells=columns, lines=np.array([line for line, _ in body], dtype=int))
