"""Numbers from text, with either decimal mark, thousands separators, currency and percent."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables.durations import DURATION, read_durations
from ensemble_cli.datasets.tables.table import Held, Table, is_text, mask, matching, sample, words
from ensemble_cli.datasets.tables.units import without_unit

SPACE = "[ \u00a0\u202f\u2009]"
CURRENCY = r"(?:(?:us|r)?\p{Sc}|usd|eur|gbp|chf|rs[. ])"
POWERS = {"k": 3, "m|mn|million": 6, "b|bn|billion": 9}
"""Of ten. They count only after a currency: without one, 5m may be metres."""
AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}(?:e[369])?"
LARGEST_FRACTION = 10
"""A model that does not say whether a column had percent signs had none if it went past this."""


def _grammar(mark: str, other: str) -> str:
    # Groups of two as well as three, for India's 12,34,567.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{other}'’]|{SPACE})\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?"


GRAMMARS = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}


def are_numbers(text: pa.Array) -> np.ndarray:
    """Which of some `words` are numbers in either spelling."""
    return matching(_bare(text), "|".join(GRAMMARS.values()))


def read_numbers(table: Table, index: int, column: Column, mend: str = "") -> np.ndarray:
    """A column as finite numbers and NaN. `mend` is added to the refusal of anything else."""
    if column.unit == DURATION and is_text(table.cells[index]):
        return read_durations(table, index, mend)
    table = without_unit(table, index, column.unit)
    cells = table.cells[index]
    if is_text(cells):
        typed = table.holding(index, Held.NUMBER)
        values = _parse(table.blanked(index, typed), index, column.spelling, mend)
        values[typed] = _floats(cells.filter(typed))
    elif pa.types.is_temporal(cells.type):
        table.refuse(index, mask(cells.is_valid()), "is a date, not a number. Check the column.")
        values = np.full(len(cells), np.nan)
    else:
        values = _floats(cells)
    table.refuse(index, np.isinf(values), "is infinite. Correct it, or leave the cell empty.")
    _check_percent_signs(table, index, column, values)
    return values


def percent_signs(cells: pa.Array) -> np.ndarray:
    # One look through the column's bytes is far quicker than one at each cell.
    if not is_text(cells) or ord("%") not in np.frombuffer(cells.buffers()[2] or b"", np.uint8):
        return np.zeros(len(cells), bool)
    return mask(pc.match_substring(cells, "%"))


def _check_percent_signs(table: Table, index: int, column: Column, values: np.ndarray) -> None:
    """20% is read as 0.2, so a sign that comes or goes changes a value a hundredfold."""
    signed = percent_signs(table.cells[index])
    if not (column.percent or signed.any()):
        return
    size = np.where(np.isin(values, column.codes), 0, np.abs(values))
    if signed.any():
        fractions = table.holding(index, Held.NUMBER) & (size <= 1)  # as a sheet stores 20%
        table.refuse(
            index,
            ~signed & ~fractions & (size > 0),
            "has no percent sign, unlike other cells. Give the sign to all or to none.",
        )
    largest = max(abs(column.low), abs(column.high))
    if column.percent:
        table.refuse(
            index,
            ~signed & (size > max(1, 2 * largest)),
            "has no percent sign, but the model was trained on percentages, with 20% read as "
            "0.2. Add the sign, or give fractions.",
        )
    elif (1 if column.percent is False else LARGEST_FRACTION) < largest < np.inf:
        table.refuse(
            index,
            signed,
            f"has a percent sign, but the model was trained on plain numbers from {column.low:g} "
            f"to {column.high:g}. Write it in that unit, without the sign.",
        )


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)


def _parse(table: Table, index: int, remembered: str, mend: str) -> np.ndarray:
    cells, mark = table.cells[index], _decimal_mark(table, index, remembered)
    if mark == "point" and (values := _plain_numbers(cells)) is not None:
        return values
    text = words(cells)
    if mark == "point" or not mask(pc.match_substring(text, ".")).any():
        values = _plain_numbers(text if mark == "point" else pc.replace_substring(text, ",", "."))
        if values is not None:
            return values

    bare, other = _bare(text), "comma" if mark == "point" else "point"
    wrong = mask(text.is_valid()) & ~matching(bare, GRAMMARS[mark])
    strays = wrong & ~matching(bare, GRAMMARS[other])
    said = cells.filter(strays).unique()
    plain = len(said) <= 3 and matching(words(said), r"[^\d=]+").all()  # such as 'tbd'
    table.refuse(
        index,
        strays,
        "is not a number. Correct it, or declare it with --missing (data.missing); the header is "
        f"one row. {mend}".strip(),
        *(f"--missing={word.strip()}" for word in (said.to_pylist() if plain else ())),
    )
    table.refuse(
        index,
        wrong,
        f"needs a decimal {other}, but the column is read with a decimal {mark}. Spell the "
        "column one way, and check --decimal (data.decimal).",
    )
    digits = pc.replace_substring_regex(bare, f"{SPACE}|['’{',' if mark == 'point' else '.'}]", "")
    digits = pc.replace_substring(digits, ",", ".")
    values, percent = _floats(digits), mask(pc.ends_with(text, "%"))
    if percent.any():
        # Moving the exponent is exact, whereas 5.6 / 100 is not the double nearest to 0.056.
        moved = _floats(pc.replace_substring_regex(digits, r"^([^ei]+)$", r"\1e-2"))
        values = np.where(percent, np.where(moved == values, values / 100, moved), values)
    return values


def _plain_numbers(text: pa.Array) -> np.ndarray | None:
    try:
        _floats(text[:100])  # a cast that fails is slow, so try a few cells first
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _bare(text: pa.Array) -> pa.Array:
    """`text` less currency and percent signs, with a plain minus for − and for (brackets)."""
    text = pc.replace_substring(text, "−", "-")
    if matching(text, rf"\D+[\d.,]+ ?(?:{'|'.join(POWERS)})").any():
        for spelling, power in POWERS.items():
            amount = rf"^([-+]?{CURRENCY}{SPACE}*[\d.,]+) ?(?:{spelling})$"
            text = pc.replace_substring_regex(text, amount, rf"\1e{power}")
    text = pc.replace_substring_regex(text, rf"^([-+(]?){CURRENCY}{SPACE}*", r"\1")
    text = pc.replace_substring_regex(text, rf"{SPACE}*(?:{CURRENCY}|%)$", "")
    return pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")


def _evidence(text: pa.Array) -> str | None:
    """The decimal mark that more of some `words` can be read with, if either."""
    bare = _bare(text)
    point, comma = (matching(bare, grammar).sum() for grammar in GRAMMARS.values())
    return None if point == comma else "point" if point > comma else "comma"


def _decimal_mark(table: Table, index: int, remembered: str) -> str:
    """The user's word, or the column's evidence, or the other columns', or the training rows'."""
    cells = table.cells[index]
    mark = table.spelling.decimal or table.settled.get(index) or _evidence(sample(cells))
    if mark is None:
        marked = mask(pc.match_substring(cells, ".")) | mask(pc.match_substring(cells, ","))
        if not marked.any():
            return "point"
        text = words(cells)
        mark = _evidence(text)
        if mark is None:
            unclear = matching(_bare(text), AMBIGUOUS)
            if not unclear.any():
                return "point"
            mark = _borrowed_mark(table, index, unclear, remembered)
    table.settled[index] = mark
    return mark


def _borrowed_mark(table: Table, index: int, unclear: np.ndarray, remembered: str) -> str:
    """The mark for a column whose `unclear` cells, such as 1.234, can be read both ways."""
    # Only text files count: a sheet's real numbers say nothing of how its text was typed.
    if table.separator and "decimal" not in table.settled:
        samples = (sample(cells) for cells in table.cells)
        found = (_evidence(text) for text in samples if 2 * are_numbers(text).sum() > len(text))
        marks = set(filter(None, found))
        table.settled["decimal"] = marks.pop() if len(marks) == 1 else ""
    if mark := table.settled.get("decimal") or remembered:
        return mark
    if table.separator != ";":
        unclear = unclear & mask(pc.match_substring(table.cells[index], ","))
    table.refuse(
        index,
        unclear,
        "is ambiguous: its mark could be a decimal mark or a thousands separator. Name the "
        "decimal mark with --decimal point or --decimal comma (data.decimal).",
        "--decimal",
        "comma" if table.separator == ";" else "point",
    )
    return "point"
