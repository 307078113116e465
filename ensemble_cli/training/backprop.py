"""Pattern-by-pattern back propagation for many networks at once.

Each network's patterns fill a list of slots in random order. An epoch visits the slots in a new
order that all networks share, so that they can move in step.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, cast
from warnings import catch_warnings

import numpy as np

from ensemble_cli.training import starts
from ensemble_cli.training.request import Request, pad, shared_table
from ensemble_cli.training.settings import Backprop

GAINS = {"tanh": 1.0, "logistic": 0.5}
WORK_PER_CALL = 1 << 26  # weight updates of one network between chances to see Ctrl-C


class BackpropTrainer:
    def __init__(self, requests: Sequence[Request], device: str) -> None:
        self.requests, self.shape = requests, requests[0].spec.shape
        settings = cast(Backprop, requests[0].spec.training)
        self.settings = np.array(
            [settings.rate, settings.momentum, GAINS[self.shape.activation]], np.float32
        )
        rows, first_rows = shared_table(requests)
        # Row 0 is the padding: its last column, the row's weight, is 0.
        table = np.zeros((len(rows) + 1, rows.shape[1] + 1), np.float32)
        specs = dict.fromkeys(request.spec for request in requests)
        table[1:, :-1] = rows
        table[1:, -1] = np.concatenate(
            [spec.rows.weighted(np.ones(len(spec.rows))) for spec in specs]
        )
        own = [r.patterns() + first + 1 for r, first in zip(requests, first_rows, strict=True)]
        patterns = pad(own, np.int32)
        weights = np.stack([starts.uniform(request) for request in requests])
        engine = import_module(f"ensemble_cli.training.backprop_{device}").Engine
        self.engine = engine(self.shape, weights, table, patterns)
        self.slots = np.arange(patterns.shape[1], dtype=np.uint32)
        self.rng = requests[0].seed.rng("order")

    @staticmethod
    def footprint(request: Request) -> int:
        return 5 * len(request.counts) * (request.spec.shape.inputs + 3)

    @staticmethod
    def schedule(request: Request) -> int:
        return 0  # a network passes over padding unchanged, so any lengths can share a batch

    @staticmethod
    def environment(request: Request, device: str) -> AbstractContextManager[Any]:
        return catch_warnings(action="ignore")  # numba-cuda remarks on every small grid

    @staticmethod
    def free_bytes() -> int:
        from ensemble_cli.training.backprop_cuda import free_bytes

        return free_bytes()

    def advance(self, epochs: int, running: np.ndarray) -> None:
        stretch = max(1, WORK_PER_CALL // (len(self.slots) * self.shape.size))
        for done in range(0, epochs, stretch):
            order = np.tile(self.slots, (min(stretch, epochs - done), 1))
            self.engine.run(self.rng.permuted(order, axis=1, out=order).ravel(), *self.settings)

    def weights(self) -> np.ndarray:
        return self.engine.weights()

    def validation_errors(self) -> np.ndarray:
        errors = np.empty(len(self.requests))
        for n, (request, weights) in enumerate(zip(self.requests, self.weights(), strict=True)):
            rows, held_out = request.spec.rows, request.held_out
            with np.errstate(all="ignore"):
                outputs = request.spec.network(weights).predict(rows.inputs[held_out])
                residuals = rows.likelihood.residuals(outputs, rows.target[held_out])
                errors[n] = np.sum(rows.weighted(residuals**2, held_out))
        return errors
