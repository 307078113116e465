"""Stacking with non-negative weights (Breiman 1996, "Stacked regressions")."""

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.stopped import Selection


class Stacking(Selector):
    """The non-negative weights, summing to 1, with the lowest validation error."""

    needs_shared_rows = True

    def select(self, pool: Pool) -> Selection:
        return pool.best.weigh(simplex_weights(pool.best.products))


def simplex_weights(products: np.ndarray) -> np.ndarray:
    """Minimise w·products·w over w ≥ 0 with Σw = 1.

    The non-negative v that minimises v·products·v + (Σv - 1)² is a multiple of that w.
    """
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(products / (np.diag(products).min() or 1))
    system = np.vstack([(vectors * np.sqrt(values.clip(0))).T, np.ones(len(values))])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))[0]
    return weights / weights.sum()
