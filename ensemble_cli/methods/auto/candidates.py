"""The kinds of network that `auto` tries, sized to the table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_cli.methods.auto.thresholds import TreeThresholds
from ensemble_cli.model.members.network import Activation, Ramps
from ensemble_cli.training.ramps import between_quantiles, clipped, join, take
from ensemble_cli.training.request import NetworkSpec
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Adam, Architecture, Bayesian

BAYESIAN_WEIGHTS = 300
"""In the first layer. A step's cost grows with the cube of the number of weights."""
MOST_INPUTS, MOST_RAMPS = 1000, 400
LONG_ROWS = 5000
FULL_EFFORT_ROWS = 10_000
"""Up to here the work grows with the rows, and beyond with their square root."""


@dataclass(frozen=True, eq=False)
class Candidates:
    rows: Rows

    @cached_property
    def plain(self) -> Ramps:
        return clipped(self.rows.inputs)

    def bayesian(self, seen: np.ndarray, rng: np.random.Generator) -> dict[str, NetworkSpec]:
        """Small tanh networks. Only the `seen` rows' targets decide which inputs they read."""
        splits = TreeThresholds.find(
            self.rows.inputs[seen], self.rows.likelihood.wanted(self.rows.target[seen]), rng
        )
        ranking = splits.ranking()

        def best(most: int) -> Ramps:
            return take(self.plain, np.sort(ranking[:most]))

        def every_input_up_to(most: int, otherwise: int) -> Ramps | None:
            return best(otherwise) if len(ranking) > most else None

        return {
            "linear": self._bayesian((), 1, 15, every_input_up_to(MOST_INPUTS, MOST_INPUTS)),
            "gentle": self._bayesian((12,), 6, 40, best(16)),
            "supple": self._bayesian((12, 8), 0.1, 60, every_input_up_to(120, 24)),
            "stepped": self._bayesian((8,), 10, 30, join(splits.steps(12), best(6))),
        }

    def adam(self, unexplained: float) -> dict[str, NetworkSpec]:
        """Wider networks. The more of the target's variance is `unexplained`, the more dropout."""
        count, width = self.rows.inputs.shape
        dropout = 0 if unexplained < 0.03 else 0.05 if unexplained < 0.12 else 0.15
        bins = int(np.clip(32 * (count / 1000) ** 0.5, 32, 100))
        fine = between_quantiles(self.rows.inputs, min(bins, max(2, MOST_RAMPS // width)))
        # A long table supports a deeper network, and a clean target repays longer training.
        hidden, rate = ((64, 128, 128), 0.005) if count >= LONG_ROWS else ((64, 64), 0.01)
        effort = 1 if dropout else 2
        embedded = join(self.plain, fine)
        return {
            "smooth": self._adam((64, 64, 64), "silu", 1000, 0.02, 0, self.plain),
            "wide": self._adam((128, 128), "relu", 1200, 0.01, dropout + 0.05, self.plain),
            "fine": self._adam(hidden, "relu", 1500 * effort, rate * effort, dropout, embedded),
        }

    def _bayesian(
        self, hidden: tuple[int, ...], prior: float, epochs: int, ramps: Ramps | None
    ) -> NetworkSpec:
        inputs = len(ramps.source) if ramps else self.rows.inputs.shape[1]
        first = tuple(
            max(2, self.rows.likelihood.outputs // 2, min(units, BAYESIAN_WEIGHTS // (inputs + 2)))
            for units in hidden[:1]
        )
        window = 8 if hidden else 200  # a linear model can afford to keep rare categories in view
        training = Bayesian(epochs=epochs, prior=prior, checkpoints=1, curvature_rows=window)
        return NetworkSpec.of(self.rows, Architecture(hidden=first + hidden[1:]), training, ramps)

    def _adam(
        self,
        hidden: tuple[int, ...],
        activation: Activation,
        steps: int,
        rate: float,
        dropout: float,
        ramps: Ramps,
    ) -> NetworkSpec:
        """`steps` are those for 1,000 rows."""
        count = len(self.rows)
        batch = min(count, int(64 * np.clip(count, 1000, FULL_EFFORT_ROWS) ** 0.5 / 1000**0.5))
        epochs = max(1, round(steps * min(count / 300, (count / 1000) ** 0.5) * batch / count))
        training = Adam(
            epochs=epochs, batch=batch, rate=rate, decay=0.1, dropout=dropout, checkpoints=1
        )
        network = Architecture(hidden=hidden, activation=activation)
        return NetworkSpec.of(self.rows, network, training, ramps)
