"""Tell each column's kind, and code its cells as floats."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.dataset import UNSEEN, Column, Kind
from ensemble_cli.datasets.tables.dates import are_dates, read_dates
from ensemble_cli.datasets.tables.numbers import are_numbers, read_numbers
from ensemble_cli.datasets.tables.table import (
    NO_LABEL,
    Table,
    fold,
    is_text,
    mask,
    matching,
    sample,
    tidy,
    words,
)

YES = "yes|y|true|t|on|ja|wahr|oui|vrai|sí|si"
NO = "no|n|false|f|off|nein|falsch|non|faux"
WITH_UNIT = r"^[-+]?\d[\d.,]*\s?(?P<unit>[\pL°][\pL²³/]{0,7})$"


def kind_of(cells: pa.Array) -> Kind:
    """The kind of most cells, so that the others are refused rather than made categories."""
    if pa.types.is_boolean(cells.type):
        return "yes/no"
    if not is_text(cells):
        return "date" if pa.types.is_temporal(cells.type) else "number"
    text = sample(cells)
    numbers = are_numbers(text).sum()
    if 2 * numbers >= len(text) or 2 * (numbers + _with_one_unit(text)) > len(text):
        return "number"
    if 2 * are_dates(text).sum() >= len(text):
        return "date"
    distinct = words(cells.unique()).drop_null()
    yes, no = matching(distinct, YES), matching(distinct, NO)
    one_sided = matching(distinct, "yes|no|true|false").all()  # a lone F or Y is a label
    return "yes/no" if (yes | no).all() and (one_sided or (yes.any() and no.any())) else "category"


def _with_one_unit(text: pa.Array) -> int:
    """How many cells are a number and a unit, if that unit is always the same."""
    units = pc.extract_regex(text, WITH_UNIT).drop_null().field("unit")
    return len(units) if len(units.unique()) == 1 else 0


def read_labels(cells: pa.Array) -> tuple[tuple[str, ...], np.ndarray]:
    """A column's labels, sorted regardless of case, and each cell's index in them or NaN."""
    coded = cells.cast(pa.large_string()).fill_null("").dictionary_encode()
    # A whole number gains '.0' in any tool that holds its column as floats.
    spellings = [re.sub(r"^(-?\d+)\.0$", r"\1", tidy(s)) for s in coded.dictionary.to_pylist()]
    labels = {label.casefold(): label for label in reversed(spellings)}
    keys = sorted(labels.keys() - NO_LABEL)
    code = {key: index for index, key in enumerate(keys)}
    codes = np.array([code.get(label.casefold(), np.nan) for label in spellings], dtype=float)
    return tuple(labels[key] for key in keys), codes[coded.indices.to_numpy()]


def learn_column(table: Table, index: int, kind: Kind, mend: str) -> tuple[Column, np.ndarray]:
    """A training column and its values. `mend` is added to the refusal of a stray cell."""
    name = table.names[index] or f"column {index + 1}"
    if kind == "category":
        labels, codes = read_labels(table.cells[index])
        return Column(name, kind, labels), codes
    column = Column(name, kind)
    return column, read_column(table, index, column, mend)


def read_column(table: Table, index: int, column: Column, mend: str = "") -> np.ndarray:
    """The cells of column `index`, coded as `column` says."""
    if column.kind == "number":
        return read_numbers(table, index, mend)
    if column.kind == "date":
        return read_dates(table, index, mend)
    if column.kind == "yes/no":
        text = words(table.cells[index])
        yes, no = matching(text, rf"{YES}|1(?:\.0)?"), matching(text, rf"{NO}|0(?:\.0)?")
        wrong = mask(text.is_valid()) & ~yes & ~no
        table.refuse(index, wrong, "is neither yes nor no. Correct it, or leave the cell empty.")
        return np.select([yes, no], [1.0, 0.0], np.nan)
    labels, codes = read_labels(table.cells[index])
    known = {fold(label): code for code, label in enumerate(column.categories)}
    recoded = np.array([*(known.get(fold(label), UNSEEN) for label in labels), np.nan])
    return recoded[np.nan_to_num(codes, nan=len(labels)).astype(int)]
