"""A fold's trained networks, and what selection methods ask of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.selection import HeldOut
from ensemble_cli.pool.stopped import StoppedPool
from ensemble_cli.seeds import Seed
from ensemble_cli.training.batching import all_diverged
from ensemble_cli.training.request import Request
from ensemble_cli.training.rows import Rows

KEPT_CELLS = 1 << 26
"""Held-out residuals at every checkpoint are kept up to this many, and recomputed beyond."""
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Candidate:
    path: Network  # weights (checkpoint, weight)
    held_out: np.ndarray  # (row,), true for the rows that validate it
    stand_ins: tuple[Candidate, ...] = ()  # under cross-fit, these predict the rows in its place

    def outputs(
        self, inputs: np.ndarray, checkpoint: int | slice, rows: np.ndarray | slice
    ) -> np.ndarray:
        """(row, output) or (checkpoint, row, output)."""
        if not self.stand_ins and checkpoint != ALL:
            return self.path.at(checkpoint).predict(inputs[rows])
        if not self.stand_ins:  # a network that has stopped only repeats its last weights
            weights = self.path.weights
            end = 1 + int(np.flatnonzero((weights != weights[-1]).any(axis=1)).max(initial=-1))
            outputs = self.path.at(slice(end + 1)).predict(inputs[rows])
            return outputs[np.minimum(np.arange(len(weights)), end)]
        checkpoints = self.path.weights[checkpoint].shape[:-1]
        result = np.empty((*checkpoints, len(inputs), self.path.shape.outputs), np.float32)
        for other in self.stand_ins:
            result[..., other.held_out, :] = other.outputs(inputs, checkpoint, other.held_out)
        return result[..., rows, :]


class Pool:
    """A residual is prediction - target, in the scaled units that the networks work in.

    For classes it is the probability of the right class, less 1.
    """

    def __init__(
        self,
        rows: Rows,
        seed: Seed,
        requests: Sequence[Request],
        trained: Sequence[Network | None],
        stand_ins: int = 0,
    ) -> None:
        self.rows, self.seed, self.likelihood = rows, seed, rows.likelihood
        self.checkpoints = max((len(path.weights) for path in trained if path), default=0)
        made = [
            path and Candidate(self._stretched(path), request.held_out)
            for request, path in zip(requests, trained, strict=True)
        ]
        self.members: list[Candidate] = []
        for first in range(0, len(made), stand_ins + 1):
            family = [member for member in made[first : first + stand_ins + 1] if member]
            if len(family) == stand_ins + 1:
                held_out = np.any([member.held_out for member in family], axis=0)
                self.members.append(Candidate(family[0].path, held_out, tuple(family[1:])))
        if not self.members:
            raise all_diverged(requests[0].spec.training)
        self.diverged = len(made) // (stand_ins + 1) - len(self.members)
        self._kept: dict[int, np.ndarray] = {}

    def _stretched(self, path: Network) -> Network:
        """Repeat checkpoints so that all members of a mixed pool have as many."""
        own = len(path.weights)
        steps = np.arange(self.checkpoints) * own // self.checkpoints
        return path if own == self.checkpoints else path.at(steps)

    def __len__(self) -> int:
        return len(self.members)

    def residuals(
        self, member: int, checkpoint: int | slice = ALL, rows: np.ndarray | slice = ALL
    ) -> np.ndarray:
        """A member's residuals (row,) or (checkpoint, row), on the marked rows or on all."""
        outputs = self.members[member].outputs(self.rows.inputs, checkpoint, rows)
        return self.likelihood.residuals(outputs, self.rows.target[rows])

    def deviations(self, member: int, checkpoint: int) -> np.ndarray:
        """(row, value): a member's whole prediction of every row, less what was observed."""
        outputs = self.members[member].outputs(self.rows.inputs, checkpoint, ALL)
        return self.likelihood.deviations(outputs, self.rows.target)

    def held_out_residuals(self, member: int) -> np.ndarray:
        """(checkpoint, row), on the rows that validate this member."""
        if member in self._kept:
            return self._kept[member]
        residuals = self.residuals(member, rows=self.members[member].held_out)
        if residuals.size * len(self._kept) < KEPT_CELLS:
            self._kept[member] = residuals
        return residuals

    def loss(self, total: np.ndarray, rows: np.ndarray | slice = ALL, count: int = 1) -> np.ndarray:
        """The mean loss of the average of `count` members whose residuals sum to `total`."""
        return self.likelihood.mean_loss(total, self.rows.weights_of(rows), count)

    def lowest(self, total: np.ndarray, rows: np.ndarray, count: int = 1) -> tuple[int, float]:
        """The checkpoint with the least `loss`, and that loss. With no rows, the last."""
        if not total.shape[1]:
            return len(total) - 1, np.inf
        losses = np.nan_to_num(self.loss(total, rows, count), nan=np.inf)
        return int(losses.argmin()), float(losses.min())

    @cached_property
    def best(self) -> StoppedPool:
        """Every member at its own validation minimum, or at its end if nothing validates it."""
        each = enumerate(self.members)
        return self.at(
            [self.lowest(self.held_out_residuals(m), own.held_out)[0] for m, own in each]
        )

    def stop(self, member: int, checkpoint: int) -> tuple[Network, HeldOut]:
        """A member as it was at a checkpoint, and what it then made of its held-out rows."""
        own, rows = self.members[member], self.rows

        def predict() -> np.ndarray:
            return rows.likelihood.predictions(own.outputs(rows.inputs, checkpoint, own.held_out))

        return own.path.at(checkpoint), HeldOut(own.held_out, predict)

    def at(self, checkpoints: Sequence[int]) -> StoppedPool:
        """Every member at the checkpoint given for it."""
        held_out = np.array([member.held_out for member in self.members])
        held_out = held_out[:, validating := np.flatnonzero(held_out.any(axis=0))]
        residuals = np.zeros(held_out.shape, np.float32)
        for m, checkpoint in enumerate(checkpoints):
            residuals[m, held_out[m]] = (
                self._kept[m][checkpoint]
                if m in self._kept
                else self.residuals(m, checkpoint, self.members[m].held_out)
            )
        networks, evidence = zip(
            *map(self.stop, range(len(self)), checkpoints, strict=True), strict=True
        )
        return StoppedPool(
            list(networks), list(checkpoints), list(evidence), residuals, held_out,
            self.rows.weights_of(validating), self.likelihood, self.diverged,
        )  # fmt: skip
