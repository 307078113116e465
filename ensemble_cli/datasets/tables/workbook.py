"""Rows from a workbook's sheet."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from ensemble_cli.datasets.tables import layout
from ensemble_cli.datasets.tables.layout import FormulaCell, Line, NumberCell, Wanted
from ensemble_cli.datasets.tables.table import SHEET_ERRORS, Table, caseless
from ensemble_cli.errors import InputError, suggest

Sheet = list[list[Any]]
# A formula that ends its cell, or an empty value: without either, every formula has its value.
NO_VALUE = re.compile(rb"(?:f>|/>)\s*</[\w:]*c>|<[\w:]*v(?: ?/>|></)")
FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
EXTENT = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
IDLE_CELLS, MAX_SHEET_BYTES = 3_000_000, 4 << 30
"""A sheet is loaded as one rectangle, in which so many cells may be empty."""


def workbook_tables(path: Path, wanted: Wanted) -> Iterator[Table]:
    from python_calamine import CalamineError

    try:
        sheets = _sheets(path, wanted.spelling.sheet)
        title = _choose(path, sheets, wanted)
        for row, column, formula in _uncalculated(path, title):
            cells = sheets[title]
            cells += [[] for _ in range(row + 1 - len(cells))]
            cells[row] += [""] * (column + 1 - len(cells[row]))
            cells[row][column] = FormulaCell(formula)
    except (
        CalamineError,
        BadZipFile,
        ElementTree.ParseError,
        KeyError,
        zlib.error,
        EOFError,
        NotImplementedError,
    ) as error:
        raise InputError(
            f"{path} is damaged, locked with a password or not a workbook ({error}). "
            "Save it again as .xlsx or CSV."
        ) from None
    source = f"{path}, sheet '{title}'"
    yield from layout.tables_from_rows(_rows(sheets[title]), source, None, wanted)


def _sheets(path: Path, chosen: str | None) -> dict[str, Sheet]:
    """The sheet that is asked for, or else all that the user can see."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if chosen is None:
            titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        elif not (
            titles := [title for title in book.sheet_names if caseless(title) == caseless(chosen)]
        ):
            raise InputError(f"{path} has no sheet '{chosen}'. {suggest(chosen, book.sheet_names)}")
        for title in titles:
            _refuse_strays(path, title)
        loaded = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        return {s.name: s.to_python(skip_empty_area=False, preserve_errors=True) for s in loaded}


def _choose(path: Path, sheets: dict[str, Sheet], wanted: Wanted) -> str:
    hits = {}
    for title, sheet in sheets.items():
        if head := list(islice(layout.filled(_rows(sheet)), layout.HEAD_ROWS)):
            hits[title] = layout.find_header(head, wanted)[1]
    if not hits:
        raise InputError(f"{path} is empty. It needs a row of column names, then rows of data.")
    title, *others = (title for title in hits if hits[title] == max(hits.values()))
    if others:
        raise InputError(
            f"{path}: the table could be on any of the sheets {', '.join([title, *others])}. "
            "Choose one with --sheet (data.sheet)."
        )
    return title


def _rows(sheet: Sheet) -> Iterator[Line]:
    """A sheet as text, since one column can mix numbers with numbers that were typed as text."""
    from python_calamine import CellError

    def text(cell: Any) -> str:
        if type(cell) in (float, int):
            return NumberCell(repr(cell).removesuffix(".0"))
        if isinstance(cell, CellError):
            return cell.value if cell.value.lower() in SHEET_ERRORS else "#N/A"
        return cell if isinstance(cell, str) else str(cell)

    width = max(map(len, sheet), default=0)
    while width and not any(str(cell).strip() for row in sheet for cell in row[width - 1 : width]):
        width -= 1
    for line, cells in enumerate(sheet, 1):
        yield line, [*map(text, cells[:width]), *[""] * (width - len(cells))]


def _xml(path: Path, title: str) -> bytes:
    """A sheet of an .xlsx file as it is stored, and nothing for other workbooks."""
    if not is_zipfile(path):
        return b""
    with ZipFile(path) as package:
        if sum(entry.file_size for entry in package.infolist()) > MAX_SHEET_BYTES:
            raise InputError(f"{path} unpacks to over 4 GB. Save the table as CSV or Parquet.")
        if "xl/workbook.xml" not in package.namelist():
            return b""
        sheets = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        sheet = {each.get("name"): each for each in sheets}[title]
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        target = targets[{key.rpartition("}")[2]: link for key, link in sheet.items()}["id"]]
        return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _refuse_strays(path: Path, title: str) -> None:
    content = _xml(path, title)
    stated, room = EXTENT.search(content[:5000]), IDLE_CELLS + len(content) // 10
    if stated and 1 < _column(stated[1]) * int(stated[2]) <= room:
        return
    if cells := FILLED.findall(content):
        last = max(cells, key=lambda cell: int(cell[1]))
        right = max(cells, key=lambda cell: (len(cell[0]), cell[0]))
        if _column(right[0]) * int(last[1]) > room:
            stray = b"".join(last if int(last[1]) > len(cells) else right).decode()
            raise InputError(
                f"{path}, sheet '{title}': cell {stray} holds something, perhaps a space, far from "
                "the table. Delete its row or column, and save the workbook."
            )


def _uncalculated(path: Path, title: str) -> Iterator[tuple[int, int, str]]:
    """(row, column, formula) where a program wrote a formula to .xlsx without its value.

    calamine shows such a cell as an empty one.
    """
    content = _xml(path, title)
    if not NO_VALUE.search(content):
        return
    for _, element in ElementTree.iterparse(BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        for cell in element:
            formula, value = cell.findtext("{*}f"), cell.findtext("{*}v")
            calculated = value or (value is not None and cell.get("t") == "str")
            place = re.fullmatch(r"([A-Z]{1,3})(\d{1,7})", cell.get("r", ""))
            if formula is not None and not calculated and place:
                yield int(place[2]) - 1, _column(place[1].encode()) - 1, f"={formula}"
        element.clear()
