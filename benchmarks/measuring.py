"""Timing functions and whole processes."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter, sleep
from typing import Any

import psutil

ENSEMBLE = Path(sys.executable).with_name("ensemble")


@dataclass(frozen=True)
class Line:
    """One result: `ratio` should be at least `goal` or, if `at_most`, no more than it."""

    what: str
    measured: str
    ratio: float
    goal: float | None = None
    at_most: bool = False

    def cells(self) -> list[str]:
        goal = ""
        if self.goal is not None:
            met = self.ratio <= self.goal if self.at_most else self.ratio >= self.goal
            goal = f"{'≤' if self.at_most else '≥'} {self.goal:g}{'' if met else ' MISSED'}"
        ratio = f"{self.ratio:.3g}" if self.ratio == self.ratio else "error not reached"
        return [self.what, self.measured, ratio, goal]


def fastest(work: Callable[[], Any], times: int = 3) -> tuple[float, Any]:
    """The least seconds of several calls, so that warming up is left out, and the last result."""
    seconds = []
    for _ in range(times):
        start = perf_counter()
        result = work()
        seconds.append(perf_counter() - start)
    return min(seconds), result


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float  # the peak of the largest process or, if asked, of the whole tree
    output: str


# A small launcher, because a child's peak memory starts from that of the process that forked it.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}", end="")
sys.exit(status != 0)
"""


def _tree_megabytes(launcher: subprocess.Popen) -> float:
    peak = 0
    while launcher.poll() is None:
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(launcher.pid).children(recursive=True)
            peak = max(peak, sum(child.memory_info().rss for child in children))
        sleep(0.2)
    return peak / 2**20


def process(*command: Any, times: int = 1, tree: bool = False) -> Process:
    runs = []
    for _ in range(times):
        with TemporaryFile("w+") as errors:
            arguments = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
            launcher = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors, text=True)
            together = _tree_megabytes(launcher) if tree else 0
            printed = launcher.communicate()[0]
            if launcher.returncode:
                errors.seek(0)
                raise RuntimeError(errors.read())
        output, _, figures = printed.rpartition("\n")
        seconds, megabytes = map(float, figures.split())
        runs.append(Process(seconds, max(megabytes, together), output))
    return min(runs, key=lambda run: run.seconds)


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Hold this process, and the threads and processes that it starts, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
