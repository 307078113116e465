"""GASEN: selection by a genetic algorithm (Zhou, Wu and Tang 2002)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.pool.stopped import StoppedPool
from ensemble_cli.settings import Count, Share

MOST_ROWS = 20_000
"""For classes, the fitness is measured on no more."""


class Gasen(Selector):
    """Evolve a weight for each member, then average those whose weight passes a threshold."""

    threshold: Share | None = None  # by default 1/members, which is the paper's 0.05 for 20
    population: Annotated[Count, Field(ge=2, le=10_000)] = 50
    generations: Annotated[Count, Field(le=100_000)] = 100

    needs_shared_rows = True

    def select(self, pool: Pool) -> Selection:
        weights = self.evolve(pool.best.thinned(MOST_ROWS), pool.seed.rng("gasen"))
        threshold = min(self.threshold or 1 / len(pool), weights.max())
        return pool.best.weigh((weights >= threshold).astype(float))

    def evolve(self, members: StoppedPool, rng: np.random.Generator) -> np.ndarray:
        """Tournaments of two, arithmetic crossover and Gaussian mutation. The fittest survives."""
        size, genes = self.population, len(members.networks)
        weights = rng.random((size, genes))  # (individual, member)
        for _ in range(self.generations):
            weights /= weights.sum(axis=1, keepdims=True)
            errors = members.loss(weights)
            fittest = weights[errors.argmin()]
            one, other = rng.integers(size, size=(2, 2, size))
            mothers, fathers = weights[np.where(errors[one] < errors[other], one, other)]
            weights = mothers + rng.random((size, 1)) * (fathers - mothers)
            mutated = rng.random((size, genes)) < 2 / genes
            weights = np.maximum(weights + mutated * rng.normal(0, 1 / genes, weights.shape), 1e-12)
            weights[0] = fittest
        return fittest
