"""A pool's members, each stopped at one checkpoint, and the choices made among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensemble_cli.model.ensemble import Combiner, Ensemble
from ensemble_cli.model.members.network import Network

Indices = Sequence[int] | np.ndarray
Weights = Sequence[float] | np.ndarray | None


@dataclass(frozen=True, eq=False)
class Selection:
    """What a method returns: an ensemble, and how it came about."""

    ensemble: Ensemble
    validation: float = np.nan  # its mean squared error as the method saw it, in scaled units
    steps: tuple["Selection", ...] = ()  # the ensembles of other sizes that were on the way
    stopped: str = ""  # why the method ended early
    diverged: int = 0  # networks that were left out
    correlation: float = np.nan  # of the newest member's residuals with the others'
    opposite: float = np.nan  # the share of rows where those residuals have opposite signs

    def capped(self, most: int | None) -> "Selection":
        """This choice, or if it has too many members the largest of its steps that has not."""
        if most is None or len(self.ensemble.members) <= most:
            return self
        allowed = [step for step in self.steps if len(step.ensemble.members) <= most]
        largest = max(allowed, key=lambda step: len(step.ensemble.members))
        return replace(self, ensemble=largest.ensemble, validation=largest.validation)


@dataclass(frozen=True, eq=False)
class StoppedPool:
    networks: list[Network]
    checkpoints: list[int]
    residuals: np.ndarray  # (member, row) on validation rows, and 0 where not `held_out`
    held_out: np.ndarray  # (member, row)
    diverged: int = 0

    @cached_property
    def products(self) -> np.ndarray:
        """Mean products of residuals (member, member). Weights w have the error w·products·w.

        That holds if all members share their validation rows, so not out of bag.
        """
        residuals = self.residuals.astype(float)
        return residuals @ residuals.T / max(1, residuals.shape[1])

    @cached_property
    def errors(self) -> np.ndarray:
        """Each member's mean squared error on its held-out rows; infinite if it has none."""
        rows = self.held_out.sum(axis=1)
        squares = np.diag(self.products) * self.residuals.shape[1]
        return np.where(rows > 0, squares / np.maximum(rows, 1), np.inf)

    @cached_property
    def _shared_rows(self) -> bool:
        return bool(self.held_out.size and self.held_out.all())

    def choose(
        self, members: Indices, weights: Weights = None, combiner: Combiner = "mean"
    ) -> Selection:
        """The ensemble of these members, with its validation error."""
        members = np.asarray(members)
        ensemble = Ensemble.of([self.networks[m] for m in members], weights, combiner)
        shares, error = np.bincount(members, ensemble.weights, len(self.networks)), np.nan
        if self._shared_rows and combiner == "mean":
            error = shares @ self.products @ shares
        elif self._shared_rows:
            error = np.mean(ensemble.combine(self.residuals[members]) ** 2)
        elif combiner == "mean" and (voters := shares @ self.held_out).any():
            # Each row is predicted by the members that left it out, and skipped if none did.
            error = np.mean(((shares @ self.residuals)[voters > 0] / voters[voters > 0]) ** 2)
        return Selection(ensemble, float(error), diverged=self.diverged)

    def grow(
        self, members: Indices, weights: Weights = None, combiner: Combiner = "mean"
    ) -> Selection:
        """Like `choose`, and record the ensembles on the way as members join in this order."""
        sizes = {*range(1, min(len(members), 32)), *np.geomspace(1, len(members), 40).round()}
        steps = tuple(
            self.choose(members[:size], None if weights is None else weights[:size], combiner)
            for size in sorted(map(int, sizes))
        )
        return replace(steps[-1], steps=steps)

    def weigh(self, weights: np.ndarray) -> Selection:
        """The members that have any weight, the heaviest first."""
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]
        return self.grow(order, weights[order])
