"""A deployable model: how to read its inputs, and for each target an ensemble."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import Column, without_codes
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.forecast import Forecast, Uncertainty
from ensemble_cli.model.insight import Insight
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.preprocessing import Preprocessing

CHUNK_CELLS = 1 << 18
"""Inputs and members' outputs that are held at once: few enough to stay in the cache."""


def _for_each(work: Callable[[int], None], items: range, threads: int) -> None:
    if min(threads, len(items)) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, items))
    else:
        list(map(work, items))


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a model knows of one target."""

    target: str
    classes: tuple[str, ...]  # none, for a number
    preprocessing: Preprocessing
    ensemble: Ensemble
    about: dict[str, Any]  # rows, diverged networks, expected error
    uncertainty: Uncertainty = field(default_factory=lambda: Uncertainty(HeldOutErrors()))
    insight: Insight | None = None

    @property
    def expected(self) -> dict[str, float]:
        """The metrics on held-out rows, if there were any."""
        return self.about.get("expected", {})

    def forecast(
        self, columns: Sequence[Column], cells: np.ndarray, scaled: bool = True, threads: int = 1
    ) -> Forecast:
        """The predictions and, if `scaled`, what their intervals need.

        They are made in double precision, so that batching has no effect.
        """
        ensemble, spread = self.ensemble, self.uncertainty.spread
        cells = without_codes(columns, cells)
        outputs = len(ensemble.members) * max(1, len(self.classes))
        step = max(1024, CHUNK_CELLS // (len(self.preprocessing.source) + outputs))
        predictions = np.empty((len(cells), max(1, len(self.classes))))
        scales = np.ones((len(cells) if scaled else 0, 2))

        def fill(start: int) -> None:
            rows = slice(start, start + step)
            inputs = self.preprocessing.exactly(cells[rows])
            each = ensemble.each(inputs)
            predictions[rows] = ensemble.likelihood.finish(ensemble.combine(each))
            if scaled and spread:
                scales[rows] = spread.predict(columns, cells[rows], inputs, each, predictions[rows])

        _for_each(fill, range(0, len(cells), step), threads)
        return Forecast(predictions, scales, ensemble.likelihood, self.uncertainty)


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[Column, ...]
    predictors: tuple[Predictor, ...]
    about: dict[str, Any]  # method, config, versions

    def predict(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Map cells (row, column) to each target's predictions (row, value)."""
        return [each.predictions for each in self.forecast(inputs, scaled=False)]

    def forecast(self, inputs: np.ndarray, scaled: bool = True, threads: int = 1) -> list[Forecast]:
        return [each.forecast(self.columns, inputs, scaled, threads) for each in self.predictors]

    def importance(self, predictor: Predictor) -> dict[str, float]:
        """By column, the greatest first. Empty if the model does not hold it."""
        values = predictor.insight.importance.tolist() if predictor.insight else []
        named = zip((column.name for column in self.columns), values, strict=False)
        return dict(sorted(named, key=lambda pair: -pair[1]))

    def named(self, name: str, predictor: Predictor) -> str:
        """What an output is called: with several targets, each adds its own name."""
        return f"{name}_{predictor.target}" if len(self.predictors) > 1 else name
