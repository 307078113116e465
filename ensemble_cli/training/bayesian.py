"""Levenberg-Marquardt with weight decay set by the evidence (MacKay 1992).

The weights that leave one input share a decay, so an input that does not help is switched off.
With A = JᵀJ + D, the data determine γⱼ = 1 - Dⱼⱼ (A⁻¹)ⱼⱼ of weight j. The evidence is then
greatest for a noise variance of (squared error) / (rows - Σγ), and for each group a decay of
(noise variance) · Σγⱼ / Σwⱼ². For classes, the noise variance is 1.

Until the first estimate, every weight has the precision (1/variance) `prior`. Afterwards a group
keeps at least a tenth of it: otherwise the estimate follows a network that has begun to overfit.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training.levenberg_marquardt import LevenbergMarquardtTrainer
from ensemble_cli.training.request import Request
from ensemble_cli.training.sample import Array
from ensemble_cli.training.settings import Bayesian

MIN_DECAY, MAX_DECAY = 1e-6, 1e6
WARM_UP, INTERVAL = 6, 3  # epochs: the estimate holds only near a minimum


class BayesianTrainer(LevenbergMarquardtTrainer):
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        super().__init__(requests, device)
        groups = decay_groups(self.shape)
        self.groups = np.eye(groups.max() + 1)[groups]  # (weight, group)
        self.prior = cast(Bayesian, self.settings).prior
        self.decays = np.zeros(self.flat.shape)  # in double precision: on clean data they are tiny

    def decay(self, live: np.ndarray, curvature: Array, error: np.ndarray) -> np.ndarray:
        rows = self.rows.lengths[live]  # those that a bootstrap repeats bring no new evidence
        if self.epoch < WARM_UP:
            self.decays[live] = (self.prior * self.noise(error, rows))[:, None]
        elif self.epoch % INTERVAL == 0:
            self.decays[live] = self.estimate(live, curvature, error, rows)
        return self.decays[live]

    def noise(self, error: np.ndarray, freedom: np.ndarray) -> np.ndarray:
        known = self.rows.likelihood.noise
        return error / freedom if known is None else np.full(len(error), known)

    def estimate(
        self, live: np.ndarray, curvature: Array, error: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        decay = self.decays[live]
        determined = (1 - decay * self.engine.variances(curvature, decay)).clip(1e-6, 1)
        noise = self.noise(error, np.maximum(rows - determined.sum(1), 1))
        squares = self.flat[live].astype(float) ** 2 @ self.groups
        precision = np.maximum(determined @ self.groups / (squares + 1e-20), self.prior / 10)
        estimate = (noise[:, None] * precision).clip(MIN_DECAY, MAX_DECAY) @ self.groups.T
        return np.where(np.isnan(estimate), decay, estimate)


def decay_groups(shape: Shape) -> np.ndarray:
    """Number each weight's group: one for each input, each later matrix and each layer's biases."""
    groups = np.empty(shape.size, int)
    for depth, (matrix, bias) in enumerate(shape.split(groups)):
        bias[:] = shape.inputs + 2 * depth
        matrix[:] = shape.inputs + 2 * depth - 1 if depth else np.arange(shape.inputs)
    return groups
