"""Turn requests into trained networks: batching, checkpoints, early stopping, divergence."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_cli.errors import InputError
from ensemble_cli.model.members.network import Network
from ensemble_cli.training.crew import in_threads
from ensemble_cli.training.request import Request, Trainer
from ensemble_cli.training.settings import Training


@dataclass(frozen=True, eq=False)
class OnDevice:
    """Work that is called with the name of the device."""

    work: Callable[[str], Any]


Order = Request | OnDevice | Callable[[], Any]
"""A network to train, or other work to do meanwhile. A plain function stays on the CPU."""
Advance = Callable[[float], None]
"""Hears of work that is done, in the unit of `seconds_of`."""
OTHER_SECONDS, REPORTS = 1.0, 20
CPU_BATCH_BYTES = 256 << 20
DIVERGED = 1000
"""A network has diverged when its error is this many times that of predicting zero."""


def _unheard(seconds: float) -> None:
    pass


def seconds_of(orders: Sequence[Order]) -> float:
    """Roughly what they cost on one core."""
    return sum(
        order.spec.training.core_seconds(order.spec.shape, len(order.counts))
        if isinstance(order, Request)
        else OTHER_SECONDS
        for order in orders
    )


def trainer_class(training: Training) -> type[Trainer]:
    module, name = training.code.split(":")
    return getattr(import_module(f"ensemble_cli.training.{module}"), name)


def train(
    orders: Sequence[Order], device: str = "cpu", threads: int = 1, advance: Advance = _unheard
) -> list[Any]:
    """What each order gives, whatever the number of threads.

    For a request that is its network with the weights at every checkpoint, or None if it diverged.
    """
    # glibc hands freed memory back to the system, to fault it in again at the next step, until it
    # has seen a block as large as this freed.
    np.empty(30 << 20, np.uint8)
    requests = [order for order in orders if isinstance(order, Request)]
    others = [order for order in orders if not isinstance(order, Request)]
    together = batches(requests, device, threads)
    jobs = [partial(_train_batch, batch, device, advance) for batch in together]
    jobs += [partial(_call, order, device, advance) for order in others]
    done = in_threads(jobs, threads)
    if device == "cuda":
        _gpu().release_memory()
    results = {order: result for each in done for order, result in each.items()}
    return [results[order] for order in orders]


def _gpu() -> Any:
    return import_module("ensemble_cli.training.gpu")


def _turn(device: str) -> AbstractContextManager[None]:
    return _gpu().own_stream() if device == "cuda" else nullcontext()


def _train_batch(batch: list[Request], device: str, advance: Advance) -> dict[Order, Any]:
    with _turn(device), trainer_class(batch[0].spec.training).environment(batch[0], device):
        paths = _paths(batch, device, advance)
    networks = (
        (request, request.spec.network(path)) for request, path in zip(batch, paths, strict=True)
    )
    return {request: None if _diverged(own, request) else own for request, own in networks}


def _call(order: OnDevice | Callable[[], Any], device: str, advance: Advance) -> dict[Order, Any]:
    with np.errstate(all="ignore"):
        if isinstance(order, OnDevice):
            with _turn(device):
                result = order.work(device)
        else:
            result = order()
    advance(OTHER_SECONDS)
    return {order: result}


def batches(requests: Sequence[Request], device: str, threads: int = 1) -> Iterator[list[Request]]:
    """Group the requests that can train together, and split the groups that outgrow memory."""
    alike = defaultdict(list)
    for request in requests:
        training, shape = request.spec.training, request.spec.shape
        schedule = trainer_class(training).schedule(request)
        alike[training, shape, request.team, schedule].append(request)
    for (training, shape, team, _), group in alike.items():
        try:
            training.check(shape)
        except ValueError as error:
            raise InputError(f"network: {error}") from None
        trainer = trainer_class(training)
        budget = CPU_BATCH_BYTES
        if device != "cpu":
            budget = trainer.free_bytes() // (2 * min(threads, _gpu().STREAMS))
        whole = team.size if team else training.lanes
        size = max(1, budget // max(map(trainer.footprint, group)) // whole) * whole
        for start in range(0, len(group), size):
            yield group[start : start + size]


def checkpoint_epochs(training: Training) -> np.ndarray:
    """Evenly spaced epochs, the last among them."""
    count = min(training.checkpoints, training.epochs)
    return np.arange(1, count + 1) * training.epochs // count


def _paths(batch: list[Request], device: str, advance: Advance) -> np.ndarray:
    """Train one batch, and return weights (network, checkpoint, weight)."""
    training, shape = batch[0].spec.training, batch[0].spec.shape
    trainer = trainer_class(training)(batch, device)
    epochs = checkpoint_epochs(training)
    paths = np.empty((len(batch), len(epochs), shape.size), np.float32)
    running = np.ones(len(batch), bool)
    watched = np.array([request.may_stop and request.held_out.any() for request in batch])
    best, best_epoch = np.full(len(batch), np.inf), np.zeros(len(batch))
    per_epoch, at_once = seconds_of(batch) / training.epochs, -(-training.epochs // REPORTS)
    for checkpoint, (first, last) in enumerate(pairwise([0, *epochs.tolist()])):
        for epoch in range(first, last, at_once):
            count = min(at_once, last - epoch)
            if running.any():
                trainer.advance(count, running)
            advance(count * per_epoch)
        paths[:, checkpoint] = trainer.weights()
        paths[~running, checkpoint] = paths[~running, checkpoint - 1]
        if training.patience and (running & watched).any():
            errors = trainer.validation_errors()
            best_epoch[errors < best] = epochs[checkpoint]
            best = np.fmin(best, errors)
            running &= ~watched | (epochs[checkpoint] - best_epoch < training.patience)
    return paths


def _diverged(network: Network, request: Request) -> bool:
    if not np.isfinite(network.weights).all():
        return True
    rows, sample = request.spec.rows, np.flatnonzero(request.counts)[:64]
    with np.errstate(all="ignore"):
        outputs = network.at(-1).predict(rows.inputs[sample])
        residuals = rows.likelihood.residuals(np.stack([outputs, 0 * outputs]), rows.target[sample])
        loss, of_zero = rows.likelihood.mean_loss(residuals.astype(float), None)
    return not loss <= DIVERGED * (1 + of_zero)


def all_diverged(training: Training) -> InputError:
    """The error for a pool or a builder that is left with no network."""
    rate = getattr(training, "rate", None)
    mend = f"Lower training.rate (now {rate:g}), or scale" if rate else "Scale"
    return InputError(f"Every network diverged. {mend} the data (scaling: {training.scaling}).")
