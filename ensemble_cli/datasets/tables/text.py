"""Rows from CSV, TSV and white-space-separated text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from ensemble_cli.datasets.tables.layout import (
    HEAD_ROWS,
    Line,
    Wanted,
    filled,
    find_header,
    tables_from_rows,
)
from ensemble_cli.datasets.tables.table import Table
from ensemble_cli.errors import InputError

# In order of preference: a comma or a space is the likeliest to stand inside a cell.
SEPARATORS = ("\t", ";", "|", ",", " ")
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SAMPLE_BYTES = 1 << 23
NOT_ASCII = bytes(range(128, 256))


def text_tables(path: Path, wanted: Wanted) -> Iterator[Table]:
    """The table in a text file, in chunks."""
    with path.open("rb") as raw:
        start = raw.read(SAMPLE_BYTES)
        if raw.read(1):
            start = start.rstrip(NOT_ASCII)  # the cut may have split a character
    # Scoring the text as prose, which a table is not, would take valid UTF-8 for Windows-1252.
    match = from_bytes(start, steps=1, chunk_size=1, threshold=inf, cp_isolation=ENCODINGS).best()
    unreadable = InputError(
        f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor an Excel or Parquet file. "
        "Save it again as 'CSV UTF-8'."
    )
    if match is None:
        raise unreadable
    try:
        with path.open(encoding=match.encoding) as file:
            head = [line.lstrip("\ufeff") for line in islice(file, HEAD_ROWS)]
            if head and head[0].strip('"').lower().startswith("sep="):
                head[0] = "\n"
            separator = max(SEPARATORS, key=lambda each: _fit(head, each, wanted))
            rows = _rows(chain(head, file), separator, str(path), strict=True)
            yield from tables_from_rows(rows, str(path), separator, wanted)
    except UnicodeError:
        raise unreadable from None


def _fit(lines: list[str], separator: str, wanted: Wanted) -> tuple[int, bool, int]:
    """How well `separator` splits the first lines: into the requested names, and evenly."""
    try:
        head = list(filled(_rows(lines, separator, "", strict=False)))
    except InputError:
        head = []
    if not head:
        return -1, False, 0
    start, hits = find_header(head, wanted)
    width = len(head[start][1])
    return hits, width > 1, sum(len(cells) == width for _, cells in head[start:])


def _rows(lines: Iterable[str], separator: str, source: str, *, strict: bool) -> Iterator[Line]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: a quoted cell does not end where it should ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from None
