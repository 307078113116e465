"""A pool of the user's own models, whose out-of-fold predictions are the rows' inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.model.likelihoods.categorical import LEAST
from ensemble_cli.model.members import Member
from ensemble_cli.pool.pool import ALL, Pool
from ensemble_cli.pool.selection import HeldOut
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows


@dataclass(frozen=True, eq=False)
class Given(Member):
    """A model as its columns: a number, the second class's probability, or each class's."""

    number: int
    width: int
    classes: bool

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        own = inputs[:, self.number * self.width : (self.number + 1) * self.width]
        if not self.classes:
            return own
        logs = np.log(np.maximum(np.c_[1 - own, own] if self.width == 1 else own, LEAST))
        return logs if self.width > 2 else np.diff(logs)


@dataclass(frozen=True, eq=False)
class _Candidate:
    member: Given
    stored: np.ndarray  # (checkpoint, row, output), with one checkpoint
    held_out: np.ndarray

    def outputs(self, inputs: np.ndarray, checkpoint: Any, rows: Any) -> np.ndarray:
        return self.stored[checkpoint][..., ALL if rows is self.held_out else rows, :]


class GivenPool(Pool):
    """Every row validates every member, which has one checkpoint. The most accurate comes first,
    so that nothing depends on the order of the columns."""

    def __init__(self, rows: Rows, seed: Seed, models: int) -> None:
        self.rows, self.seed, self.likelihood = rows, seed, rows.likelihood
        self.checkpoints, self.diverged, self._kept = 1, 0, {}
        width, everything = rows.inputs.shape[1] // models, np.ones(len(rows), bool)
        given = [Given(number, width, not self.likelihood.quadratic) for number in range(models)]
        inputs = np.asfortranarray(rows.inputs)
        made: Sequence[Any] = [_Candidate(g, g.predict(inputs)[None], everything) for g in given]
        self.members = list(made)
        losses = [self.loss(self.residuals(member, 0)) for member in range(models)]
        self.members = [made[member] for member in np.argsort(losses, kind="stable")]

    def stop(self, member: int, checkpoint: int) -> tuple[Any, HeldOut]:
        """With no held-out rows to calibrate on: the user will apply the weights and no more."""
        own: Any = self.members[member]
        return own.member, HeldOut(own.held_out[:0], lambda: own.stored[0, :0])
