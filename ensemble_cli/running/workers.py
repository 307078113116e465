"""Running units: in this process, in worker processes, or on a Dask cluster."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ensemble_cli import memory
from ensemble_cli.errors import InputError, require
from ensemble_cli.fork_server import ForkServer
from ensemble_cli.process import ONE_THREAD, freeze_once, interrupts_held, serve
from ensemble_cli.running.devices import check_cuda
from ensemble_cli.running.final_fit import FinalFit, FoldFits
from ensemble_cli.running.provenance import ALL_CODE, code_version
from ensemble_cli.running.source import Source
from ensemble_cli.running.unit import Unit

CONNECT_SECONDS, WORKER_BYTES = 10, 400_000_000
Work = Unit | FinalFit | FoldFits


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    unit: Callable[[], Work]  # called as late as possible, since it may load a stored pool
    deliver: Callable[[Any], None]  # called in this process
    folds: int = 1
    least_bytes: int = 0


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # processes; None or -1 means one for each core, and -2 one fewer
    device: str = "auto"
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device: '{self.device}' is not auto, cpu or cuda.")
        if self.scheduler:
            require("distributed", "--scheduler", "dask[distributed]")

    def run(self, jobs: Sequence[Job], gpu: bool, advance: Callable[[float], None]) -> None:
        """Deliver each job's result as it ends. On any error, all work in hand is dropped."""

        def deliver(job: Job, done: Any) -> None:
            job.deliver(done)
            advance(job.folds)

        if jobs and self.scheduler:
            _on_dask(jobs, self.scheduler, deliver)
        elif len(jobs) > 1 and not gpu and (processes := self._processes(jobs)) > 1:
            _in_processes(jobs, min(processes, len(jobs)), deliver)
        else:  # a GPU is fed by the threads of one process
            for job in jobs:
                unit = replace(job.unit(), threads=self.cores() if gpu else 1)
                deliver(job, unit.execute(job.source))

    def _processes(self, jobs: Sequence[Job]) -> int:
        """Unless the user says how many, no more than the memory surely holds."""
        each = WORKER_BYTES + 3 * max(job.least_bytes for job in jobs)
        room = int(memory.machine_bytes() // each)
        return self.cores() if self.jobs else min(room, self.cores())

    def cores(self) -> int:
        from joblib import cpu_count

        jobs = int(self.jobs or -1)
        return jobs if jobs > 0 else max(1, cpu_count() + 1 + jobs)


def _completed(
    jobs: Sequence[Job], submit: Callable[[Job], Future[Any]], in_hand: int
) -> Iterator[tuple[Job, Any]]:
    """Keep `in_hand` jobs submitted, and no more, so that their inputs need little memory."""
    waiting, running = iter(jobs), dict[Future[Any], Job]()
    while True:
        running |= {submit(job): job for job in islice(waiting, in_hand - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def _in_processes(jobs: Sequence[Job], count: int, deliver: Callable[[Job, Any], None]) -> None:
    from joblib.externals.loky import ProcessPoolExecutor

    start = {"initializer": serve, "initargs": (os.getpid(),), "env": ONE_THREAD}
    pool = ProcessPoolExecutor(count, context=ForkServer.context, **start)
    latest: Future[Any] | None = None

    def submit(job: Job) -> Future[Any]:
        nonlocal latest
        unit = job.unit()
        with interrupts_held():  # the first call starts the workers, which inherit this
            latest = future = pool.submit(_execute_in_worker, job.source, unit)
        return future

    try:
        with warnings.catch_warnings():
            # loky replaces a worker whose memory has grown, as it does on a large table.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for result in _completed(jobs, submit, 2 * count):
                deliver(*result)
    finally:
        # loky's thread crashes if it is stopped before it has queued every job for the workers.
        while latest and not (latest.running() or latest.done()):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)


def _execute_in_worker(source: Source, unit: Work) -> Any:
    done = unit.execute(source)
    freeze_once()
    return done


def _on_dask(jobs: Sequence[Job], address: str, deliver: Callable[[Job, Any], None]) -> None:
    from distributed import CancelledError, Client, KilledWorker
    from distributed.comm import CommClosedError

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what it raises
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            _share_out(client, jobs, deliver)
        except KilledWorker:
            raise ChildProcessError("Dask workers keep dying; do they lack memory?") from None
        except (CancelledError, CommClosedError, ImportError, RuntimeError) as error:
            absent = isinstance(error, ImportError) or "deserialization" in str(error)
            if not absent and client.status == "running" and isinstance(error, RuntimeError):
                raise
            fault = (
                "cannot load the work. Install this version of ensemble for it and its workers"
                if absent
                else "was lost. Start it again"
            )
            raise InputError(
                f"The Dask scheduler at {address} {fault}, and repeat the command. Finished work "
                "is kept."
            ) from None


def _share_out(client: Any, jobs: Sequence[Job], deliver: Callable[[Job, Any], None]) -> None:
    from distributed import as_completed

    # Data goes as a task's result, which Dask makes again if the worker that held it dies.
    sources: dict[Source, Any] = {job.source: None for job in jobs}
    sources = {source: client.submit(_same, source, pure=False) for source in sources}
    code = code_version(ALL_CODE)
    running = {
        client.submit(_execute_remotely, sources[job.source], job.unit(), code, pure=False): job
        for job in jobs
    }
    for future in as_completed(running, loop=client.loop):
        deliver(running.pop(future), future.result())
        future.release()


def _same(source: Source) -> Source:
    return source


def _execute_remotely(source: Source, unit: Work, code: str) -> Any:
    if code != code_version(ALL_CODE):
        raise InputError("A Dask worker has another version of ensemble. Install the same one.")
    if unit.device == "cuda":
        check_cuda(unit.config)
    return unit.execute(source)
