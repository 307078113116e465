"""The lone network, against which an ensemble's gain is measured."""

from dataclasses import replace

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection


class Single(Selector):
    """No ensemble: the mean error of a lone member."""

    def select(self, pool: Pool) -> Selection:
        return replace(pool.best.choose(range(len(pool))), lone=True)
