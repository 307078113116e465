"""Finished units on disk, each in a file named by its key. A damaged one counts as missing."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_cli import archive
from ensemble_cli.analysis.outcome import Outcome

Paths = list[np.ndarray | None]

_ARRAYS = ("predictions", "losses", "curve")
_FIGURES = [field.name for field in fields(Outcome) if field.name not in _ARRAYS]


@dataclass(frozen=True)
class UnitCache:
    folder: Path

    def save_outcomes(self, key: str, outcomes: list[Outcome]) -> None:
        figures = [{name: getattr(each, name) for name in _FIGURES} for each in outcomes]
        arrays = [getattr(each, name) for each in outcomes for name in _ARRAYS]
        self._save(key, figures, arrays)

    def outcomes(self, key: str) -> list[Outcome] | None:
        if (stored := self._load(key)) is None:
            return None
        figures, arrays = stored
        count = len(_ARRAYS)
        return [
            Outcome(*arrays[n * count : (n + 1) * count], **each) for n, each in enumerate(figures)
        ]

    def save_pool(self, key: str, paths: Paths) -> None:
        self._save(key, None, paths)

    def pool(self, key: str) -> Paths | None:
        stored = self._load(key)
        return stored and stored[1]

    def _save(self, key: str, figures: Any, arrays: Paths) -> None:
        shapes = [None if array is None else array.shape for array in arrays]
        values = np.concatenate([array.ravel() for array in arrays if array is not None])
        header = {"key": key, "figures": figures, "shapes": shapes}
        archive.save(self.folder / f"{key}.npz", header, {"values": values})

    def _load(self, key: str) -> tuple[Any, list[Any]] | None:
        try:
            header, arrays = archive.load(self.folder / f"{key}.npz")
            sizes = [
                0 if shape is None else np.prod(shape, dtype=int) for shape in header["shapes"]
            ]
            pieces = np.split(arrays["values"], np.cumsum(sizes)[:-1])
            shaped = [
                shape and p.reshape(shape)
                for p, shape in zip(pieces, header["shapes"], strict=True)
            ]
            return (header["figures"], shaped) if header["key"] == key else None
        except archive.DAMAGE:
            return None
