"""Ensemble selection (Caruana, Niculescu-Mizil, Crew and Ksikes 2004)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.settings import Count


class Greedy(Selector):
    """Add, with replacement, whichever member lowers the validation error most."""

    rounds: Annotated[Count, Field(le=10_000)] = 25

    needs_shared_rows = True

    def select(self, pool: Pool) -> Selection:
        counts, history = np.zeros(len(pool)), []
        for size in range(1, self.rounds + 1):
            counts[pool.best.loss_with_each(counts).argmin()] += 1
            history.append(counts / size)
        return pool.best.weigh(history[pool.best.loss(np.array(history)).argmin()])
