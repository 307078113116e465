"""A table of rows to learn from, as arrays."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

Kind = Literal["number", "yes/no", "category", "date", "time"]
UNSEEN = -1.0
"""The code of a label that a category or yes/no column did not have in training."""


@dataclass(frozen=True)
class Column:
    """One input, and how it is read. Its cells are held as floats, with NaN for a missing one.

    A number is itself, yes/no is 1 or 0, a date is days since 1970-01-01 (the fraction is the
    time of day), a time is that fraction, and a category is its index in the sorted `categories`.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    # Decided in training, and stored in the model so that new rows are read alike.
    spelling: str = field(default="", compare=False)  # its decimal mark or date order, if known
    percent: bool | None = field(default=None, compare=False)  # whether it had signs, if known
    unit: str = field(default="", compare=False)  # that may follow its numbers
    marks: tuple[str, ...] = ()  # the user's own words for a missing cell
    codes: tuple[float, ...] = ()  # numbers that stand for a missing cell
    # What a model's training rows held.
    low: float = field(default=-np.inf, compare=False)
    high: float = field(default=np.inf, compare=False)
    gaps: bool = field(default=False, compare=False)
    numbers: tuple[float, ...] = field(default=(), compare=False)  # all, if they act as labels

    def trained_on(self, cells: np.ndarray, numbered: bool = False) -> Column:
        present = cells[~np.isnan(cells)]
        low, high = float(present.min(initial=np.inf)), float(present.max(initial=-np.inf))
        numbers = tuple(np.unique(present).tolist()) if numbered else ()
        return replace(self, low=low, high=high, gaps=len(present) < len(cells), numbers=numbers)

    @property
    def labelled(self) -> bool:
        """Whether its values are labels, so that one says nothing of the next."""
        return self.kind == "category" or bool(self.numbers)

    def is_new(self, cells: np.ndarray) -> np.ndarray:
        """Which cells hold a label that training did not."""
        if self.numbers:
            return ~(np.isin(cells, self.numbers + self.codes) | np.isnan(cells))
        return (cells == UNSEEN) & (self.kind in ("category", "yes/no"))

    @property
    def empty(self) -> bool:
        """Whether it had no value in training, so that a model ignores it."""
        return not self.low <= self.high

    @property
    def as_missing(self) -> tuple[float, ...]:
        """The values that a model takes for a missing cell."""
        return (UNSEEN,) if self.kind == "yes/no" else self.codes


def without_codes(columns: Sequence[Column], inputs: np.ndarray) -> np.ndarray:
    """Cells (row, column), with NaN for every value that stands for a missing one."""
    coded = [(index, c.as_missing) for index, c in enumerate(columns) if c.as_missing]
    inputs = inputs.copy("K") if coded else inputs
    for index, values in coded:
        inputs[np.isin(inputs[:, index], values), index] = np.nan
    return inputs


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows of inputs, with what is known of how they belong together."""

    columns: tuple[Column, ...]
    inputs: np.ndarray  # (row, column), float64
    _: KW_ONLY
    groups: np.ndarray | None = None  # (row,), integers: equal for rows that must stay together
    times: np.ndarray | None = None  # (row,), numbers that sort the rows in time
    weights: np.ndarray | None = None  # (row,), how much each row counts
    lines: np.ndarray | None = None  # (row,), where each row stands in the user's table
    positions: np.ndarray | None = None  # (row,), its place among that table's rows, from 0
    folds: np.ndarray | None = None  # (row,), the user's own: the fold that tests it, or -1
    spoilt: np.ndarray | None = None  # (row,), true where a wild cell keeps a row out of use
    header: tuple[str, ...] = ()  # all the columns of the user's file
    notes: tuple[str, ...] = ()  # sentences for the user: what was left out or looks wrong

    def where(self, kept: np.ndarray) -> Self:
        """The rows that a mask or indices pick."""
        if kept.dtype == bool and kept.all():
            return self
        arrays: Any = {k: v[kept] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def normalised(self) -> Self:
        """With weights whose mean is 1, so that their unit has no effect."""
        if self.weights is None:
            return self
        relative = self.weights / self.weights.max()
        return replace(self, weights=relative / relative.mean())

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.inputs)) if self.weights is None else self.weights


@dataclass(frozen=True, eq=False)
class Dataset(Cases):
    """Cases with one target."""

    target: np.ndarray  # (row,), float64 and finite: a number, or an index in `classes`
    target_name: str = "target"
    classes: tuple[str, ...] = ()  # none, for a number
    bounded: bool = False  # whether predictions keep within the target's natural bounds
    models: tuple[str, ...] = ()  # the user's own, if the inputs are their predictions


@dataclass(frozen=True, eq=False)
class Target:
    """A target as it was read, before the rows that lack it are dropped."""

    name: str
    values: np.ndarray  # (row,), as a data set's target, but with NaN for a missing one
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
