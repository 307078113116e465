"""Controls: ensembles as small as another method's, chosen with no regard to diversity."""

from dataclasses import replace

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.fold import TrainingFold
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.settings import Count


class Control(Selector):
    size: Count | str = "clustering"  # a number, or the selector whose size to take in each fold

    @property
    def needs(self) -> str | None:
        return self.size if isinstance(self.size, str) else None

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        size = len(fold.selections[self.needs].ensemble.members) if self.needs else self.size
        pool = yield from fold.pool()
        return self.model_copy(update={"size": size}).select(pool)


class TopK(Control):
    """The members with the lowest validation errors, as many as another method kept."""

    needs_held_out_rows = True

    def select(self, pool: Pool) -> Selection:
        return pool.best.grow(np.argsort(pool.best.errors, kind="stable")[: int(self.size)])


class RandomK(Control):
    """Members drawn at random, as many as another method kept."""

    def select(self, pool: Pool) -> Selection:
        order = pool.seed.rng("random-k").permutation(len(pool))[: int(self.size)].tolist()
        grown = pool.best.grow(order)
        # How alike members are by chance is the yardstick for `sequential`'s.
        steps, total = {len(step.ensemble.members): step for step in grown.steps}, np.zeros(1)
        for size, member in enumerate(order, 1):
            own = pool.residuals(member, pool.best.checkpoints[member])
            if size > 1 and size in steps and (rows := pool.members[member].held_out).any():
                steps[size] = steps[size].with_likeness(own[rows], total[rows])
            total = total + own
        return replace(grown, steps=tuple(steps.values()))
