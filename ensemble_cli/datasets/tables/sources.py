"""Tables from each kind of source: text, workbooks, Parquet files and DataFrames."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.layout import Wanted
from ensemble_cli.datasets.tables.table import CHUNK_CELLS, MAX_ROWS, Held, Spelling, Table, tidy
from ensemble_cli.datasets.tables.text import text_tables
from ensemble_cli.datasets.tables.totals import without_totals
from ensemble_cli.datasets.tables.workbook import workbook_tables
from ensemble_cli.errors import InputError
from ensemble_cli.memory import require_memory

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PACKED_SIGNATURES = (b"\x1f\x8b", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd")


def file_tables(path: Path, wanted: Wanted) -> Iterator[Table]:
    """The table in a file, in at least one chunk."""
    return without_totals(lambda: _chunks(path, wanted), wanted)


def _chunks(path: Path, wanted: Wanted) -> Iterator[Table]:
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
            yield from _parquet_tables(path, wanted)
        elif signature in WORKBOOK_SIGNATURES or path.suffix.lower() == ".xlsx":
            yield from workbook_tables(path, wanted)
        else:
            if wanted.limited:
                require_memory(2 * path.stat().st_size, f"Reading {path}", "Use a sample.")
                with path.open("rb") as file:
                    blocks = iter(lambda: file.read(1 << 20), b"")
                    ends = (np.count_nonzero(np.frombuffer(b, np.uint8) == 10) for b in blocks)
                    _limit_rows(path, int(sum(ends)) - 1)
            yield from text_tables(path, wanted)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def whole_table(path: Path, wanted: Wanted) -> Table:
    """The table in a file, in one piece."""
    chunks = list(file_tables(path, replace(wanted, limited=True)))
    pieces = list(zip(*(chunk.cells for chunk in chunks), strict=True))[::-1]
    chunks = [replace(chunk, cells=()) for chunk in chunks]  # so that joined pieces are freed
    cells = tuple(pa.concat_arrays(pieces.pop()) for _ in range(len(pieces)))
    lines = np.concatenate([chunk.lines for chunk in chunks])
    _limit_rows(path, len(lines))
    held = [chunk.held for chunk in chunks if chunk.held is not None]
    return replace(chunks[-1], cells=cells, lines=lines, held=np.vstack(held) if held else None)


def frame_table(frame: pd.DataFrame, spelling: Spelling) -> Table:
    """A DataFrame's columns. Rows are numbered by position, as `iloc` takes them."""
    cells, held = [], np.zeros(frame.shape, np.uint8)
    for index, (_, series) in enumerate(frame.items()):
        try:
            cells.append(_plain(pa.array(series, from_pandas=True)))
        except pa.ArrowException, TypeError, OverflowError:  # objects of mixed types
            cells.append(_plain(pa.array(series.astype("string"), from_pandas=True)))
            numbers = [isinstance(cell, Real) and not isinstance(cell, bool) for cell in series]
            held[numbers, index] = Held.NUMBER
    names = tuple(tidy(str(name)) for name in frame.columns)
    return Table("The DataFrame", names, tuple(cells), np.arange(len(frame)), spelling, held=held)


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


def _parquet_tables(path: Path, wanted: Wanted) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            if wanted.limited:
                _limit_rows(path, rows := file.metadata.num_rows)
                size = 8 * rows * file.metadata.num_columns
                require_memory(size, f"Reading {path}", "Use a sample.")
            schema = file.schema_arrow
            # pandas stores an index with no name under this one.
            names = tuple("" if n.startswith("__index_level_") else tidy(n) for n in schema.names)
            cells = tuple(_plain(column) for column in schema.empty_table().columns)
            blank, done = Table(str(path), names, cells, np.arange(0), wanted.spelling), 0
            for batch in file.iter_batches(CHUNK_CELLS // max(len(names), 1)):
                lines = np.arange(len(batch)) + done + 1
                yield replace(blank, cells=tuple(map(_plain, batch.columns)), lines=lines)
                done += len(batch)
            if not done:
                yield blank
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is damaged or not Parquet ({error}). Export it again.") from None
