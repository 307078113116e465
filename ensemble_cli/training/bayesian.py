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
import torch
from torch import Tensor

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training.batched import Sample
from ensemble_cli.training.levenberg_marquardt import LevenbergMarquardtTrainer, cholesky
from ensemble_cli.training.request import Request
from ensemble_cli.training.settings import Bayesian

MIN_DECAY, MAX_DECAY = 1e-6, 1e6
WARM_UP, INTERVAL = 6, 3  # epochs: the estimate holds only near a minimum


class BayesianTrainer(LevenbergMarquardtTrainer):
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        super().__init__(requests, device)
        groups = decay_groups(self.shape)
        self.groups = self.tensor(np.eye(groups.max() + 1)[groups]).double()  # (weight, group)
        self.distinct = self.tensor(np.array([np.count_nonzero(r.counts) for r in requests]))
        self.prior = cast(Bayesian, self.settings).prior
        self.decays = torch.zeros_like(self.flat, dtype=torch.float64)

    def normal_equations(self, live: Tensor, rows: Sample) -> tuple[Tensor, Tensor, Tensor]:
        """In double precision, since on clean data the decays are very small."""
        curvature, slope, error = super().normal_equations(live, rows)
        return curvature.double(), slope.double(), error.double()

    def decay(self, live: Tensor, curvature: Tensor, error: Tensor) -> Tensor:
        # Rows that a bootstrap repeats bring no new evidence, so each counts once.
        rows = self.distinct[live]
        if self.epoch < WARM_UP:
            self.decays[live] = (self.prior * self.noise(error, rows))[:, None]
        elif self.epoch % INTERVAL == 0:
            self.decays[live] = self.estimate(live, curvature, error, rows)
        return self.decays[live]

    def noise(self, error: Tensor, freedom: Tensor) -> Tensor:
        known = self.likelihood.noise
        return error / freedom if known is None else torch.full_like(error, known)

    def estimate(self, live: Tensor, curvature: Tensor, error: Tensor, rows: Tensor) -> Tensor:
        decay = self.decays[live]
        factor, failed = cholesky(curvature, decay)
        identity = torch.eye(self.shape.size, dtype=factor.dtype, device=self.device)
        variances = torch.linalg.solve_triangular(factor, identity, upper=False).square_().sum(1)
        determined = (1 - decay * variances).clamp(1e-6, 1)
        noise = self.noise(error, (rows - determined.sum(1)).clamp(min=1))
        squares = self.flat[live].double().square() @ self.groups
        precision = (determined @ self.groups / (squares + 1e-20)).clamp(min=self.prior / 10)
        estimate = (noise[:, None] * precision).clamp(MIN_DECAY, MAX_DECAY) @ self.groups.T
        return torch.where(failed[:, None], decay, estimate)


def decay_groups(shape: Shape) -> np.ndarray:
    """Number each weight's group: one for each input, each later matrix and each layer's biases."""
    groups = np.empty(shape.size, int)
    for depth, (matrix, bias) in enumerate(shape.split(groups)):
        bias[:] = shape.inputs + 2 * depth
        matrix[:] = shape.inputs + 2 * depth - 1 if depth else np.arange(shape.inputs)
    return groups
