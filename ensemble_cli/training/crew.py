"""Threads that take jobs, and help with the long ones when the short ones are done."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing.pool import ThreadPool
from typing import Any

Job = Callable[[], Any]
LEAST_SECONDS = 1e-3
"""A shorter piece of work is not worth handing over."""


@dataclass(frozen=True)
class _Crew:
    pool: ThreadPool  # unlike an executor's threads, these do not delay Ctrl-C
    size: int
    unfinished: set[Job]

    def do(self, job: Job) -> Any:
        _CREW.set(self)
        try:
            return job()
        finally:
            self.unfinished.remove(job)


_CREW = ContextVar[_Crew | None]("crew", default=None)


def in_threads(jobs: Sequence[Job], threads: int) -> list[Any]:
    if threads == 1:
        return [job() for job in jobs]
    with ThreadPool(threads) as pool:
        return pool.map(_Crew(pool, threads, set(jobs)).do, jobs, chunksize=1)


def shared(work: Callable[[int, slice], Any], count: int, seconds: float) -> None:
    """Cover `count` items, of about so many `seconds` in all, with this job's share of the threads.

    `work` gets the number of a piece and its items. No result may depend on the cut.
    """
    crew = _CREW.get()
    threads = crew.size // len(crew.unfinished) if crew else 1
    pieces = int(min(count, threads, seconds / LEAST_SECONDS))
    if not crew or pieces < 2:
        work(0, slice(count))
        return
    bounds = [count * piece // pieces for piece in range(pieces + 1)]
    first, *others = enumerate(slice(*ends) for ends in pairwise(bounds))
    helped = crew.pool.starmap_async(work, others, chunksize=1)
    work(*first)
    helped.get()
