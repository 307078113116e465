"""A pool's members, each stopped at one checkpoint, and the ensembles that can be made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensemble_cli.model.ensemble import Combiner, Ensemble
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.selection import HeldOut, Selection

CHUNK_CELLS = 1 << 17
Indices = Sequence[int] | np.ndarray
Weights = Sequence[float] | np.ndarray | None


@dataclass(frozen=True, eq=False)
class StoppedPool:
    """Its rows are those that validate any member."""

    networks: list[Network]
    checkpoints: list[int]
    evidence: list[HeldOut]
    residuals: np.ndarray  # (member, row), and 0 where not `held_out`
    held_out: np.ndarray  # (member, row)
    row_weights: np.ndarray | None
    likelihood: Likelihood
    diverged: int = 0

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.ones(self.held_out.shape[1]) if self.row_weights is None else self.row_weights

    @cached_property
    def products(self) -> np.ndarray:
        """Mean products of residuals (member, member): the fast path of the squared error.

        Weights w have the error w·products·w if all members share their rows, so not out of bag.
        """
        residuals = self.residuals * np.sqrt(self._weights, dtype=float)
        return residuals @ residuals.T / (self._weights.sum() or 1)

    @cached_property
    def errors(self) -> np.ndarray:
        """Each member's mean loss on its held-out rows; infinite if it has none."""
        rows = self.held_out @ self._weights
        totals = self.likelihood.losses(self.residuals.astype(float)) @ self._weights
        return np.divide(totals, rows, out=np.full(len(rows), np.inf), where=rows > 0)

    def loss(self, shares: np.ndarray) -> np.ndarray:
        """The validation loss of averages with these weights (..., member), on shared rows."""
        if self.likelihood.quadratic:
            return (shares @ self.products * shares).sum(axis=-1)
        shares = shares.astype(np.float32)
        return self._mean_loss(lambda residuals: shares @ residuals)

    def thinned(self, most: int) -> StoppedPool:
        """On at most so many evenly spaced rows, unless `products` spares the cost."""
        rows = np.arange(0, len(self._weights), -(-len(self._weights) // most) or 1)
        if self.likelihood.quadratic or len(rows) == len(self._weights):
            return self
        residuals, held_out = self.residuals.take(rows, axis=1), self.held_out[:, rows]
        return replace(
            self, residuals=residuals, held_out=held_out, row_weights=self._weights[rows]
        )

    def loss_with_each(self, counts: np.ndarray) -> np.ndarray:
        """(member,): the loss if that member joins an average that has each `counts` times."""
        size = int(counts.sum()) + 1
        if self.likelihood.quadratic:
            shared = self.products @ counts
            return (counts @ shared + 2 * shared + np.diag(self.products)) / size**2
        counts = counts.astype(np.float32)
        return self._mean_loss(lambda residuals: (counts @ residuals + residuals) / size)

    def _mean_loss(self, mix: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Of `mix(residuals)`, a few rows at a time so that the work stays in the cache."""
        total, step = np.zeros(()), max(256, CHUNK_CELLS // len(self.networks))
        for start in range(0, len(self._weights), step):
            rows = slice(start, start + step)
            total = (
                total + self.likelihood.losses(mix(self.residuals[:, rows])) @ self._weights[rows]
            )
        return total / self._weights.sum()

    @cached_property
    def _shared_rows(self) -> bool:
        return bool(self.held_out.size and self.held_out.all())

    def choose(
        self, members: Indices, weights: Weights = None, combiner: Combiner = "mean"
    ) -> Selection:
        """The ensemble of these members, with its validation loss."""
        members = np.asarray(members)
        networks = [self.networks[m] for m in members]
        ensemble = Ensemble.of(networks, self.likelihood, weights, combiner)
        shares, loss = np.bincount(members, ensemble.weights, len(self.networks)), np.array(np.nan)
        if self._shared_rows and combiner == "mean":
            loss = self.loss(shares)
        elif self._shared_rows and combiner == "median":
            middle = ensemble.combine(self.residuals[members])
            loss = self.likelihood.mean_loss(middle, self.row_weights)
        elif combiner == "mean" and (seen := (voters := shares @ self.held_out) > 0).any():
            # Each row is predicted by the members that left it out, and skipped if none did.
            mixed = (shares @ self.residuals)[seen] / voters[seen]
            loss = self.likelihood.mean_loss(mixed, self._weights[seen])
        evidence = tuple(self.evidence[m] for m in members)
        return Selection(ensemble, evidence, float(loss), diverged=self.diverged)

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
