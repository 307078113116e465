"""NeuralBAG (Carney and Cunningham 1999)."""

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection


class NeuralBag(Selector):
    """Average every member, each stopped where the whole bag is best on its held-out rows."""

    needs_held_out_rows = True

    def select(self, pool: Pool) -> Selection:
        held_out = pool.best.held_out  # (member, row), among the rows that validate any member
        rows = [slice(None) if own.all() else np.flatnonzero(own) for own in held_out]
        aggregate = np.zeros((pool.checkpoints, held_out.shape[1]), np.float32)
        for member, own in enumerate(rows):
            aggregate[:, own] += pool.held_out_residuals(member)
        aggregate /= held_out.sum(axis=0)
        stops = [
            pool.lowest(aggregate[:, own], member.held_out)[0]
            for own, member in zip(rows, pool.members, strict=True)
        ]
        return pool.at(stops).grow(range(len(pool)))
