"""Sequential selection (Navone, Granitto, Verdes and Ceccatto, section 3).

A candidate trains on its own error, so only its stopping point depends on the ensemble. The pool
has therefore trained every candidate already, and to stop one is to pick a checkpoint.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import HeldOut, Selection


class Sequential(Selector):
    """Stop each candidate where it helps the ensemble most, and accept it if it helps enough."""

    on_no_gain: Literal["skip", "stop"] = "skip"

    needs_held_out_rows = True

    def select(self, pool: Pool) -> Selection:
        # Step 1: the first network joins at the minimum of its own validation error.
        members, recorded = [pool.stop(0, pool.best.checkpoints[0])], pool.best.errors[0]
        total = pool.residuals(0, pool.best.checkpoints[0])  # summed over members, on all rows
        steps, stopped = [_step(pool, members, pool.loss(total))], ""

        for candidate in range(1, len(pool)):
            # Step 2: stop the next where the aggregate with it is best on its validation rows.
            rows, size = pool.members[candidate].held_out, len(members) + 1
            aggregate = total[rows] + pool.held_out_residuals(candidate)
            checkpoint, error = pool.lowest(aggregate, rows, size)

            # Step 3: disregard it if that error never falls below the one recorded last.
            if not error < recorded:
                continue

            # Step 4: incorporate it, if the error on the whole data set improves too.
            residuals = pool.residuals(candidate, checkpoint)
            if (on_all_rows := pool.loss(total + residuals, count=size)) < steps[-1].validation:
                members.append(pool.stop(candidate, checkpoint))
                step = _step(pool, members, on_all_rows)
                steps.append(step.with_likeness(residuals[rows], total[rows]))
                total, recorded = total + residuals, error
            elif self.on_no_gain == "stop":
                stopped = f"candidate {candidate + 1} gave no gain on all rows"
                break

        # Step 5: when every candidate has been tried, those collected are the ensemble.
        return replace(steps[-1], steps=tuple(steps), stopped=stopped, diverged=pool.diverged)


def _step(pool: Pool, members: list[tuple[Network, HeldOut]], loss: np.ndarray) -> Selection:
    networks, held_out = zip(*members, strict=True)
    return Selection(Ensemble.of(networks, pool.likelihood), held_out, float(loss))
