"""Notes on new rows that are unlike a model's training rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.datasets.dataset import UNSEEN, Column

FAR = 0.5
"""A value is far outside the training range when it is beyond by this share of the range."""
LESS_RELIABLE = "Those predictions are less reliable."


@dataclass
class Doubts:
    """Counts such rows, chunk by chunk."""

    columns: Sequence[Column]
    rows: int = 0
    blanks: Counter[int] = field(default_factory=Counter)  # by column
    counts: Counter[tuple[int, str, str]] = field(default_factory=Counter)  # by column and doubt
    first: dict[tuple[int, str, str], str] = field(default_factory=dict)

    def see(self, inputs: np.ndarray, lines: np.ndarray, line_word: str = "row") -> None:
        lows, highs = inputs.min(0, initial=np.inf), inputs.max(0, initial=-np.inf)  # or NaN
        ranges = zip(self.columns, lows.tolist(), highs.tolist(), strict=True)
        for index, (column, low, high) in enumerate(ranges):
            inside = column.low <= low and high <= column.high and low != UNSEEN
            if (inside and not (column.codes or column.numbers)) or column.empty:
                continue
            blank = np.isnan(cells := inputs[:, index])
            self.blanks[index] += int(blank.sum())
            for rows, what, effect in _doubts(column, cells, blank):
                if rows.any():
                    self.counts[index, what, effect] += int(rows.sum())
                    self.first.setdefault(
                        (index, what, effect), f"{line_word} {lines[rows.argmax()]:,}"
                    )
        self.rows += len(inputs)

    def notes(self) -> list[str]:
        absent = [index for index, count in self.blanks.items() if count == self.rows > 1]
        return [
            f"'{self.columns[index].name}' is empty in all {self.rows:,} rows, so the predictions "
            "do without it."
            for index in absent
        ] + [
            f"'{self.columns[index].name}' is {what} in {count:,} of {self.rows:,} rows, first in "
            f"{self.first[index, what, effect]}. {effect}"
            for (index, what, effect), count in sorted(self.counts.items())
            if index not in absent
        ]


def _doubts(
    column: Column, cells: np.ndarray, blank: np.ndarray
) -> Iterator[tuple[np.ndarray, str, str]]:
    if not column.gaps:
        filled = "a mix of labels" if column.labelled else "a typical value"
        yield (
            blank,
            "empty",
            f"It never was in training, and is filled with {filled}. {LESS_RELIABLE}",
        )
    coded, margin = np.isin(cells, column.codes), FAR * (column.high - column.low)
    yield coded, "a code for a missing value", "It is read as missing, as in training."
    if column.labelled or column.kind == "yes/no":
        yield column.is_new(cells), "a category unseen in training", LESS_RELIABLE
    else:
        far = (cells < column.low - margin) | (cells > column.high + margin)
        yield far & ~coded, "far outside the training range", LESS_RELIABLE
