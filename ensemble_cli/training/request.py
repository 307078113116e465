"""A request to train one network, and what a trainer must do with a batch of them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

import numpy as np

from ensemble_cli.model.members.network import Network, Ramps, Shape
from ensemble_cli.seeds import Seed
from ensemble_cli.training.ramps import between_quantiles, clipped, join
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Architecture, Training

PIECE_CELLS = 1 << 18
"""Cells that are embedded at once, which stay in a core's cache."""


@dataclass(frozen=True, eq=False)
class NetworkSpec:
    """A sort of network, made concrete for one fold's rows."""

    rows: Rows
    shape: Shape
    training: Training
    ramps: Ramps | None = None

    @classmethod
    def of(
        cls, rows: Rows, network: Architecture, training: Training, ramps: Ramps | None = None
    ) -> NetworkSpec:
        """`ramps`, if given, take the place of those that `network` describes."""
        if network.ramps and not ramps:
            ramps = join(clipped(rows.inputs), between_quantiles(rows.inputs, network.ramps))
        width = len(ramps.source) if ramps else rows.inputs.shape[1]
        return cls(
            rows,
            Shape(width, network.hidden, network.activation, rows.likelihood.outputs),
            training,
            ramps,
        )

    def inputs(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.ramps.embed(self.rows.inputs[rows]) if self.ramps else self.rows.inputs[rows]

    def fill(self, table: np.ndarray, rows: np.ndarray | slice) -> None:
        """Write these rows into a table (row, input + output)."""
        table[:, : self.shape.inputs] = self.inputs(rows)
        table[:, self.shape.inputs :] = self.rows.wanted(rows)

    def network(self, weights: np.ndarray) -> Network:
        return Network(self.shape, weights, self.ramps)


@dataclass(frozen=True)
class Team:
    """Consecutive requests that see the same mini-batches and are penalised for agreeing."""

    size: int
    penalty: float


@dataclass(frozen=True, eq=False)
class Request:
    spec: NetworkSpec
    counts: np.ndarray  # (row,), how often each row is trained on
    held_out: np.ndarray  # (row,), true for the rows that validate this network
    seed: Seed
    team: Team | None = None
    may_stop: bool = True  # when the training's patience runs out

    def patterns(self) -> np.ndarray:
        """The rows trained on, each as often as it counts, in random order."""
        rows = np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)
        return self.seed.rng("patterns").permutation(rows)


def pad(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    """Stack 1-D arrays of unequal length, filling with zeros."""
    stacked: np.ndarray = np.zeros((len(arrays), max(map(len, arrays))), dtype)
    for line, array in zip(stacked, arrays, strict=True):
        line[: len(array)] = array
    return stacked


def shared_table(requests: Sequence[Request]) -> tuple[np.ndarray, np.ndarray]:
    """Every fold's rows once, as (row, input + output), and where each request's rows start."""
    specs, shape = list(dict.fromkeys(each.spec for each in requests)), requests[0].spec.shape
    *starts, length = accumulate((len(spec.rows) for spec in specs), initial=0)
    table = np.empty((length, shape.inputs + shape.outputs), np.float32)
    step = max(256, PIECE_CELLS // shape.inputs)
    for spec, start in zip(specs, starts, strict=True):
        own = table[start : start + len(spec.rows)]
        for first in range(0, len(own), step):
            spec.fill(own[first : first + step], slice(first, first + step))
    start_of = dict(zip(specs, starts, strict=True))
    return table, np.array([start_of[request.spec] for request in requests])


class Trainer(Protocol):
    """Trains networks of one shape together. They may come from different folds."""

    def __init__(self, requests: Sequence[Request], device: str) -> None: ...

    @staticmethod
    def footprint(request: Request) -> int:
        """About how many bytes training this network takes."""

    @staticmethod
    def schedule(request: Request) -> int:
        """What the network's own rows decide of its training. A batch shares this number."""

    @staticmethod
    def environment(request: Request, device: str) -> AbstractContextManager[Any]:
        """The library settings to train under."""

    @staticmethod
    def free_bytes() -> int:
        """The memory that is free on the GPU."""

    def advance(self, epochs: int, running: np.ndarray) -> None:
        """Train on. What happens to a network that is not `running` is of no consequence."""

    def weights(self) -> np.ndarray:
        """The current weights, as an array (network, weight)."""

    def validation_errors(self) -> np.ndarray:
        """Each network's current deviance on its held-out rows."""
