"""Kernels that Numba compiles for a GPU, run on torch's tensors and in its streams."""

from collections.abc import Callable
from typing import Any

import torch
from numba import config, cuda

from ensemble_cli.training.compiling import cached
from ensemble_cli.training.gpu import ALONE

kernel = cached(cuda.jit, fastmath=True)
config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # small kernels run beside other jobs' on purpose


def bound(compiled: Any, blocks: Any, threads: Any, *arguments: Any) -> Callable[[int], None]:
    """The kernel with all its arguments but the last, to be launched in the present stream."""
    stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
    views = [cuda.as_cuda_array(a, sync=False) if torch.is_tensor(a) else a for a in arguments]

    def launch(last: int) -> None:
        with ALONE:
            compiled[blocks, threads, stream](*views, last)

    return launch
