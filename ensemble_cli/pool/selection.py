"""What a method returns: an ensemble, and how it came about."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.training.rows import Rows


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A member's predictions, or those of a stand-in, on rows that it did not train on."""

    rows: np.ndarray  # (row,), true for those rows
    predict: Callable[[], np.ndarray]  # (their row, value); called only if they are needed

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.predict()


@dataclass(frozen=True, eq=False)
class Selection:
    ensemble: Ensemble
    held_out: tuple[HeldOut, ...] = ()  # one for each member
    validation: float = np.nan  # its loss as the method saw it, on encoded targets
    steps: tuple[Selection, ...] = ()  # the ensembles of other sizes that were on the way
    estimate: HeldOut | None = None  # finished predictions that no choice of the method saw
    # With an estimate: the ensemble as trained without each part of the rows, and that part.
    stand_ins: tuple[tuple[Ensemble, np.ndarray], ...] = ()
    families: tuple[int, ...] = ()  # for each member, the member of a stand-in that stands for it
    lone: bool = False  # whether the members are alternatives, each to be scored alone
    stopped: str = ""  # why the method ended early
    diverged: int = 0  # networks that were left out
    correlation: float = np.nan  # of the newest member's residuals with the others'
    opposite: float = np.nan  # the share of rows where those residuals have opposite signs

    def capped(self, most: int | None) -> Selection:
        """This, or if it has too many members the largest of its steps that has not."""
        if self.lone or most is None or len(self.ensemble.members) <= most:
            return self
        allowed = [step for step in self.steps if len(step.ensemble.members) <= most]
        largest = max(allowed, key=lambda step: len(step.ensemble.members))
        return replace(largest, steps=self.steps, stopped=self.stopped, diverged=self.diverged)

    def with_likeness(self, newest: np.ndarray, others: np.ndarray) -> Selection:
        """With how far the newest member errs as the others do, from both's residuals."""
        a, b = newest - newest.mean(), others - others.mean()
        correlation = float(a @ b) / (float(np.linalg.norm(a) * np.linalg.norm(b)) or np.nan)
        return replace(self, correlation=correlation, opposite=float(np.mean(newest * others < 0)))

    def deployable(self) -> Selection:
        """One ensemble that a model can hold: of alternatives, the first."""
        if not self.lone:
            return self
        first = Ensemble.of(self.ensemble.members[:1], self.ensemble.likelihood)
        return replace(self, ensemble=first, held_out=self.held_out[:1], lone=False)

    def calibrated(self, rows: Rows) -> Selection:
        """With the probabilities of every step fitted to the held-out rows, if there are any."""
        if rows.likelihood.quadratic or not any(each.rows.any() for each in self.held_out):
            return self
        if self.lone:
            seen = np.concatenate([np.flatnonzero(each.rows) for each in self.held_out])
            mixed = np.concatenate([each.predictions for each in self.held_out])
        else:
            seen, mixed = self.held_out_mix()
        likelihood = rows.likelihood.calibrated(
            mixed, rows.target[seen], rows.weights_of(seen), len(rows)
        )
        steps = tuple(step.calibrated(rows) for step in self.steps)
        return replace(self, ensemble=replace(self.ensemble, likelihood=likelihood), steps=steps)

    def held_out_mix(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that any member left out, and for each the mix of the members that did."""
        ensemble, first = self.ensemble, self.held_out[0]
        total, voters = np.zeros((len(first.rows), first.predictions.shape[1])), 0 * first.rows
        for weight, each in zip(ensemble.weights, self.held_out, strict=True):
            total[each.rows] += weight * ensemble.ballots(each.predictions)
            voters = voters + weight * each.rows
        seen = np.flatnonzero(voters)
        return seen, ensemble.tally(total[seen] / voters[seen, None])
