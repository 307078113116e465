"""A Gaussian process's kernel, and learning its settings from the marginal likelihood.

    k(x, x') = (rough + smooth · (1 + r)) · exp(-r) + Σ variance · ramp(x) · ramp(x')

The first ramps are the inputs. The others are *bends*, each between two quantiles of an input.
r is the distance between two rows, once each input is stretched, and warped by its bends. The sum
is an additive model, with a line and a curve for each input.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs

from ensemble_cli.model.members.radial_basis import warped

BATCH, LEAST_NOISE = 300, 1e-4
PRIORS, RELEVANCE = np.array([1.5, 0.5, 0.5]), np.array([0.15, 0, 0.5])
"""For an input's stretch, line and curve: how firmly its logarithm keeps in step with the other
inputs', and the power of the input's relevance at which it starts."""
WARP = 0.5
"""The prior's standard deviation of a bend's stretch, as a share of its input's."""
FARTHEST = 40
"""No distance counts as more, since the products of its exp(-r) would be denormal, and slow."""


def _invert(lower: np.ndarray) -> None:
    """In place, by halves: matrix products are faster than LAPACK's, and let other threads run."""
    if len(lower) <= 48:
        lower[:] = get_lapack_funcs("trtri", [lower])(lower, lower=True)[0]
        return
    top, end = slice(len(lower) // 2), slice(len(lower) // 2, None)
    _invert(lower[top, top])
    _invert(lower[end, end])
    lower[end, top] = -(lower[end, end] @ lower[end, top] @ lower[top, top])


@dataclass(frozen=True, eq=False)
class Kernel:
    source: np.ndarray  # (ramp,), the input
    # Logarithms (stretch, line's variance and curve's variance, input), then each bend's stretch in
    # units of WARP, and the logarithms of the rough, the smooth and the noise variance.
    settings: np.ndarray

    @property
    def inputs(self) -> int:
        return int(self.source.max()) + 1

    def parts(self) -> tuple[np.ndarray, np.ndarray, list[float]]:
        """Each ramp's stretch and variance, and the rough, the smooth and the noise variance."""
        logs, warps, amplitudes = np.split(self.settings, [3 * self.inputs, -3])
        stretch, line, curve = np.exp(logs).reshape(3, -1)
        bent = self.source[self.inputs :]
        return (
            np.r_[stretch, WARP * warps * stretch[bent]],
            np.r_[line, curve[bent]],
            (np.exp(amplitudes) + np.array([0, 0, LEAST_NOISE])).tolist(),
        )

    def slope(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The gradient in `settings` of the negative log marginal likelihood of y (row, output)."""
        (stretch, variances, (rough, smooth, noise)), inputs = self.parts(), self.inputs
        z = warped(x, stretch.astype(x.dtype), self.source, inputs)
        r, lengths = z @ (-2 * z.T), np.einsum("ri,ri->r", z, z)
        r += lengths
        r += lengths[:, None]
        np.fill_diagonal(r, 0)
        np.sqrt(r.clip(0, FARTHEST**2, out=r), out=r)
        decay, terms = np.exp(-r), x * np.sqrt(variances).astype(x.dtype)
        covariance = (smooth * r + (rough + smooth)) * decay + terms @ terms.T
        covariance.flat[:: len(x) + 1] += noise
        factor, failed = get_lapack_funcs("potrf", [x])(covariance.T, lower=True, overwrite_a=True)
        if failed:  # rounding has swallowed the noise, so there must be more
            return -1.0 * (np.arange(len(self.settings)) == len(self.settings) - 1)
        _invert(factor)
        inverse = factor.T @ factor
        alpha = inverse @ y
        # The gradient in the covariance, and from there in each setting.
        outer = (y.shape[1] * inverse - np.dot(alpha, alpha.T)) / 2
        decay *= outer
        by_distance = decay * (smooth + rough / np.maximum(r, 1e-2))
        np.fill_diagonal(by_distance, 0)
        by_point = 2 * (by_distance @ z - by_distance.sum(axis=1)[:, None] * z)
        by_variance, bent = np.einsum("rt,rt->t", outer @ terms, terms), self.source[inputs:]
        total = decay.sum()
        return np.r_[
            np.einsum("ri,ri->i", by_point, z),
            by_variance[:inputs],
            np.bincount(bent, by_variance[inputs:], inputs),
            WARP * stretch[bent] * np.einsum("rb,rb->b", by_point[:, bent], x[:, inputs:]),
            rough * total,
            smooth * (total + np.vdot(decay, r)),
            (noise - LEAST_NOISE) * np.trace(outer),
        ]


def learn_kernel(
    x: np.ndarray, wanted: np.ndarray, source: np.ndarray, relevance: np.ndarray, steps: int,
    rng: np.random.Generator,
) -> Kernel:  # fmt: skip
    """Adam on batches of rows, at a rate that falls to 0. Classes are fitted as indicators."""
    y = (wanted - wanted.mean(axis=0)) / (np.sqrt(wanted.var(axis=0).mean()) or 1)
    x, inputs = x - x.mean(axis=0), len(relevance)
    stretch, line, curve = (relevance + 1e-4) ** RELEVANCE[:, None]
    spreads = x[:, :inputs].var(axis=0) + 1e-6
    start = np.log([
        0.6 * stretch / np.sqrt(spreads @ stretch**2), 0.2 * line / (spreads @ line),
        0.4 * curve / curve.sum(),
    ])  # fmt: skip
    settings = np.r_[start.ravel(), np.zeros(len(source) - inputs), -2, 0, -1.5]
    logs, warps = settings[: start.size].reshape(start.shape), settings[start.size : -3]
    mean, square = np.zeros((2, len(settings)))
    for step in range(steps):
        drawn = rng.choice(len(x), min(BATCH, len(x)), replace=False)
        slope, moved = Kernel(source, settings).slope(x[drawn], y[drawn]), logs - start
        pulls = PRIORS[:, None] * (moved - moved.mean(axis=1, keepdims=True))
        slope[:-3] += len(drawn) / len(x) * np.r_[pulls.ravel(), warps]
        mean += (slope - mean) * max(0.3, 1 / (step + 1))
        square += (slope**2 - square) * max(0.1, 1 / (step + 1))
        rate = max(0.2, min(0.5, 6 / steps)) * min(1, 2 - 2 * step / steps)
        settings -= rate * mean / np.sqrt(square + 1e-12)
    return Kernel(source, settings)
