"""Bagging (Breiman 1996), which Navone et al. call Simple."""

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection


class Bagging(Selector):
    """Average every member, each at its own validation minimum."""

    def select(self, pool: Pool) -> Selection:
        return pool.best.grow(range(len(pool)))
