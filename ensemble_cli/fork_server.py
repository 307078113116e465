"""A process that loads the workers' code once, while the command loads its own and the data.

Only the command line starts it, since the workers that it forks import the main module again.
"""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ensemble_cli.process import interrupts_held


class ForkServer:
    context: Any = None  # of multiprocessing, once it runs

    @classmethod
    def start(cls, jobs: int | None, scheduler: str | None) -> None:
        alone = sys.platform != "linux" or jobs == 1 or len(os.sched_getaffinity(0)) < 2
        if cls.context or scheduler or alone:
            return
        from multiprocessing import forkserver, get_context

        forkserver.set_forkserver_preload(["ensemble_cli.running.preload"])
        # So that it finds the modules that this process does, and none in the working folder.
        paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
        with suppress(OSError), interrupts_held(), _environment(paths):  # it needs a socket
            forkserver.ensure_running()
            cls.context = get_context("forkserver")
            atexit.register(cls._kill)

    @staticmethod
    def _kill() -> None:
        """If it was not needed, it may still be loading, and would hold the output open."""
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process().children():
                if "multiprocessing.forkserver" in " ".join(child.cmdline()):
                    child.kill()


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
