"""Numbers that are followed by a unit, such as 74 bhp."""

import re
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.dates import MONTHS
from ensemble_cli.datasets.tables.durations import DURATION, are_durations
from ensemble_cli.datasets.tables.table import (
    Table,
    is_text,
    lowered,
    mask,
    matching,
    sample,
    words,
)

WITH_UNIT = r"^(?P<number>[-+−]?\.?\d[\d.,]*)(?P<gap>\s?)(?P<unit>[\pL°][\pL²³/. ]{0,10}[23]?)$"
MULTIPLIERS = re.compile(r"k|m|b|mn|bn|mio|thousand|million|billion|lakh|cr|crore")
NO_UNIT = rf"[eq]\d|st|nd|rd|th|eur|usd|gbp|chf|{MONTHS}"
FEW_LABELS = 20


def _parts(text: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Of some `words`: the number, the gap and the unit in the singular. Null without a unit."""
    if not matching(text, r"(?s)[-+−]?\.?\d[\d.,]*[^\d.,].*").any():  # far quicker to compile
        return (pa.nulls(len(text), text.type),) * 3
    number, gap, unit = pc.extract_regex(text, WITH_UNIT).flatten()
    unit = pc.replace_substring_regex(unit, r"^(\pL{3,}?)s?\.?$", r"\1")
    return number, gap, pc.if_else(matching(unit, NO_UNIT), None, unit)


def count_measured(text: pa.Array, bare: int) -> int:
    """How many of some `words` are measurements with a unit, rather than labels such as 2B.

    `bare` of the others are plain numbers.
    """
    _, gaps, units = _parts(text)
    counts = sorted(Counter(units.drop_null().to_pylist()).values())
    few = len(text.unique()) <= FEW_LABELS
    if not counts or (few and sum(counts) + bare < len(text)):  # '< 1 year', '10+ years'
        return 0
    spaced = 2 * matching(gaps, r"\s").sum() > sum(counts)
    mixed = not few and (spaced or 2 * counts[-1] > sum(counts)) and len(counts) <= 5
    return sum(counts) if len(counts) == 1 or mixed else 0


def unit_of(cells: pa.Array) -> str:
    """A column's commonest unit. Among plain numbers, 5k is none."""
    if not is_text(cells):
        return ""
    if are_durations(text := sample(cells)):
        return DURATION
    for unit, count in Counter(_parts(text)[2].drop_null().to_pylist()).most_common(1):
        if count >= (len(text) if MULTIPLIERS.fullmatch(unit) else max(2, len(text) / 10)):
            return unit
    return ""


def without_unit(table: Table, index: int, unit: str) -> Table:
    """The table with that column as plain numbers. A cell that is only the unit is missing."""
    cells = table.cells[index]
    if not unit or not is_text(cells):
        return table
    number, _, units = _parts(words(cells))
    other = mask(pc.not_equal(units, unit))
    table.refuse(index, other, f"is not in {unit}, as the column is. Convert it to that unit.")
    cells = pc.if_else(
        units.is_valid(), number, pc.if_else(pc.equal(lowered(cells), unit), None, cells)
    )
    return replace(table, cells=(*table.cells[:index], cells, *table.cells[index + 1 :]))
