"""A sum of oblivious trees: all nodes at one depth of a tree ask the same question."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.model.members.member import Member

CHUNK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Trees(Member):
    source: np.ndarray  # (question,), the input that it asks about
    threshold: np.ndarray  # (question,)
    questions: np.ndarray  # (depth, tree); the answers are the binary digits of the leaf's number
    leaves: np.ndarray  # (output, tree, leaf)

    tag = "trees"
    noun = "boosted-tree model"

    @property
    def size(self) -> int:
        return self.leaves.size

    @property
    def _starts(self) -> np.ndarray:
        return np.arange(self.leaves.shape[1]) * self.leaves.shape[2]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(self.leaves), len(inputs)), inputs.dtype)
        values = self.leaves.reshape(len(self.leaves), -1)
        starts, step = self._starts[:, None], max(128, CHUNK_CELLS // self.leaves.shape[1])
        for first in range(0, len(inputs), step):
            rows = slice(first, first + step)
            asked = inputs[rows].T.take(self.source, axis=0)
            answers = (asked > self.threshold[:, None]).view(np.uint8)
            leaf = answers.take(self.questions[0], axis=0)  # (tree, row)
            for level in self.questions[1:]:
                leaf += leaf
                leaf += answers.take(level, axis=0)
            places = leaf.astype(np.intp)
            places += starts
            for output, own in zip(outputs, values, strict=True):
                # No place is out of range, and this is the quickest mode.
                output[rows] = own.take(places, mode="wrap").sum(axis=0, dtype=inputs.dtype)
        return outputs.T

    def onnx(self, graph: Any, inputs: str) -> str:
        asked = graph.Gather(inputs, self.source, axis=1)
        answers = graph.whole(graph.Greater(asked, self.threshold))
        places = self._starts
        for digit, level in enumerate(self.questions[::-1]):
            places = graph.Add(graph.Mul(graph.Gather(answers, level, axis=1), 1 << digit), places)
        values = graph.Gather(self.leaves.reshape(len(self.leaves), -1).T, places)
        return graph.ReduceSum(values, [1], keepdims=0)
