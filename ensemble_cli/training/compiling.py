"""Compiling a kernel for the CPU with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Any], Any]:
    """`njit`, cached on disk wherever there is a folder to write in."""
    options |= {"nogil": True, "error_model": "numpy"}

    def compile_(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only container
            return njit(**options)(function)

    return compile_


@compiled()
def load_numba() -> None:
    """The first call to any kernel loads the rest of Numba, which takes a third of a second."""
