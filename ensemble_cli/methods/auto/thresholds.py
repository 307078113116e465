"""Where the target jumps, and which inputs matter, as a few boosted trees see it.

The trees only place ramps. They make no prediction and are no part of any model.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ensemble_cli.model.members.network import Ramps
from ensemble_cli.training.ramps import ramps

ROUNDS, LEAVES, RATE = 12, 12, 0.5
MAX_CELLS, MIN_ROWS = 40_000, 2000
"""Of a larger table, the trees see a sample."""


@dataclass(frozen=True, eq=False)
class TreeThresholds:
    """Each array is (split,), the split that lowered the error most first."""

    source: np.ndarray
    threshold: np.ndarray
    gain: np.ndarray
    inputs: np.ndarray  # (row, input), what the trees saw

    @classmethod
    def find(
        cls, inputs: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> "TreeThresholds":
        from sklearn.tree import DecisionTreeRegressor

        sample = rng.permutation(len(target))[: max(MIN_ROWS, MAX_CELLS // inputs.shape[1])]
        inputs, residuals = inputs[sample], target[sample].astype(float)
        leaf = int(np.clip(len(sample) // 30, 2, 10))
        gains: dict[tuple[int, float], float] = defaultdict(float)
        for _ in range(ROUNDS):
            learner = DecisionTreeRegressor(
                max_leaf_nodes=LEAVES, min_samples_leaf=leaf, random_state=0
            ).fit(inputs, residuals, check_input=False)
            residuals = residuals - RATE * learner.predict(inputs, check_input=False).reshape(
                residuals.shape
            )
            tree = learner.tree_
            squares = tree.impurity * tree.n_node_samples
            gain = squares - squares[tree.children_left] - squares[tree.children_right]
            for node in np.flatnonzero(tree.children_left >= 0):
                gains[tree.feature[node], tree.threshold[node]] += max(gain[node], 1e-12)
        ranked = sorted(((gain, *split) for split, gain in gains.items()), reverse=True)
        gain, source, threshold = np.array(ranked or [(1, 0, 0)], float).T
        return cls(source.astype(int), threshold, gain, inputs)

    def ranking(self) -> np.ndarray:
        """The inputs, the one that matters most first."""
        return np.argsort(-np.bincount(self.source, self.gain, self.inputs.shape[1]), kind="stable")

    def steps(self, count: int) -> Ramps:
        """Exactly `count` ramps, each rising between the two values on either side of a split."""
        chosen = np.resize(np.arange(len(self.source)), count)
        cells, threshold = self.inputs[:, self.source[chosen]], self.threshold[chosen]
        half = np.maximum(np.abs(cells - threshold).min(axis=0), 1e-4)
        height = np.arange(count) < len(self.source)  # those that only fill up are flat
        return ramps(self.source[chosen], threshold - half, threshold + half, height)
