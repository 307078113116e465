"""A run as its figures see it, and the look of each method."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ensemble_cli.methods.registry import METHODS
from ensemble_cli.report.drawing import COLOURS, wrapped
from ensemble_cli.report.tables import loss_label
from ensemble_cli.storage.run import Run

# So many colours are not distinct to every eye, so each method has a marker too.
MARKERS = "Xos^DvP<>ph*d"


def styles(methods: dict[str, str]) -> dict[str, dict[str, Any]]:
    """A method looks the same in every run. A second label for it takes a look that is free."""
    slots: dict[str, int] = {}
    own = {method: slot for slot, method in enumerate(METHODS) if method in methods.values()}
    taken = set(own.values())
    free = (slot for slot in count(1) if slot not in taken)
    for label, method in methods.items():
        slots[label] = own.pop(method) if method in own else next(free)
    return {
        label: {"color": COLOURS[slot % len(COLOURS)], "marker": MARKERS[slot % len(MARKERS)]}
        for label, slot in slots.items()
    }


def mean_curve(curves: pd.DataFrame, column: str) -> pd.Series:
    """The mean over all folds by size. A fold that has stopped growing keeps its last error.

    Leaving it out would instead show how hard the remaining folds are.
    """
    by_fold = curves.groupby(["members", "repeat", "fold"])[column].last()
    return by_fold.unstack(["repeat", "fold"]).ffill().mean(axis=1, skipna=False)


@dataclass(frozen=True, eq=False)
class Subject:
    run: Run
    summary: pd.DataFrame
    curves: dict[str, pd.DataFrame]
    styles: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, run: Run) -> Subject:
        kept = "curves.csv" in run.record["files"]  # committed runs leave it out
        curves = dict(iter(run.table("curves").groupby("method"))) if kept else {}
        summary = run.table("summary").set_index("method")
        return cls(run, summary, curves, styles(run.record["methods"]))

    @property
    def loss(self) -> str:
        return loss_label(self.run)

    @cached_property
    def stored(self) -> dict[str, Any] | None:
        return self.run.predictions()

    def predictions(self, loss: str) -> dict[str, np.ndarray]:
        """Each method's, if the run has this loss. Those of `single` are its members' mean."""
        if self.run.loss != loss or self.stored is None:
            return {}
        each = dict(zip(self.stored["methods"], self.stored["predicted"], strict=True))
        return {label: each[label] for label in self.styles if label not in self.labels("single")}

    def panels(self, title: str, count: int) -> tuple[Figure, list[Axes], int]:
        """A figure with so many square panels, and the letters that fit above each."""
        columns = min(count, 3 if count <= 9 else 4)
        rows = -(-count // columns)
        figure, grid = self.figure(title, 0.8 + rows * min(6.8 / columns, 4), rows, columns)
        for axes in grid.flat[count:]:
            axes.remove()
        return figure, list(grid.flat[:count]), 76 // columns

    def labels(self, method: str) -> list[str]:
        return [label for label, kind in self.run.record["methods"].items() if kind == method]

    def figure(self, title: str, height: float, rows: int = 1, columns: int = 1) -> Any:
        heading = wrapped(f"{self.run.name}: {title}", 70)
        figure = Figure((7, height + 0.2 * heading.count("\n")), layout="constrained")
        figure.suptitle(heading)
        return figure, figure.subplots(rows, columns, squeeze=False)
