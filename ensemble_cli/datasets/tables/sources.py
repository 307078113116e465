"""Tables from each kind of source: text, workbooks, Parquet files and DataFrames."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables import layout
from ensemble_cli.datasets.tables.layout import Request, Row
from ensemble_cli.datasets.tables.table import CHUNK_CELLS, MAX_ROWS, Table, fold, tidy
from ensemble_cli.datasets.tables.text import text_tables
from ensemble_cli.errors import InputError, suggest

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PACKED_SIGNATURES = (b"\x1f\x8b", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd")


def file_tables(path: Path, request: Request) -> Iterator[Table]:
    """The table in a file, in at least one chunk."""
    try:
        if not path.is_file():
            fault = "is not a regular file" if path.exists() else "does not exist"
            fault = "is a folder" if path.is_dir() else fault
            raise InputError(f"{path} {fault}. Give the path of a CSV, Excel or Parquet file.")
        with path.open("rb") as file:
            signature = file.read(4)
        if signature.startswith(PACKED_SIGNATURES) or path.suffix.lower() == ".zip":
            raise InputError(f"{path} is compressed. Unpack it, and give the table inside.")
        if signature == b"PAR1" or path.suffix.lower() == ".parquet":
            yield from _parquet_tables(path, request)
        elif signature in WORKBOOK_SIGNATURES or path.suffix.lower() == ".xlsx":
            yield from _workbook_tables(path, request)
        else:
            if request.limited:
                with path.open("rb") as file:
                    blocks = iter(lambda: file.read(1 << 20), b"")
                    _limit_rows(path, sum(block.count(b"\n") for block in blocks) - 1)
            yield from text_tables(path, request)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def whole_table(path: Path, request: Request) -> Table:
    """The table in a file, in one piece."""
    chunks = list(file_tables(path, replace(request, limited=True)))
    cells = tuple(map(pa.concat_arrays, zip(*(chunk.cells for chunk in chunks), strict=True)))
    lines = np.concatenate([chunk.lines for chunk in chunks])
    _limit_rows(path, len(lines))
    return replace(chunks[-1], cells=cells, lines=lines)


def frame_table(frame: pd.DataFrame) -> Table:
    """A DataFrame's columns. Rows are numbered by position, as `iloc` takes them."""
    cells = []
    for _, series in frame.items():
        try:
            cells.append(_plain(pa.array(series, from_pandas=True)))
        except (pa.ArrowException, TypeError, OverflowError):  # objects of mixed types
            cells.append(_plain(pa.array(series.astype("string"), from_pandas=True)))
    names = tuple(tidy(str(name)) for name in frame.columns)
    return Table("The DataFrame", names, tuple(cells), np.arange(len(frame)))


def _limit_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{path} has {rows:,} rows, and the limit for training is {MAX_ROWS:,}. Use a sample."
        )


def _plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`cells` in one piece, as numbers, booleans, dates or text."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        return _plain(cells.dictionary_decode())
    if types.is_duration(kind):
        return pc.divide(cells, pa.scalar(1, pa.duration("s")))
    if types.is_decimal(kind):  # by way of text, which rounds as reading a CSV file does
        return cells.cast(pa.string()).cast(pa.float64())
    typed = types.is_integer, types.is_floating, types.is_boolean, types.is_date, types.is_timestamp
    if any(check(kind) for check in typed):
        return cells
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:  # lists, bytes and the like
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.array(texts, pa.large_string())


def _parquet_tables(path: Path, request: Request) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            if request.limited:
                _limit_rows(path, file.metadata.num_rows)
            schema = file.schema_arrow
            # pandas stores an index with no name under this one.
            names = tuple("" if n.startswith("__index_level_") else tidy(n) for n in schema.names)
            cells = tuple(_plain(column) for column in schema.empty_table().columns)
            blank, done = Table(str(path), names, cells, np.arange(0), request.spelling), 0
            for batch in file.iter_batches(CHUNK_CELLS // max(len(names), 1)):
                lines = np.arange(len(batch)) + done + 1
                yield replace(blank, cells=tuple(map(_plain, batch.columns)), lines=lines)
                done += len(batch)
            if not done:
                yield blank
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is damaged or not Parquet ({error}). Export it again.") from None


def _workbook_tables(path: Path, request: Request) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    chosen = request.spelling.sheet
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = [t for t in book.sheet_names if chosen is None or fold(t) == fold(chosen)]
            if chosen is not None and not titles:
                offer = suggest(chosen, book.sheet_names)
                raise InputError(f"{path} has no sheet '{chosen}'. {offer}")
            loaded = (book.get_sheet_by_name(t, load_merged_cells=False) for t in titles)
            sheets = {each.name: each.to_python(skip_empty_area=False) for each in loaded}
    except CalamineError as error:
        raise InputError(
            f"{path} is damaged, locked with a password or not a workbook ({error}). "
            "Save it again as .xlsx or CSV."
        ) from None

    hits = {}
    for title, sheet in sheets.items():
        if head := list(islice(layout.filled(_sheet_rows(sheet, request)), layout.HEAD_ROWS)):
            hits[title] = layout.find_header(head, request)[1]
    if not hits:
        raise InputError(f"{path} is empty. It needs a row of column names, then rows of data.")
    title, *others = (title for title in hits if hits[title] == max(hits.values()))
    if others:
        raise InputError(
            f"{path}: the table could be on any of the sheets {', '.join([title, *others])}. "
            "Choose one with --sheet (data.sheet)."
        )
    rows = _sheet_rows(sheets[title], request)
    yield from layout.tables_from_rows(rows, f"{path}, sheet '{title}'", None, request)


def _sheet_rows(sheet: list[list], request: Request) -> Iterator[Row]:
    """A sheet as text, since one column can mix numbers with numbers that were typed as text."""
    mark = "," if request.spelling.decimal == "comma" else "."

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", mark)
        return str(cell)

    return ((line, list(map(text, cells))) for line, cells in enumerate(sheet, 1))
