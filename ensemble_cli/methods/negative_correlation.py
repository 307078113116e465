"""Negative correlation learning (Liu and Yao 1999)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from ensemble_cli.methods.method import Method
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.settings import Real
from ensemble_cli.training.request import Request, Team
from ensemble_cli.training.settings import Adam


class NegativeCorrelation(Method):
    """Train all members together, each penalised for erring as the others do (adam only).

    Member i follows the gradient (fᵢ - y) - penalty · (fᵢ - mean f).
    """

    penalty: Annotated[Real, Field(ge=0, le=1)] = 0.5

    why_not_classes = "its penalty is a term of the squared error"

    def check(self, pool_spec: PoolSpec) -> None:
        if len(pool_spec.specs) > 1 or not isinstance(pool_spec.specs[0][1], Adam):
            raise ValueError(f"{self.method} needs one kind of network, and training.trainer: adam")

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        # The members share their rows, so only rows set aside can validate them; and they stop
        # together, since a member is not meant to be good alone.
        spec, size = fold.specs[0], fold.pool_spec.members
        spec = replace(spec, training=spec.training.model_copy(update={"patience": None}))
        counts, team = (~fold.set_aside).astype(np.int32), Team(size, self.penalty)
        seed = fold.seed.child("negative-correlation")
        requests = [Request(spec, counts, fold.set_aside, seed, team) for _ in range(size)]
        pool = Pool(fold.rows, seed, requests, (yield requests))
        total = np.add.reduce([pool.held_out_residuals(m) for m in range(len(pool))])
        stop, _ = pool.lowest(total, fold.set_aside, len(pool))
        return pool.at([stop] * len(pool)).grow(range(len(pool)))
