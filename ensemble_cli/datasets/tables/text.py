"""Rows from CSV, TSV and white-space-separated text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from ensemble_cli.datasets.tables.arff import arff_tables
from ensemble_cli.datasets.tables.headers import has_row_names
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
UNICODE = ["utf_8", "utf_16", "utf_32"]
WESTERN = "cp1252"
# No library can tell this code page from its neighbours, but no Western word is spelt so.
GARBLED = re.compile(r"[^\0-\x7f…–—•·\xa0]{4}|[a-zà-ÿ][£¥³¹¿¯¼¾Ÿ][a-zà-ÿ]|[£¯][à-ÿ]|[a-z]Ÿ")
MAX_CELL = 1 << 28
SAMPLE_BYTES = 1 << 23
NOT_ASCII = bytes(range(128, 256))


def text_tables(path: Path, wanted: Wanted) -> Iterator[Table]:
    """The table in a text file, in chunks."""
    encoding = wanted.spelling.encoding or _encoding(path, wanted.spelling.legacy)
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise _unreadable(path, f"cannot be read as '{encoding}', which is no encoding") from None
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    try:
        with path.open(encoding=encoding) as file:
            head = [line.lstrip("\ufeff") for line in islice(file, HEAD_ROWS)]
            if path.suffix.lower() == ".arff" or _is_arff(head, file):
                yield from arff_tables("".join(head) + file.read(), str(path), wanted.spelling)
                return
            if head and head[0].strip('"').lower().startswith("sep="):
                head[0] = "\n"
            separator = max(SEPARATORS, key=lambda each: _fit(head, each, wanted))
            rows = _rows(chain(head, file), separator, str(path), strict=True)
            guessed = encoding == WESTERN != wanted.spelling.encoding
            notes = ["Read as Windows-1252. If letters look wrong, give --encoding."] * guessed
            yield from tables_from_rows(rows, str(path), separator, wanted, notes)
    except UnicodeError:
        raise _unreadable(path, f"is not text in the encoding {encoding}") from None


def _encoding(path: Path, legacy: str | None) -> str:
    with path.open("rb") as raw:
        start = raw.read(SAMPLE_BYTES)
        if raw.read(1):
            start = start.rstrip(NOT_ASCII)  # the cut may have split a character
    # Scoring the text as prose, which a table is not, would take valid UTF-8 for Windows-1252.
    match = from_bytes(start, steps=1, chunk_size=1, threshold=inf, cp_isolation=UNICODE).best()
    if not match and not legacy and (found := GARBLED.search(start.decode(WESTERN, "replace"))):
        raise _unreadable(path, f"is not UTF-8, and as Windows-1252 it holds {found[0]!r}")
    return match.encoding if match else legacy or WESTERN


def _is_arff(head: list[str], rest: Iterable[str]) -> bool:
    """Its comments may be longer than `head`, which is then extended."""
    lines = iter(rest)
    while (first := next((each for each in head if each.strip()[:1] not in "%"), None)) is None:
        if not (more := list(islice(lines, len(head)))):
            return False
        head += more
    return first.lstrip().lower().startswith("@relation")


def _unreadable(path: Path, fault: str) -> InputError:
    return InputError(
        f"{path} {fault}. Name its encoding with --encoding (data.encoding), such as cp1250 for "
        "Central European, cp1251 for Cyrillic or gbk for Chinese. Or save it as 'CSV UTF-8'."
    )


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
    width += has_row_names(width, [cells for _, cells in head[start + 1 :]], separator)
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
