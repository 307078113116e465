"""Compiling a kernel with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached(jit: Any, **options: Any) -> Callable[[Any], Any]:
    """`jit`, cached on disk wherever there is a folder to write in."""

    def compile_(function: Any) -> Any:
        try:
            return jit(cache=True, **options)(function)
        except RuntimeError:  # a read-only container
            return jit(**options)(function)

    return compile_


def compiled(**options: Any) -> Callable[[Any], Any]:
    return cached(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)


def inner(**options: Any) -> Callable[[Any], Any]:
    """For a function that only kernels call. It is cached with them, and compiles faster."""
    return njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


@compiled()
def load_numba() -> None:
    """The first call to any kernel loads the rest of Numba, which takes a third of a second."""
