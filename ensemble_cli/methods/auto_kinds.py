"""The kinds of network that `auto` tries, sized to the table."""

import numpy as np

from ensemble_cli.datasets.rows import Rows
from ensemble_cli.methods.splits import Splits
from ensemble_cli.model.network import Activation, Ramps
from ensemble_cli.networks.ramps import between_quantiles, clipped, join, take
from ensemble_cli.networks.request import Kind
from ensemble_cli.networks.settings import Adam, Architecture, Bayesian
from ensemble_cli.seeds import Seed

BAYESIAN_WEIGHTS = 300
MOST_INPUTS = 1000
MOST_RAMPS = 400


def candidate_kinds(rows: Rows, seen: np.ndarray, seed: Seed) -> dict[str, Kind]:
    """Only the `seen` rows' targets shape the kinds, and no shape depends on which those are."""
    count, width = rows.inputs.shape
    splits = Splits.find(rows.inputs[seen], rows.target[seen], seed.rng("splits"))
    plain, ranking = clipped(rows.inputs), splits.ranking()
    bins = min(32 * int(max(1, count / 1000) ** 0.5), max(2, MOST_RAMPS // width))

    def bayesian(hidden: tuple[int, ...], prior: float, epochs: int, ramps: Ramps | None) -> Kind:
        inputs = len(ramps.source) if ramps else width
        first = tuple(max(2, min(units, BAYESIAN_WEIGHTS // (inputs + 2))) for units in hidden[:1])
        training = Bayesian(epochs=epochs, prior=prior, checkpoints=1, curvature_rows=8)
        return Kind.of(rows, Architecture(hidden=first + hidden[1:]), training, ramps)

    def adam(
        hidden: tuple[int, ...], activation: Activation, rate: float, dropout: float, ramps: Ramps
    ) -> Kind:
        scale = count / 1000
        batch, steps = min(count, int(64 * max(1, scale) ** 0.5)), 1000 * min(scale, scale**0.5)
        epochs = max(1, round(steps * batch / count))
        training = Adam(
            epochs=epochs, batch=batch, rate=rate, decay=0.1, dropout=dropout, checkpoints=1
        )
        return Kind.of(rows, Architecture(hidden=hidden, activation=activation), training, ramps)

    def best(most: int) -> Ramps:
        return take(plain, np.sort(ranking[:most]))

    every = best(MOST_INPUTS) if width > MOST_INPUTS else None
    fine = between_quantiles(rows.inputs, bins)
    return {
        "linear": bayesian((), 1, 15, every),
        "gentle": bayesian((12,), 8, 40, best(16)),
        "supple": bayesian((12, 8), 0.3, 60, best(24) if width > 120 else None),
        "stepped": bayesian((8,), 10, 30, join(splits.steps(12), best(6))),
        "smooth": adam((64, 64, 64), "silu", 0.02, 0, plain),
        "wide": adam((128, 128), "relu", 0.01, 0.15, plain),
        "fine": adam((128, 64), "relu", 0.01, 0.1, join(plain, fine)),
    }
