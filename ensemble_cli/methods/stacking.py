"""Stacking with non-negative weights (Breiman 1996, "Stacked regressions")."""

import numpy as np

from ensemble_cli.methods.method import Selector
from ensemble_cli.model.likelihoods.likelihood import Likelihood, Weights
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection

NEWTON_STEPS = 30
STEP_SIZES = np.array([1, 0.5, 0.2, 0.05, 0])
ROUNDING = 1e-9
"""A smaller share is 0, or else the processor would decide whether its member is kept."""


class Stacking(Selector):
    """The non-negative weights, summing to 1, with the lowest validation error."""

    needs_shared_rows = True

    def select(self, pool: Pool) -> Selection:
        best = pool.best
        return best.weigh(best_weights(pool.likelihood, best.residuals, best.row_weights))


def best_weights(likelihood: Likelihood, residuals: np.ndarray, rows: Weights) -> np.ndarray:
    """The weights of the average with the least loss, from residuals (member, row).

    Newton's method, of which the squared error needs one step.
    """
    residuals, weights = np.asarray(residuals, float), np.full(len(residuals), 1 / len(residuals))
    for _ in range(NEWTON_STEPS):
        local = likelihood.linearised(residuals, weights @ residuals)
        goal = simplex_weights((local if rows is None else local * rows) @ local.T)
        if likelihood.quadratic:
            return goal
        tried = weights + STEP_SIZES[:, None] * (goal - weights)
        losses = likelihood.mean_loss(tried @ residuals, rows)
        weights = tried[losses.argmin()]
        if losses[-1] - losses.min() < 1e-6:
            break
    weights[weights < 1e-4] = 0
    return weights / weights.sum()


def simplex_weights(products: np.ndarray) -> np.ndarray:
    """Minimise w·products·w over w ≥ 0 with Σw = 1.

    The non-negative v that minimises v·products·v + (Σv - 1)² is a multiple of that w.
    """
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(products / (np.diag(products).min() or 1))
    system = np.vstack([(vectors * np.sqrt(values.clip(0))).T, np.ones(len(values))])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))[0]
    weights[weights < ROUNDING * weights.sum()] = 0
    return weights / weights.sum()
