"""Named columns of cells that are not yet understood, and where each row came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.errors import InputError, suggest

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
CHUNK_CELLS = 1_000_000

SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
NO_LABEL = ("", "?", "n/a", "nan", "null", "<na>", "\\n", *SHEET_ERRORS)
# These can be real categories (Namibia, no garage), but they are never numbers or dates.
NO_VALUE = (*NO_LABEL, "na", "n.a.", "none", "nat", "missing", "-", "--", "–", "—", ".")


@dataclass(frozen=True)
class Spelling:
    """The user's answers to what a file can leave ambiguous."""

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # words and numbers for a missing cell, or "none"
    encoding: str | None = None
    header: bool = True
    # What a model remembers of its training file.
    legacy: str | None = None  # its encoding, for text that is not Unicode
    layouts: tuple[tuple[str, ...], ...] = ()  # if it had no header: its columns, and its inputs

    @property
    def trusts_numbers(self) -> bool:
        """Whether every number is to be taken as it stands, however far from the others."""
        return "none" in map(caseless, self.missing)

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(tidy(mark).lower() for mark in self.missing if caseless(mark) != "none")


class Held(IntEnum):
    """What a cell held, in a column that mixes text with other things and is kept as text."""

    TEXT = 0
    NUMBER = 1  # written as Python writes a float, whatever the table's decimal mark
    FORMULA = 2  # one that was never calculated


@dataclass(frozen=True, eq=False)
class Table:
    """A table, or one chunk of it. A column with no header has the name ''."""

    source: str
    names: tuple[str, ...]
    cells: tuple[pa.Array, ...]  # text, or typed where the source has types
    lines: np.ndarray  # (row,), as the user would count them
    spelling: Spelling = field(default_factory=Spelling)
    separator: str | None = None  # None unless the source is a text file
    notes: tuple[str, ...] = ()
    # Shared by a file's chunks, so that a column is spelt one way from top to bottom.
    settled: dict[int | str, str] = field(default_factory=dict)
    empty: Sequence[int] = ()  # the lines of the empty rows so far, in order
    held: np.ndarray | None = None  # (row, column) of `Held`, unless all text is text
    nominal: frozenset[int] = frozenset()  # the columns that the file declares to be labels

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise InputError(
                f"{self.source} has {len(self.names):,} columns, and the limit is "
                f"{MAX_COLUMNS:,}. Keep only the columns that matter."
            )

    def matches(self, name: str) -> list[int]:
        """The columns called exactly `name` or, failing that, in another case or spacing."""
        bare, key = name.strip(), name_key(name)
        alike = self._places.get(key, [])
        return [place for place in alike if self.names[place] == bare] or alike

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name_key(name), []).append(place)
        return places

    def find(self, name: str) -> int:
        """The one column called `name`."""
        found = self.matches(name)
        if not found:
            raise InputError(
                f"{self.source} has no column '{name}'. {suggest(name, filter(None, self.names))}"
            )
        if len(found) > 1:
            raise InputError(
                f"{self.source}: columns {found[0] + 1} and {found[1] + 1} are both called "
                f"'{name}'. Rename or delete one."
            )
        return found[0]

    def where(self, kept: np.ndarray) -> Table:
        """The rows for which `kept` is true."""
        cells = tuple(column.filter(kept) for column in self.cells)
        held = None if self.held is None else self.held[kept]
        return replace(self, cells=cells, lines=self.lines[kept], held=held)

    def holding(self, index: int, what: Held) -> np.ndarray:
        """Which cells of a column hold `what`, other than text."""
        return np.zeros(len(self.lines), bool) if self.held is None else self.held[:, index] == what

    def blanked(self, index: int, rows: np.ndarray) -> Table:
        """The table with these cells of a column emptied."""
        if not rows.any():
            return self
        cells = pc.if_else(rows, None, self.cells[index])
        return replace(self, cells=(*self.cells[:index], cells, *self.cells[index + 1 :]))

    def ready(self, index: int, marks: Sequence[str]) -> Table:
        """The table with a column fit to be read: all of it calculated, and `marks` emptied."""
        self.refuse(
            index,
            self.holding(index, Held.FORMULA),
            "is a formula with no stored value. Open the workbook in a spreadsheet, and save it.",
        )
        if not marks:
            return self
        spelt = pa.array([*marks, *(f"{mark}.0" for mark in marks)])
        return self.blanked(index, mask(pc.is_in(lowered(self.cells[index]), spelt)))

    @property
    def line_word(self) -> str:
        return "line" if self.separator else "row"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.line_word} {self.lines[row]}"

    def refuse(self, index: int, wrong: np.ndarray, problem: str, *options: str) -> None:
        """Raise `problem` for the first cell of column `index` where `wrong` is true, if any."""
        if wrong.any():
            row, count = int(wrong.argmax()), int(wrong.sum())
            value = self.cells[index][row].as_py()
            shown = "an empty cell" if value in (None, "") else repr(str(value).strip()[:60])
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            raise InputError(
                f"{self.place(row)}, column '{self.names[index]}': {shown}{more} {problem}",
                options,
            )


def tidy(text: str) -> str:
    """`text` with one form of each accent, single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def caseless(text: str) -> str:
    """What labels are compared by."""
    return tidy(text).casefold()


@lru_cache(maxsize=4 * MAX_COLUMNS)
def name_key(name: str) -> str:
    """What column names are compared by: 'Fly Ash' is 'fly_ash' and 'FlyAsh'."""
    return caseless(name).replace("_", "").replace(" ", "")


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def lowered(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.large_string())))


def words(cells: pa.Array) -> pa.Array:
    """The cells as trimmed lower-case text, null where they say that a value is missing."""
    text = lowered(cells)
    return pc.if_else(pc.is_in(text, pa.array(NO_VALUE)), None, text)


def matching(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match `pattern` from end to end."""
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def sample(cells: pa.Array) -> pa.Array:
    """Up to a thousand of the cells that hold a value, from all over the column, as `words`."""
    some = words(cells[:: len(cells) // 1000 + 1]).drop_null()
    if len(some) < 100 and len(cells) >= 1000:
        some = words(cells).drop_null()
    return some[:: len(some) // 1000 + 1]
