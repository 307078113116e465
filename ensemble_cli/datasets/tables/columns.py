"""Tell each column's kind, and code its cells as floats."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.dataset import UNSEEN, Column, Kind
from ensemble_cli.datasets.odd_values import declared_codes
from ensemble_cli.datasets.tables.clock import are_times, read_clock
from ensemble_cli.datasets.tables.dates import are_dates, may_lack_years, read_dates
from ensemble_cli.datasets.tables.durations import DURATION, are_durations
from ensemble_cli.datasets.tables.labels import label_reader, read_labels, read_words
from ensemble_cli.datasets.tables.numbers import are_numbers, percent_signs, read_numbers
from ensemble_cli.datasets.tables.table import (
    NO_VALUE,
    Table,
    is_text,
    matching,
    sample,
    words,
)
from ensemble_cli.datasets.tables.units import FEW_LABELS, count_measured, unit_of

YES = "yes|y|true|t|on|ja|wahr|oui|vrai|sí|si"
NO = "no|n|false|f|off|nein|falsch|non|faux"
AS_YES, AS_NO = re.compile(rf"{YES}|1([.,]0+)?"), re.compile(rf"{NO}|0([.,]0+)?")
POSTCODE = re.compile(r"(?i)(.*[ _.-])?(zip|plz|(zip|post|postal)[ _.-]?code)")
OPEN_END = (
    r"([<>≤≥]=?|over|under|(more|less|fewer) than) ?\d+|\d+ ?(\+|(or )?(more|less|fewer))|more"
)
MOST_BANDS = 30
SPELLINGS = {"number": {"point", "comma"}, "date": {"day-first", "month-first"}}


def kind_of(cells: pa.Array) -> Kind:
    """The kind of most cells, so that the others are refused rather than made categories."""
    if pa.types.is_boolean(cells.type):
        return "yes/no"
    if not is_text(cells):
        return "date" if pa.types.is_temporal(cells.type) else "number"
    text = sample(cells)
    numbers = are_numbers(text).sum()
    if 2 * numbers >= len(text) or 2 * (numbers + count_measured(text, numbers)) > len(text):
        return "number"
    if 10 * are_times(text).sum() >= 9 * len(text):
        return "time"
    if 2 * are_dates(text).sum() >= len(text) and not may_lack_years(text):
        return "date"
    if len(text.unique()) > FEW_LABELS and are_durations(text):
        return "number"
    distinct = words(cells.unique()).drop_null()
    yes, no = matching(distinct, YES), matching(distinct, NO)
    one_sided = matching(distinct, "yes|no|true|false").all()  # a lone F or Y is a label
    return "yes/no" if (yes | no).all() and (one_sided or (yes.any() and no.any())) else "category"


def is_postcode(name: str, cells: pa.Array) -> bool:
    """Whether a column of numbers holds codes, by its name or by its leading zeros."""
    text = sample(cells)
    if not len(text) or not matching(text, r"\d{3,10}(?:\.0)?").all():
        return False
    padded = matching(text, r"0\d{4,}").any() and len(pc.utf8_length(text).unique()) == 1
    labels, codes = read_labels(cells) if padded or POSTCODE.fullmatch(name) else ((), np.empty(0))
    return 0 < 2 * len(labels) < np.isfinite(codes).sum()


def are_bands(cells: pa.Array) -> bool:
    """Whether a column of numbers is a few whole ones with an open end, as in 0, 1, 2, 3+."""
    if not is_text(cells) or len(sample(cells).unique()) > MOST_BANDS:
        return False
    distinct = words(cells.unique()).drop_null()
    return bool(
        matching(distinct, OPEN_END).any() and not matching(distinct, r".*\d[.,]\d.*").any()
    )


def learn_column(table: Table, index: int, kind: Kind, mend: str) -> tuple[Column, np.ndarray]:
    """A training column and its values. `mend` is added to the refusal of a stray cell."""
    name, marks = table.names[index] or f"column {index + 1}", table.spelling.marks
    if kind == "category":
        labels, codes = read_labels(table.cells[index])
        return Column(name, kind, labels, marks=marks), codes
    column = Column(name, kind, marks=marks)
    if kind == "number":
        signed = bool(percent_signs(table.cells[index]).any())
        unit = unit_of(table.cells[index])
        column = replace(column, percent=signed, unit=unit, codes=declared_codes(marks))
    return column, read_column(table, index, column, mend)


def unit_notes(column: Column) -> list[str]:
    if column.unit == DURATION:
        return [f"'{column.name}' is read as seconds: 1:30 is 90, and 1:30:00 is 5,400."]
    fractions = [f"'{column.name}' is read as fractions: 50% is 0.5."] * bool(column.percent)
    return fractions + [f"'{column.name}' is read as numbers, in {column.unit}."] * bool(
        column.unit
    )


def with_spelling(table: Table, index: int, column: Column) -> Column:
    """`column` with the spelling that it showed or, if none, that the table's other columns did."""
    stated = {"number": table.spelling.decimal, "date": table.spelling.dates}.get(column.kind)
    shown = set(table.settled.values()) & SPELLINGS.get(column.kind, set())
    shared = shown.pop() if len(shown) == 1 else ""
    return replace(column, spelling=stated or table.settled.get(index, shared))


def read_column(table: Table, index: int, column: Column, mend: str = "") -> np.ndarray:
    """The cells of column `index`, coded as `column` says."""
    if column.kind == "number":
        return read_numbers(table, index, column, mend)
    if column.kind == "date":
        return read_dates(table, index, column.spelling, mend)
    if column.kind == "time":
        return read_clock(table, index, mend)
    return read_words(table.cells[index], word_reader(column))


def word_reader(column: Column) -> Callable[[str], float]:
    """What codes one spelling, in a category or a yes/no column."""
    return label_reader(column.categories) if column.kind == "category" else _answer


def _answer(spelling: str) -> float:
    if (word := spelling.lower()) in NO_VALUE:
        return np.nan
    return 1.0 if AS_YES.fullmatch(word) else 0.0 if AS_NO.fullmatch(word) else UNSEEN
