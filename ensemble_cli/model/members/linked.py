"""Another member, with a function applied to its outputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.model.members.member import Member, restored


@dataclass(frozen=True, eq=False)
class Linked(Member):
    """gain · output + shift or, for a model of the target's logarithm, the way back from that."""

    inner: Member
    gain: float
    shift: float = 0.0
    exponential: tuple[float, float, float] | None = None  # factor · exp(min(·, most)) + offset

    tag = "linked"

    @property
    def noun(self) -> str:  # type: ignore[override]
        return self.inner.noun

    @property
    def size(self) -> int:
        return self.inner.size

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        outputs = self.gain * self.inner.predict(inputs) + self.shift
        if not self.exponential:
            return outputs
        factor, most, offset = self.exponential
        return factor * np.exp(np.minimum(outputs, most)) + offset

    def onnx(self, graph: Any, inputs: str) -> str:
        outputs = graph.Add(graph.Mul(self.inner.onnx(graph, inputs), self.gain), self.shift)
        if not self.exponential:
            return outputs
        factor, most, offset = self.exponential
        return graph.Add(graph.Mul(graph.Exp(graph.Min(outputs, most)), factor), offset)

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"inner": self.inner.stored()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Linked:
        stored["inner"] = restored(stored["inner"])
        return cls(**stored)
