"""Sequential selection (Navone, Granitto, Verdes and Ceccatto, section 3)."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.pool.pool import Pool, lowest
from ensemble_cli.pool.stopped import Selection


class Sequential(Selector):
    """Stop each candidate where it helps the ensemble most, and accept it if it helps enough."""

    on_no_gain: Literal["skip", "stop"] = "skip"

    needs_held_out_rows = True

    def select(self, pool: Pool) -> Selection:
        members, recorded = [pool.best.networks[0]], pool.best.errors[0]
        total = pool.residuals(0, pool.best.checkpoints[0])  # summed over members, on all rows
        steps, stopped = [Selection(Ensemble.of(members), float(np.mean(total**2)))], ""
        for candidate in range(1, len(pool)):
            rows, size = pool.members[candidate].held_out, len(members) + 1
            checkpoint, error = lowest(total[rows] + pool.held_out_residuals(candidate))
            if not error / size**2 < recorded:
                continue
            residuals = pool.residuals(candidate, checkpoint)
            on_all_rows = float(np.mean((total + residuals) ** 2)) / size**2
            if on_all_rows < steps[-1].validation:
                members.append(pool.members[candidate].path.at(checkpoint))
                steps.append(_step(Ensemble.of(members), on_all_rows, residuals[rows], total[rows]))
                total, recorded = total + residuals, error / size**2
            elif self.on_no_gain == "stop":
                stopped = f"candidate {candidate + 1} gave no gain on all rows"
                break
        return replace(steps[-1], steps=tuple(steps), stopped=stopped, diverged=pool.diverged)


def _step(ensemble: Ensemble, error: float, newest: np.ndarray, others: np.ndarray) -> Selection:
    a, b = newest - newest.mean(), others - others.mean()
    correlation = float(a @ b) / (float(np.linalg.norm(a) * np.linalg.norm(b)) or np.nan)
    opposite = float(np.mean(newest * others < 0))
    return Selection(ensemble, error, correlation=correlation, opposite=opposite)
