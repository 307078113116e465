"""Compiling a kernel for the CPU with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Any], Any]:
    """`njit`, cached on disk wherever there is a folder to write in."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only container
            return njit(**options)(function)

    return compile_


def inner(**options: Any) -> Callable[[Any], Any]:
    """For a function that only kernels call. It is cached with them, and compiles faster."""
    return njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


@compiled()
def load_numba() -> None:
    """The first call to any kernel loads the rest of Numba, which takes a third of a second."""
