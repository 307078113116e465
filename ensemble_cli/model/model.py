"""A deployable model: how to read its inputs, and for each target an ensemble."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import Column, without_codes
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.preprocessing import Preprocessing

CHUNK_CELLS = 1 << 18
"""Inputs and members' outputs that are held at once: few enough to stay in the cache."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a model knows of one target."""

    target: str
    classes: tuple[str, ...]  # none, for a number
    preprocessing: Preprocessing
    ensemble: Ensemble
    errors: HeldOutErrors
    about: dict[str, Any]  # rows, diverged networks, expected error

    def predict(self, cells: np.ndarray) -> np.ndarray:
        """(row, value). In double precision, so that batching has no effect."""
        outputs = len(self.ensemble.members) * max(1, len(self.classes))
        step = max(1024, CHUNK_CELLS // (len(self.preprocessing.source) + outputs))
        predictions = np.empty((len(cells), max(1, len(self.classes))))
        for start in range(0, len(cells), step):
            inputs = self.preprocessing.encode(cells[start : start + step], np.float64)
            predictions[start : start + step] = self.ensemble.predict(inputs)
        return predictions

    def interval(self, predictions: np.ndarray, level: float) -> np.ndarray:
        """For a number: (row, lower and upper)."""
        half = self.errors.half_width(level)
        return self.ensemble.likelihood.finish(predictions + np.array([-half, half]))

    def likely_classes(self, probabilities: np.ndarray, level: float) -> np.ndarray:
        """For classes: (row, class), true for those in the conformal set, and for the likeliest."""
        likeliest = probabilities.max(axis=1, keepdims=True)
        return probabilities >= np.minimum(1 - self.errors.half_width(level), likeliest)


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[Column, ...]
    predictors: tuple[Predictor, ...]
    about: dict[str, Any]  # method, config, versions

    def predict(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Map cells (row, column) to each target's predictions (row, value)."""
        cells = without_codes(self.columns, inputs)
        return [predictor.predict(cells) for predictor in self.predictors]

    def named(self, name: str, predictor: Predictor) -> str:
        """What an output is called: with several targets, each adds its own name."""
        return f"{name}_{predictor.target}" if len(self.predictors) > 1 else name
