"""The interface of an ensemble's member."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np


class Member(ABC):
    """To be compared, it needs only `predict`. The rest is for a model file."""

    tag: ClassVar[str]  # its type in a model file
    noun: ClassVar[str]  # what the user is told that it is

    @property
    def size(self) -> int:
        """How many numbers it learnt."""
        raise NotImplementedError

    @abstractmethod
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map inputs (row, input) to outputs (row, output), in the inputs' precision."""

    def onnx(self, graph: Any, inputs: str) -> str:
        """Add the nodes that do what `predict` does, and return their output's name."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """Plain values and arrays, none of them a training row."""
        raise NotImplementedError

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        raise NotImplementedError
