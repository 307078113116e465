"""Steps for networks with many weights, by conjugate gradients, without ever forming JᵀJ.

An iteration multiplies by JᵀJ in one pass through the network and one back. So its cost grows with
the weights, where JᵀJ and its factor cost their square and their cube. But less damping needs more
iterations. If the engine `may_factor`, a network changes to exact steps once they fall short.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_cli.model.members.network import Shape
from ensemble_cli.training import conjugate_kernel, lanes
from ensemble_cli.training.lane_engine import LaneEngine, single
from ensemble_cli.training.lane_kernels import BLOCKS, LEFT, RIGHT

TOLERANCE = 0.1
"""The share of the slope that a step may leave unexplained. The next epoch takes up the rest."""


@dataclass(frozen=True, eq=False)
class Curvature:
    """What defines JᵀJ for some networks."""

    inputs: np.ndarray
    live: np.ndarray
    weights: np.ndarray
    roots: np.ndarray  # (network, root, output, row)
    first: int
    formed: dict[int, np.ndarray]  # JᵀJ itself, for those of `live` that take exact steps

    def __getitem__(self, some: np.ndarray | list[int]) -> Curvature:
        own = {name: getattr(self, name)[some] for name in ("live", "weights", "roots")}
        return replace(self, **own)


class ConjugateEngine(LaneEngine):
    def __init__(self, shape: Shape, iterations: int, may_factor: bool) -> None:
        super().__init__(shape)
        self.iterations, self.may_factor = iterations, may_factor
        self._exact, self._room = set[int](), lanes.zeros(0, 0)

    def curvature(
        self, inputs: np.ndarray, live: np.ndarray, weights: np.ndarray,
        roots: list[np.ndarray], first: int,
    ) -> Any:  # fmt: skip
        formed = {}
        if own := [n for n, network in enumerate(live) if network in self._exact]:
            some = [root[own] for root in roots]
            matrices = super().curvature(inputs, live[own], weights[own], some, first)
            formed = dict(zip(live[own], matrices, strict=True))
        return Curvature(inputs, live, single(weights), single(np.stack(roots, 1)), first, formed)

    def solve(self, curvature: Curvature, diagonal: np.ndarray, slope: np.ndarray) -> np.ndarray:
        steps, rest = np.empty_like(slope), []
        for n, network in enumerate(curvature.live):
            if (matrix := curvature.formed.get(network)) is None:
                rest.append(n)
            else:
                steps[n] = super().solve(matrix[None], diagonal[n, None], slope[n, None])
        if rest:
            steps[rest] = self._iterated(curvature[rest], diagonal[rest], slope[rest])
        return steps

    def _iterated(self, curvature: Curvature, diagonal: np.ndarray, slope: np.ndarray) -> Any:
        blocks, slots = curvature.roots.shape[3] // lanes.WIDTH, self._slots
        if len(self._room) < blocks:
            self._room = lanes.zeros(blocks, slots + RIGHT)
        rooms = self._room, lanes.zeros(BLOCKS + 1, slots + LEFT)
        steps, short, _ = conjugate_kernel.solve(
            curvature.inputs, curvature.live, curvature.weights, self.sizes, curvature.roots,
            curvature.first, diagonal, slope, TOLERANCE, self.iterations, rooms,
        )  # fmt: skip
        if self.may_factor:
            self._exact.update(curvature.live[short])
        return steps
