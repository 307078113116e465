"""AdaBoost.R2 with the linear loss (Drucker 1997)."""

from dataclasses import replace

import numpy as np

from ensemble_cli.methods.method import Builder
from ensemble_cli.pool.fold import Asks, PoolSpec, TrainingFold
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.stopped import Selection


class Boosting(Builder):
    """Train each network on the rows that those before it got wrong; take a weighted median."""

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 1

    def build(self, fold: TrainingFold) -> Asks[Selection]:
        usable = ~fold.set_aside
        chances = usable / usable.sum()  # (row,)
        requests, trained, stopped = [], [], ""
        votes: list[float] = []
        for round_ in range(fold.pool_spec.members):
            seed = fold.seed.child("boosting", round_)
            counts = fold.rows.groups.bootstrap(chances, seed.rng("resample"))
            requests.append(fold.request(round_, counts, seed))
            trained += yield requests[-1:]
            if trained[-1] is None:
                continue

            newest = Pool(fold, requests[-1:], trained[-1:])
            # The later pool needs no other checkpoint.
            trained[-1] = trained[-1].at(np.array(newest.best.checkpoints))
            errors = np.abs(newest.residuals(0, newest.best.checkpoints[0], usable), dtype=float)
            losses = errors / (errors.max() or 1)
            mean_loss = chances[usable] @ losses
            if mean_loss >= 0.5:
                stopped = f"mean loss reached 0.5 in round {round_ + 1}"
                if votes:
                    del requests[-1], trained[-1]
                break
            beta = max(mean_loss / (1 - mean_loss), np.finfo(float).tiny)
            votes.append(np.log(1 / beta))
            if mean_loss == 0:
                stopped = f"no error left in round {round_ + 1}"
                break
            shrunk = chances[usable] * beta ** (1 - losses)
            chances[usable] = np.maximum(shrunk / shrunk.sum(), np.finfo(float).eps)

        pool = Pool(fold, requests, trained)
        return replace(pool.best.grow(range(len(pool)), votes or None, "median"), stopped=stopped)
