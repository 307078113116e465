"""What a model has learnt and how it fared on held-out rows, as binned summaries."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

LEVEL = 0.9
"""Of the intervals and sets whose coverage is reported."""


@dataclass(frozen=True, eq=False)
class Effect:
    """Partial dependence: the mean prediction when a column is set to the values of each bin."""

    column: int
    places: np.ndarray  # (bin,): the mean value or the label's code; NaN for the blanks
    predictions: np.ndarray  # (bin, value)


@dataclass(frozen=True, eq=False)
class Insight:
    importance: np.ndarray  # (column,): the rise in RMSE or log loss when it is shuffled
    effects: tuple[Effect, ...] = ()  # of the most important columns
    checks: dict[str, np.ndarray] = field(default_factory=dict)  # see analysis/checks.py

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"effects": list(map(vars, self.effects))}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Insight:
        stored["effects"] = tuple(Effect(**each) for each in stored["effects"])
        return cls(**stored)
