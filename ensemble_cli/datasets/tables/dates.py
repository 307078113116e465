"""Dates from text, as days since 1970-01-01."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.table import Table, is_text, mask, matching, sample, words

CLOCK = r"(?:(?:t|,? +)\d\d?:\d\d.*)?"
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec"
MONTH = rf"(?:{MONTHS})[a-z]{{0,6}}\.?"
DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{CLOCK}|\d{{4}}-(?:0\d|1[0-2])|\d{{8}}t\d{{4}}.*"
YEAR_LAST = rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({CLOCK})"
NAMED = (
    rf"(?:[a-z]{{3,9}},? )?(?:{DAY}[- /]?{MONTH}|{MONTH} {DAY}),?[- /]?(?:\d{{4}}|\d\d){CLOCK}"
    rf"|{MONTH}[- ]\d{{4}}"
)
YEAR = r"((?:19|20)\d\d)"
# An @ marks a year that may lack its century.
CENTURIES = {r"@(69|[7-9]\d)-": r"19\1-", r"@(\d\d)-": r"20\1-", "@": ""}
# Months and quarters, each with how its first day is spelt.
PERIODS = {
    rf"({MONTHS})-(\d\d)": r"@\2-\1-1",
    rf"{YEAR}[- ]({MONTHS})": r"\2 \1",
    rf"(0?[1-9]|1[0-2])/{YEAR}": r"\2-\1-1",
} | {
    pattern: rf"\1-{3 * quarter - 2}-1"
    for quarter in (1, 2, 3, 4)
    for pattern in (rf"{YEAR}[-_ ]?q{quarter}", rf"q{quarter}[-_/ ]?{YEAR}")
}

# The parser would take UTC+2 as POSIX does, for two hours behind.
OFFSET_FROM_UTC = r" *\(?(?:utc|gmt) ?([-+][\d:]+)\)?(?: \(.*\))?$"


def are_dates(text: pa.Array) -> np.ndarray:
    """Which of some `words` have the shape of a date."""
    version = r"\d\.\d+\.\d\d|\d+\.\d\.\d\d"
    shapes = YEAR_FIRST, YEAR_LAST, NAMED, *PERIODS
    return matching(text, "|".join(shapes)) & ~matching(text, version)


def may_lack_years(text: pa.Array) -> bool:
    """Whether `words` such as aug-10 may be days. As years, few numbers recur in many months."""
    cells = text.unique().drop_null()
    if not matching(cells, rf"(?:{MONTHS})-(?:0[1-9]|[12]\d|3[01])").all():
        return False
    numbers = len(pc.utf8_slice_codeunits(cells, -2).unique())
    return numbers >= 28 or len(cells) < 2 * numbers


def read_dates(table: Table, index: int, remembered: str, mend: str = "") -> np.ndarray:
    """A column as days, and NaN. `mend` is added to the refusal of a cell that is no date."""
    cells = table.cells[index]
    if pa.types.is_temporal(cells.type):
        return _days(cells.to_pandas(date_as_object=False), None)
    text = words(cells)
    shaped = pc.if_else(are_dates(text), text, None)
    order = None
    if matching(shaped, "|".join(PERIODS)).any():
        for period, first_day in PERIODS.items():
            shaped = pc.replace_substring_regex(shaped, f"^{period}$", first_day)
    if matching(shaped, YEAR_LAST).any():
        order = _order(table, index, shaped, remembered)
        layout = r"\3-\2-\1\4" if order == "day-first" else r"\3-\1-\2\4"
        shaped = pc.replace_substring_regex(shaped, f"^{YEAR_LAST}$", f"@{layout}")
    if matching(shaped, "@.*").any():
        for short, whole in CENTURIES.items():
            shaped = pc.replace_substring_regex(shaped, f"^{short}", whole)
    shaped = pc.replace_substring_regex(shaped, OFFSET_FROM_UTC, r"\1")
    series = pc.utf8_upper(shaped).to_pandas()
    days = _days(series, "ISO8601")
    rest = np.isnan(days) & mask(shaped.is_valid())
    days[rest] = _days(series[rest], "mixed")
    read_as = f" when read {order} (--dates, data.dates)" if order else ""
    table.refuse(
        index,
        np.isnan(days) & mask(text.is_valid()),
        f"is not a date{read_as}. Write it like 2024-01-31, or leave it empty. {mend}".strip(),
    )
    return days


def _days(series: pd.Series, layout: str | None) -> np.ndarray:
    moments = pd.to_datetime(series, format=layout, utc=True, errors="coerce")
    microseconds = moments.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (microseconds - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _evidence(text: pa.Array) -> str | None:
    """The order that more of some `words` need, because a day above 12 is no month."""
    dates, high = text.filter(matching(text, YEAR_LAST)), r"(?:1[3-9]|[23]\d)\D.*"
    day_first, month_first = matching(dates, high).sum(), matching(dates, rf"\d+\D{high}").sum()
    if day_first == month_first == 0:
        return None
    return "day-first" if day_first >= month_first else "month-first"


def _order(table: Table, index: int, text: pa.Array, remembered: str) -> str:
    """The user's word, or the column's evidence, or the other columns', or the training rows'."""
    order = table.spelling.dates or table.settled.get(index) or _evidence(text)
    if order is None:
        orders = {_evidence(sample(cells)) for cells in table.cells if is_text(cells)} - {None}
        order = orders.pop() if len(orders) == 1 else remembered or None
    if order is None:
        # Nobody who writes 01.02.2024 with points puts the month first.
        unclear = matching(text, YEAR_LAST) & ~matching(text, r"\d+\..*")
        table.refuse(
            index,
            unclear,
            "is ambiguous: the day or the month could come first. Say which with "
            "--dates day-first or --dates month-first (data.dates).",
            "--dates",
            "day-first",
        )
        order = "day-first"
    table.settled[index] = order
    return order
