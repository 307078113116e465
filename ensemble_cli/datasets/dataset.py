"""A table of rows to learn from, as arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["number", "yes/no", "category", "date"]
UNSEEN = -1.0
"""The code of a category that is not among a column's `categories`."""


@dataclass(frozen=True)
class Column:
    """One input. Its cells are held as floats, with NaN for a missing one.

    A number is itself, yes/no is 1 or 0, a date is days since 1970-01-01 (the fraction is the
    time of day), and a category is its index in the sorted `categories`.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Inputs and a target, with what is known of how the rows belong together."""

    columns: tuple[Column, ...]
    inputs: np.ndarray  # (row, column), float64
    target: np.ndarray  # (row,), float64 and finite
    target_name: str = "target"
    groups: np.ndarray | None = None  # (row,), integers: equal for rows that must stay together
    times: np.ndarray | None = None  # (row,), numbers that sort the rows in time
    notes: tuple[str, ...] = ()  # sentences for the user: what was left out or looks wrong
