"""A Gaussian process, fitted as a radial-basis network so that it keeps no training row.

    k(x, x') = signal · (1 + smoothness·r)·exp(-r) + linear · x·x',    r = |stretch · (x - x')|

The kernel's settings climb the marginal likelihood of random batches of rows. The weights are the
posterior mode over a subset of regressors, whose centres are mixes of neighbouring rows.
"""

from dataclasses import dataclass

import numpy as np
import torch

from ensemble_cli.model.members.network import Ramps
from ensemble_cli.model.members.radial_basis import RadialBasis, radial
from ensemble_cli.training.rows import Rows

NEIGHBOURS, BATCH, ROWS_FOR_EACH_CENTRE = 4, 300, 10
LEAST_NOISE, JITTER = 1e-4, 1e-6
PRIOR = 1.5
"""How firmly the logarithms of the inputs' stretches are drawn together."""
LOG_ODDS_NOISE = 5.0
"""What one row's class says of its log odds, as a variance."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """Its settings as logarithms: each input's stretch, the two amplitudes, linear and noise."""

    logs: np.ndarray

    @property
    def stretch(self) -> np.ndarray:
        return np.exp(self.logs[:-4])

    @property
    def variances(self) -> list[float]:
        """Of the rough part, the smooth part, each linear weight and the noise."""
        return (np.exp(self.logs[-4:]) + np.array([0, 0, 0, LEAST_NOISE])).tolist()

    def slope(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The gradient in `logs` of the negative log marginal likelihood of y (row, output)."""
        rough, smooth, linear, noise = self.variances
        z = x * self.stretch.astype(x.dtype)
        r, lengths = z @ (-2 * z.T), np.einsum("ri,ri->r", z, z)
        r += lengths
        r += lengths[:, None]
        np.fill_diagonal(r, 0)
        np.sqrt(np.maximum(r, 0, out=r), out=r)
        decay, products = np.exp(-r), x @ x.T
        covariance = (smooth * r + (rough + smooth)) * decay + linear * products
        covariance.flat[:: len(x) + 1] += noise
        factor, failed = torch.linalg.cholesky_ex(torch.from_numpy(covariance))
        if failed:  # rounding has swallowed the noise, so there must be more
            return -np.eye(len(self.logs))[-1]
        inverse = torch.cholesky_inverse(factor).numpy().T
        alpha = inverse @ y
        # The gradient in the covariance, and from there in each setting.
        outer = (y.shape[1] * inverse - np.dot(alpha, alpha.T)) / 2
        decay *= outer
        by_distance = decay * (smooth + rough / np.maximum(r, 1e-2))
        np.fill_diagonal(by_distance, 0)
        by_stretch = 2 * ((by_distance @ z - by_distance.sum(axis=1)[:, None] * z) * z).sum(axis=0)
        total = decay.sum()
        return np.r_[
            by_stretch,
            rough * total,
            smooth * (total + np.vdot(decay, r)),
            linear * np.vdot(outer, products),
            (noise - LEAST_NOISE) * np.trace(outer),
        ]


def fit_process(
    rows: Rows,
    ramps: Ramps,
    steps: int,
    centres: int,
    seen: np.ndarray,
    rng: np.random.Generator,
    like: RadialBasis | None = None,
) -> RadialBasis | None:
    """On the `seen` rows, with the kernel of `like` if there is one. None if it diverges."""
    rows = rows.take(rng.permutation(np.flatnonzero(seen))[: ROWS_FOR_EACH_CENTRE * centres])
    x = ramps.embed(rows.inputs)
    if like:
        stretch, smoothness, ridges = like.stretch, like.smoothness, like.ridges
    else:
        kernel = _learn_kernel(x, rows.wanted(), steps, rng)
        rough, smooth, linear, noise = kernel.variances
        stretch, smoothness = kernel.stretch, smooth / (rough + smooth)
        ridges = [noise / (rough + smooth), noise / linear]

    points = x * stretch
    middles = _centres(points, centres, rng)
    exact, count = middles.astype(float), len(middles)
    design = np.c_[radial(points, exact, smoothness), x, np.ones(len(x))]
    prior = np.diag(np.r_[np.full(count, JITTER), np.full(x.shape[1], ridges[1]), JITTER])
    prior[:count, :count] += ridges[0] * radial(exact, exact, smoothness)
    try:
        weights = np.ascontiguousarray(_mode(design, prior, rows))  # as when it is loaded
    except torch.linalg.LinAlgError:
        return None
    return RadialBasis(ramps, stretch, middles, smoothness, weights, ridges)


def _learn_kernel(
    x: np.ndarray, wanted: np.ndarray, steps: int, rng: np.random.Generator
) -> Kernel:
    """Adam, with a rate that falls to 0. Classes are fitted as their indicators."""
    y = (wanted - wanted.mean(axis=0)) / (np.sqrt(wanted.var(axis=0).mean()) or 1)
    spread = np.log(x.var(axis=0).sum() + 1e-6)
    logs = np.r_[np.full(x.shape[1], -spread / 2 - 0.5), -2, 0, -spread - 1.5, -1.5]
    mean, square = np.zeros((2, len(logs)))
    for step in range(steps):
        drawn = rng.choice(len(x), min(BATCH, len(x)), replace=False)
        slope = Kernel(logs).slope(x[drawn], y[drawn])
        slope[:-4] += PRIOR * len(drawn) / len(x) * (logs[:-4] - logs[:-4].mean())
        mean += (slope - mean) * max(0.3, 1 / (step + 1))
        square += (slope**2 - square) * max(0.1, 1 / (step + 1))
        rate = max(0.2, min(0.5, 6 / steps)) * min(1, 2 - 2 * step / steps)
        logs -= rate * mean / np.sqrt(square + 1e-12)
    return Kernel(logs)


def _centres(points: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each a random mix of a distinct row and its nearest neighbours, and so none a row itself."""
    distinct = points[np.unique(points @ rng.random(points.shape[1]), return_index=True)[1]]
    distinct = distinct[rng.permutation(len(distinct))[: 3 * most]].astype(np.float32)
    if len(distinct) < 2:
        return distinct + 1  # there is nothing to mix it with, and no use for it
    own, count = distinct[:most], min(NEIGHBOURS, len(distinct))
    distances = (distinct**2).sum(axis=1) - 2 * own @ distinct.T
    np.fill_diagonal(distances, -np.inf)
    nearest = np.sort(np.argpartition(distances, count - 1)[:, :count], axis=1)
    shares = rng.standard_gamma(np.where(nearest == np.arange(len(own))[:, None], 6, 2))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.einsum("cn,cni->ci", shares, distinct[nearest]).astype(np.float32)


def _mode(design: np.ndarray, prior: np.ndarray, rows: Rows) -> np.ndarray:
    """The weights (term, output) with the least loss + wᵀ·prior·w / 2.

    L-BFGS, in coordinates where least squares would take one step.
    """
    from scipy.optimize import minimize

    likelihood, root = rows.likelihood, np.sqrt(rows.weighted(np.ones(len(rows))))[:, None]
    scaled = design * root
    gram = scaled.T @ scaled
    if likelihood.quadratic:
        pull = torch.from_numpy(scaled.T @ (rows.target[:, None] * root))
        return torch.cholesky_solve(
            pull, torch.linalg.cholesky(torch.from_numpy(gram + prior))
        ).numpy()
    prior = prior / LOG_ODDS_NOISE
    factor = torch.linalg.cholesky(torch.from_numpy(0.1 * gram + prior))
    shape = len(prior), likelihood.outputs

    def solved(matrix: torch.Tensor, values: np.ndarray, upper: bool) -> np.ndarray:
        return torch.linalg.solve_triangular(matrix, torch.from_numpy(values), upper=upper).numpy()

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = solved(factor.T, flat.reshape(shape), True)
        outputs, held = design @ weights, prior @ weights
        loss = rows.weighted(likelihood.losses(likelihood.residuals(outputs, rows.target))).sum()
        slopes = likelihood.derivatives(outputs.T, rows.target)[0].T * root**2
        return loss + np.vdot(weights, held) / 2, solved(
            factor, design.T @ slopes + held, False
        ).ravel()

    found = minimize(
        objective,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 20, "ftol": 1e-4},
    )
    return solved(factor.T, found.x.reshape(shape), True)
