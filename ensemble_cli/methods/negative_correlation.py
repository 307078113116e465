"""Negative correlation learning (Liu and Yao 1999)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from ensemble_cli.methods.method import Builder
from ensemble_cli.networks.pool import Pool, lowest
from ensemble_cli.networks.request import Request, Team
from ensemble_cli.networks.settings import Adam
from ensemble_cli.networks.snapshot import Choice
from ensemble_cli.networks.task import Asks, Recipe, Task
from ensemble_cli.settings import Real


class NegativeCorrelation(Builder):
    """Train all members together, each penalised for erring as the others do (adam only).

    Member i follows the gradient (fᵢ - y) - penalty · (fᵢ - mean f).
    """

    penalty: Annotated[Real, Field(ge=0, le=1)] = 0.5

    def check(self, recipe: Recipe) -> None:
        if len(recipe.kinds) > 1 or not isinstance(recipe.kinds[0][1], Adam):
            raise ValueError(f"{self.method} needs one kind of network, and training.trainer: adam")

    def build(self, task: Task) -> Asks[Choice]:
        # The members share their rows, so only rows set aside can validate them; and they stop
        # together, since a member is not meant to be good alone.
        kind, size = task.kinds[0], task.recipe.members
        kind = replace(kind, training=kind.training.model_copy(update={"patience": None}))
        counts, team = (~task.set_aside).astype(np.int32), Team(size, self.penalty)
        seed = task.seed.child("negative-correlation")
        requests = [Request(kind, counts, task.set_aside, seed, team) for _ in range(size)]
        pool = Pool(task, requests, (yield requests))
        stop, _ = lowest(np.add.reduce([pool.held_out_residuals(m) for m in range(len(pool))]))
        return pool.at([stop] * len(pool)).grow(range(len(pool)))
