"""Initial weights."""

import numpy as np

from ensemble_cli.training.request import Request


def uniform(request: Request, member: int = 0) -> np.ndarray:
    """Navone et al.'s start: every weight uniform in (-0.5, 0.5)."""
    return request.seed.rng("start", member).uniform(-0.5, 0.5, request.spec.shape.size)


def small(request: Request, member: int = 0) -> np.ndarray:
    """Uniform in ±1/√inputs for each layer, so that no unit starts saturated."""
    weights = 2 * uniform(request, member)
    for matrix, bias in request.spec.shape.split(weights):
        matrix /= np.sqrt(matrix.shape[-1])
        bias /= np.sqrt(matrix.shape[-1])
    return weights


def spread(request: Request) -> np.ndarray:
    """As `small`, with wider biases, so that tanh units bend in different places from the start."""
    weights = small(request)
    for _, bias in request.spec.shape.split(weights)[:-1]:
        bias *= 3
    return weights


def nguyen_widrow(request: Request) -> np.ndarray:
    """Spread the hidden units' active regions over the range of their inputs, as MATLAB does."""
    weights = 2 * uniform(request)
    inputs = request.spec.inputs(request.counts > 0)
    low, high = inputs.min(axis=0).astype(float), inputs.max(axis=0).astype(float)
    middle, half = (high + low) / 2, (high - low) / 2
    for matrix, bias in request.spec.shape.split(weights)[:-1]:
        units, width = matrix.shape
        magnitude = 1.4 * units ** (1 / width)
        matrix *= magnitude / np.linalg.norm(matrix, axis=1, keepdims=True)
        spread = np.linspace(-1, 1, units) if units > 1 else 0
        bias[:, 0] = magnitude * spread * np.sign(matrix[:, 0])
        matrix /= np.where(half > 0, half, np.inf)
        bias[:, 0] -= matrix @ middle
        middle, half = np.zeros(units), np.ones(units)  # what the next layer receives
    return weights
