"""A fold's trained networks, and what selection methods ask of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import TrainingFold
from ensemble_cli.pool.stopped import StoppedPool
from ensemble_cli.training.batching import all_diverged
from ensemble_cli.training.request import Request

KEPT_CELLS = 1 << 26
"""Held-out residuals at every checkpoint are kept up to this many, and recomputed beyond."""


@dataclass(frozen=True, eq=False)
class Member:
    path: Network  # weights (checkpoint, weight)
    held_out: np.ndarray  # (row,), true for the rows that validate it
    stand_ins: tuple["Member", ...] = ()  # under cross-fit, these predict the rows in its place


class Pool:
    """Residuals are prediction - target, in the scaled units that the networks work in."""

    def __init__(
        self,
        fold: TrainingFold,
        requests: Sequence[Request],
        trained: Sequence[Network | None],
        stand_ins: int = 0,
    ) -> None:
        self.rows, self.seed = fold.rows, fold.seed
        self.checkpoints = max((len(path.weights) for path in trained if path), default=0)
        made = [
            path and Member(self._stretched(path), request.held_out)
            for request, path in zip(requests, trained, strict=True)
        ]
        self.members: list[Member] = []
        for first in range(0, len(made), stand_ins + 1):
            family = [member for member in made[first : first + stand_ins + 1] if member]
            if len(family) == stand_ins + 1:
                held_out = np.any([member.held_out for member in family], axis=0)
                self.members.append(Member(family[0].path, held_out, tuple(family[1:])))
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
        self, member: int, checkpoint: int | slice = slice(None), rows: np.ndarray | None = None
    ) -> np.ndarray:
        """A member's residuals (row,) or (checkpoint, row), on the marked rows or on all."""
        inputs, target, own = self.rows.inputs, self.rows.target, self.members[member]
        chosen = slice(None) if rows is None else rows
        if not own.stand_ins:
            return own.path.at(checkpoint).predict(inputs[chosen]) - target[chosen]
        result = np.empty((*own.path.weights[checkpoint].shape[:-1], len(target)), np.float32)
        for other in own.stand_ins:
            result[..., other.held_out] = other.path.at(checkpoint).predict(inputs[other.held_out])
        return (result - target)[..., chosen]

    def held_out_residuals(self, member: int) -> np.ndarray:
        """(checkpoint, row), on the rows that validate this member."""
        if member in self._kept:
            return self._kept[member]
        residuals = self.residuals(member, rows=self.members[member].held_out)
        if residuals.size * len(self._kept) < KEPT_CELLS:
            self._kept[member] = residuals
        return residuals

    @cached_property
    def best(self) -> StoppedPool:
        """Every member at its own validation minimum, or at its end if nothing validates it."""
        return self.at([lowest(self.held_out_residuals(m))[0] for m in range(len(self))])

    def at(self, checkpoints: Sequence[int]) -> StoppedPool:
        """Every member at the checkpoint given for it."""
        held_out = np.array([member.held_out for member in self.members])
        held_out = held_out[:, held_out.any(axis=0)]
        residuals = np.zeros(held_out.shape, np.float32)
        for m, checkpoint in enumerate(checkpoints):
            residuals[m, held_out[m]] = (
                self._kept[m][checkpoint]
                if m in self._kept
                else self.residuals(m, checkpoint, self.members[m].held_out)
            )
        networks = [member.path.at(c) for member, c in zip(self.members, checkpoints, strict=True)]
        return StoppedPool(networks, list(checkpoints), residuals, held_out, self.diverged)


def lowest(residuals: np.ndarray) -> tuple[int, float]:
    """The checkpoint with the least error, and that error; with no rows, the last and infinity."""
    if not residuals.shape[1]:
        return len(residuals) - 1, np.inf
    errors = np.nan_to_num(np.einsum("cr,cr->c", residuals, residuals), nan=np.inf)
    return int(errors.argmin()), float(errors.min()) / residuals.shape[1]
