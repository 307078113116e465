"""Keeping a GPU busy with small steps: several jobs at once, each replaying its kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from queue import SimpleQueue
from threading import RLock
from typing import Any

import torch
from torch import Tensor

STREAMS = 8
"""The most jobs that use the card at once."""
RECORDED_STEPS = 32
ALONE = RLock()
"""For what two threads may not do at once: record or free a graph, or load a kernel."""


@cache
def _streams() -> SimpleQueue[Any]:
    # torch loads its linear algebra at first use, and fails if two threads ask for it at once.
    torch.linalg.cholesky_ex(torch.ones(1, 1, device="cuda"))
    free = SimpleQueue[Any]()
    for _ in range(STREAMS):
        free.put(torch.cuda.Stream())
    return free


@contextmanager
def own_stream() -> Iterator[None]:
    with ALONE:
        free = _streams()
    stream = free.get()
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        free.put(stream)


def release_memory() -> None:
    """torch keeps the memory of graphs that are gone, and gives it to nothing else."""
    with ALONE:
        torch.cuda.empty_cache()


class Replay:
    """Calls one function again and again, at the cost of one launch for all its kernels.

    The function must change nothing but tensors, in place, and never read their values in Python.
    For each shape of arguments, the first call is a plain one and the second is recorded.
    """

    def __init__(self, device: str) -> None:
        self._device, self._places, self._graphs = device, dict[Any, Any](), dict[Any, Any]()

    def __call__(self, function: Callable[..., None], *arguments: Tensor) -> None:
        key = tuple(each.shape for each in arguments)
        if self._device != "cuda" or key not in self._places:
            self._places[key] = [
                each.to(self._device, copy=True).contiguous() for each in arguments
            ]
            return function(*self._places[key])
        for place, argument in zip(self._places[key], arguments, strict=True):
            place.copy_(argument, non_blocking=True)
        if key not in self._graphs:
            with ALONE:
                graph = self._graphs[key] = torch.cuda.CUDAGraph()
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    function(*self._places[key])
                finally:
                    graph.capture_end()
        return self._graphs[key].replay()

    def in_pieces(self, function: Callable[..., None], *steps: Tensor) -> None:
        """For arguments (step, ...). A lone step is not recorded: it may bring its own table."""
        if len(steps[0]) == 1:
            return function(*(each.contiguous() for each in steps))
        for piece in zip(*(each.split(RECORDED_STEPS) for each in steps), strict=True):
            self(function, *piece)
        return None

    def __del__(self) -> None:
        with ALONE:
            self._graphs.clear()
