"""The interface of an ensemble's member."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np


class Member(ABC):
    """A frozen dataclass. To be compared it needs only `predict`; the rest is for a model file."""

    tag: ClassVar[str] = ""  # its type in a model file
    noun: ClassVar[str]  # what the user is told that it is

    @abstractmethod
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map inputs (row, input) to outputs (row, output), in the inputs' precision."""

    @property
    def size(self) -> int:
        """How many numbers it learnt."""
        raise NotImplementedError

    def onnx(self, graph: Any, inputs: str) -> str:
        """Add the nodes that do what `predict` does, and return their output's name."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """Its type and its fields, as plain values and arrays. None holds a training row."""
        return {"type": self.tag, **vars(self)}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


def restored(stored: dict[str, Any]) -> Member:
    fields = dict(stored)
    types = {each.tag: each for each in Member.__subclasses__() if each.tag}
    return types[fields.pop("type")].from_stored(fields)
