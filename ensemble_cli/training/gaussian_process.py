"""A Gaussian process, fitted as a radial-basis network so that it keeps no training row.

The weights are the posterior mode over a subset of regressors, whose centres are mixes of
neighbouring rows.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from ensemble_cli.model.members.network import Ramps
from ensemble_cli.model.members.radial_basis import RadialBasis, radial, warped
from ensemble_cli.training.kernel import learn_kernel
from ensemble_cli.training.ramps import allotted, join, squashed
from ensemble_cli.training.ranking import highest
from ensemble_cli.training.rows import Rows

NEIGHBOURS, ROWS_FOR_EACH_CENTRE, JITTER = 4, 10, 1e-6
BENDS, MOST_BENDS = 12, 150
"""For each input on average, and in all."""
MOST_AXES = 500
"""Of more inputs, it reads those that matter most, since its cost grows with their cube."""
LOG_ODDS_NOISE = 5.0
"""What one row's class says of its log odds, as a variance."""


def fit_process(
    rows: Rows,
    steps: int,
    centres: int,
    seen: np.ndarray,
    relevance: np.ndarray,
    rng: np.random.Generator,
    like: RadialBasis | None = None,
) -> RadialBasis | None:
    """On the `seen` rows, with the kernel of `like` if there is one. None if it diverges."""
    rows = rows.take(rng.permutation(np.flatnonzero(seen))[: ROWS_FOR_EACH_CENTRE * centres])
    if like:
        ramps, stretch, smoothness, ridges = like.ramps, like.stretch, like.smoothness, like.ridges
        x, axes = ramps.embed(rows.inputs), like.centres.shape[1]
    else:
        read = highest(relevance, MOST_AXES)
        own = _ramps(rows.inputs[:, read], relevance[read])
        ramps, axes = replace(own, source=read[own.source]), len(read)
        x = ramps.embed(rows.inputs)
        kernel = learn_kernel(x, rows.wanted(), own.source, relevance[read], steps, rng)
        stretch, variances, (rough, smooth, noise) = kernel.parts()
        smoothness, ridges = smooth / (rough + smooth), noise / np.r_[rough + smooth, variances]

    points = warped(x, stretch, ramps.source, axes)
    middles = _centres(points, centres, rng)
    exact, count = middles.astype(float), len(middles)
    design = np.c_[radial(points, exact, smoothness), x, np.ones(len(x))]
    prior = np.diag(np.r_[np.full(count, JITTER), ridges[1:], JITTER])
    prior[:count, :count] += ridges[0] * radial(exact, exact, smoothness)
    try:
        weights = np.ascontiguousarray(_mode(design, prior, rows))  # as when it is loaded
    except np.linalg.LinAlgError:
        return None
    return RadialBasis(ramps, stretch, middles, smoothness, weights, ridges)


def _ramps(inputs: np.ndarray, relevance: np.ndarray) -> Ramps:
    """The inputs, softly clipped, and then more bends for those that matter more."""
    bends = allotted(inputs, (relevance + 1e-4) ** 0.25, min(BENDS * len(relevance), MOST_BENDS))
    heights = bends.height / np.sqrt(np.bincount(bends.source)[bends.source], dtype=np.float32)
    return join(squashed(inputs, 4), replace(bends, height=heights))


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
    likelihood, root = rows.likelihood, np.sqrt(rows.weighted(np.ones(len(rows))))[:, None]
    scaled = design * root
    gram = scaled.T @ scaled
    if not likelihood.quadratic:
        gram, prior = 0.1 * gram, prior / LOG_ODDS_NOISE
    solved = partial(
        solve_triangular, np.linalg.cholesky(gram + prior), lower=True, check_finite=False
    )
    if likelihood.quadratic:
        return solved(solved(scaled.T @ (rows.target[:, None] * root)), trans="T")
    shape, wanted = (len(prior), likelihood.outputs), rows.wanted().T

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = solved(flat.reshape(shape), trans="T")
        outputs, held = design @ weights, prior @ weights
        loss = rows.weighted(likelihood.losses(likelihood.residuals(outputs, rows.target))).sum()
        slopes = likelihood.slopes(outputs.T, wanted).T * root**2
        return loss + np.vdot(weights, held) / 2, solved(design.T @ slopes + held).ravel()

    found = minimize(
        objective,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 20, "ftol": 1e-4},
    )
    return solved(found.x.reshape(shape), trans="T")
