"""Settings for the processes that this program owns. Importing the library changes none."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""Work runs on one thread in each process, so the libraries need not start any more."""


class SharedLimit:
    """A limit on the whole process that several threads may hold at once. The last lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, impose: Callable[[], Callable[[], object]]) -> Iterator[None]:
        """`impose` sets the limit, and returns what lifts it."""
        with self._lock:
            self._undo.callback(impose())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


THREAD_LIMIT = SharedLimit()


def collect_rarely() -> None:
    """Looking for garbage among the objects of torch and pandas slows their import by a fifth."""
    gc.set_threshold(200_000)


@cache
def freeze_once() -> None:
    """Spare what is loaded by now from later collections, which loky starts every second."""
    gc.freeze()


def serve(parent: int) -> None:
    """Start a worker: it leaves Ctrl-C to its parent, and never outlives it."""
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            owner = psutil.Process(parent)
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def interrupts_delayed() -> Iterator[None]:
    """Ctrl-C takes effect afterwards."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Delay Ctrl-C. A process that starts meanwhile does not see it while it loads."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    from multiprocessing import resource_tracker

    with interrupts_delayed():
        resource_tracker.ensure_running()  # if it started later, it would lift the mask
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # children inherit this
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
