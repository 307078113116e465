"""Choosing between the CPU and a GPU."""

import os
from importlib.util import find_spec
from shutil import which

from ensemble_cli.config.schema import Config
from ensemble_cli.errors import InputError, require
from ensemble_cli.running.source import Source
from ensemble_cli.training.settings import Backprop

GPU_START_SECONDS = 10
"""Loading CUDA and compiling for it, with a margin, since a modest card gains less."""
GPU_FIT_SECONDS, GPU_FIT_SHARE = 1.5, 0.07
"""A fit of `auto` on a GPU takes so long, and this share of what it takes on one core."""
CORES_OF_A_FIT = 4
"""More cores than this shorten such a fit little."""


def check_cuda(config: Config) -> None:
    """Refuse `--device cuda` where it cannot work."""
    if not _has_gpu():
        raise InputError(
            "--device cuda: torch finds no CUDA GPU that it can use. Use --device cpu, or install "
            "the NVIDIA driver and a CUDA build of torch."
        )
    if _uses_backprop(config):
        require("numba_cuda", "backprop on a GPU", "numba-cuda[cu13]", "numpy<2.5")


def faster_device(config: Config, source: Source, fits: int) -> str:
    """The GPU if there is one and the run, with so many `fits` of each method, would gain."""
    if not which("nvidia-smi") or not gpu_would_gain(config, source, fits, os.cpu_count() or 1):
        return "cpu"
    needs_kernels = _uses_backprop(config) or any(m.core_seconds(1) for m in config.methods)
    return "cuda" if (not needs_kernels or find_spec("numba_cuda")) and _has_gpu() else "cpu"


def gpu_would_gain(config: Config, source: Source, fits: int, cores: int) -> bool:
    """A GPU takes about as long for thousands of networks as for one, but each step is slow."""
    pool_spec, protocol = config.pool_spec, config.protocol
    rows, inputs = source.dataset.inputs.shape
    train = getattr(protocol, "train", None)
    rows = train if isinstance(train, int) else rows
    followers = [method for method in config.methods if method.follows_pool_spec]
    pools = any(method.shares_pool for method in followers)
    at_once = [m.networks_at_once(pool_spec) for m in followers if not m.shares_pool]
    networks = pool_spec.members * (pools * (1 + pool_spec.stand_ins) + len(at_once))
    turns = pools + sum(pool_spec.members // count for count in at_once)
    cpu, gpu = 0.0, float(GPU_START_SECONDS)
    for network, training, members in pool_spec.specs:
        shape = network.shape(inputs)
        cpu += training.core_seconds(shape, rows) * networks * members / pool_spec.members
        gpu += training.gpu_seconds(shape, rows) * turns
    cpu *= fits / cores
    for seconds in filter(None, (method.core_seconds(rows) for method in config.methods)):
        cpu += seconds * fits / min(cores, CORES_OF_A_FIT * fits)
        gpu += fits * (GPU_FIT_SECONDS + GPU_FIT_SHARE * seconds)
    return cpu > gpu


def _uses_backprop(config: Config) -> bool:
    return any(isinstance(training, Backprop) for _, training, _ in config.pool_spec.specs)


def _has_gpu() -> bool:
    import torch

    try:  # a card may be too old for this build of torch
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").add_(1).item())
    except RuntimeError, AssertionError:
        return False
