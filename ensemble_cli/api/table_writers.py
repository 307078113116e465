"""Writing predictions as CSV, Excel or Parquet, so that the user's text stays text."""

import csv
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.numbers import are_numbers
from ensemble_cli.datasets.tables.table import is_text, lowered, mask, matching
from ensemble_cli.errors import InputError
from ensemble_cli.report.escaping import visible

UNWRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".json", ".feather", ".gz", ".zip", ".bz2", ".xz")
SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
FIRST_COLUMN = "prediction"


@dataclass(frozen=True, eq=False)
class Chunk:
    columns: pa.Table
    numbers: np.ndarray | None = None  # (row, last columns): text that was a number in a sheet
    points: bool = False  # whether text such as 1.234 has a decimal point


Writer = Callable[[Iterable[Chunk]], None]


def writer_for(path: Path, terminal: bool) -> Callable[[BinaryIO, Iterable[Chunk]], None]:
    """By the name's ending."""
    suffix = path.suffix.lower()
    if suffix in UNWRITTEN:
        raise InputError(f"{path}: predictions are written as .csv, .tsv, .xlsx or .parquet.")
    text = partial(_write_text, separator="\t" if suffix == ".tsv" else ",", terminal=terminal)
    return {".xlsx": _write_workbook, ".parquet": _write_parquet}.get(suffix, text)


def holds_predictions(path: Path) -> bool:
    """Whether a file is a table whose first column is a prediction."""
    from pyarrow.parquet import read_schema
    from python_calamine import CalamineError, CalamineWorkbook

    with path.open("rb") as file:
        start = file.read(1 << 16)
    try:
        if start.startswith(b"PAR1"):
            names = read_schema(path).names
        elif start.startswith(b"PK"):
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                (title,) = book.sheet_names  # a second sheet is the user's
                names = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=1)[0]
        else:
            names = next(csv.reader(start.decode("latin-1").replace("\t", ",").splitlines()))
        of_targets = [name for name in map(str, names) if name.startswith(f"{FIRST_COLUMN}_")]
        return names[0] == FIRST_COLUMN or (len(of_targets) > 1 and of_targets[0] == names[0])
    except CalamineError, ValueError, IndexError, csv.Error:
        return False


def _write_text(file: BinaryIO, chunks: Iterable[Chunk], separator: str, terminal: bool) -> None:
    """Arrow's own writer would put quotes around every cell of text."""
    for number, chunk in enumerate(chunks):
        table = chunk.columns
        header = [pa.array([name]) for name in table.column_names]
        for columns in [header] * (number == 0) + [[c.combine_chunks() for c in table.columns]]:
            cells = [_as_text(each, separator, terminal) for each in columns]
            if len(cells) == 1:  # a line with nothing on it would be skipped
                cells = [pc.if_else(pc.equal(cells[0], ""), '""', cells[0])]
            lines = pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string()))
            file.write("\n".join([*lines.to_pylist(), ""]).encode())


def _as_text(cells: pa.Array, separator: str, terminal: bool) -> pa.Array:
    text = cells.cast(pa.large_string()).fill_null("")
    if not is_text(cells):
        moments = pa.types.is_timestamp(cells.type)
        return pc.replace_substring_regex(text, r"\.0+$", "") if moments else text
    if terminal:
        text = pa.array(map(visible, text.to_pylist()), pa.large_string())
    risky = mask(pc.match_substring_regex(text, r"(?s)^\s*(?:[=@]|[-+].*[^-+\s])"))
    if risky.any():
        doubtful = lowered(text.filter(risky))
        plain = matching(doubtful, r"[-+][\d.,]+")
        plain[~plain] = are_numbers(doubtful.filter(~plain))
        risky[risky] = ~plain
        text = _changed(text, risky, r"^", "'")
    quoted = mask(pc.match_substring_regex(text, f'["\r\n{separator};]'))
    if quoted.any():
        text = _changed(pc.replace_substring(text, '"', '""'), quoted, r"(?s)^(.*)$", r'"\1"')
    return text


def _changed(text: pa.Array, rows: np.ndarray, pattern: str, replacement: str) -> pa.Array:
    changed = pc.replace_substring_regex(
        text.filter(rows), pattern, replacement, max_replacements=1
    )
    return pc.replace_with_mask(text, rows, changed)


def _write_parquet(file: BinaryIO, chunks: Iterable[Chunk]) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (chunk.columns for chunk in chunks)
    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_workbook(file: BinaryIO, chunks: Iterable[Chunk]) -> None:
    from xlsxwriter import Workbook

    options = {
        "constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False,
        "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
    }  # fmt: skip
    with Workbook(file, options) as book:
        sheet, line = book.add_worksheet("predictions"), 0
        for chunk in chunks:
            if max(line, 1) + len(chunk.columns) > SHEET_ROWS:
                raise InputError(f"A sheet holds {SHEET_ROWS:,} rows. Write .csv or .parquet.")
            columns = [_sheet_cells(chunk, index) for index in range(chunk.columns.num_columns)]
            header = [chunk.columns.column_names] * (line == 0)
            for row in chain(header, zip(*columns, strict=True)):
                for index, cell in enumerate(row):
                    # `write` would still take {=1} for a formula.
                    put = sheet.write_string if isinstance(cell, str) and cell else sheet.write
                    if put(line, index, cell):
                        raise InputError(
                            f"A sheet's cell holds {CELL_CHARACTERS:,} characters, and one in row "
                            f"{line + 1:,} has more. Write .csv or .parquet."
                        )
                line += 1


def _sheet_cells(chunk: Chunk, index: int) -> list[Any]:
    """A column's values, with numbers as numbers where that changes nothing of them."""
    column, table = chunk.columns[index], chunk.columns
    cells = column.to_pylist()
    if not is_text(column):
        return [str(c) if isinstance(c, int) and abs(c) >= 1e15 else c for c in cells]
    if chunk.numbers is not None and table.num_columns - index <= chunk.numbers.shape[1]:
        typed = chunk.numbers[:, index - table.num_columns].tolist()
    else:
        typed = [chunk.points and bool(PLAIN_NUMBER.fullmatch(cell or "")) for cell in cells]
    return [float(cell) if number else cell for cell, number in zip(cells, typed, strict=True)]
