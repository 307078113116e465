"""What can be tested of the CUDA paths without a GPU. `make gpu-check` does the rest."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ensemble_cli.training import torch_engine
from ensemble_cli.training.batching import trainer_class
from ensemble_cli.training.request import Team
from ensemble_cli.training.settings import Adam, Bayesian, LevenbergMarquardt
from tests.making import ROOT, make_classes, make_fold, make_rows

SIMULATED = """
import numpy as np
from ensemble_cli.training.backprop import BackpropTrainer
from ensemble_cli.training.settings import Backprop
from tests.making import make_rows, make_fold

requests = [r for n in (12, 9) for r in make_fold(make_rows(n), Backprop(), 2).pool_requests]
cpu, gpu = (BackpropTrainer(requests, device) for device in ("cpu", "cuda"))
start = cpu.weights()
for trainer in (cpu, gpu, cpu, gpu):
    trainer.advance(2, np.ones(4, bool))
assert np.abs(cpu.weights() - start).max() > 0.05
np.testing.assert_allclose(gpu.weights(), cpu.weights(), atol=1e-5)
"""

PTX = """
from numba import cuda, float32, int64, uint32
from ensemble_cli.training.backprop_kernel import train_network

line = float32[::1]
signature = (line, line, line, float32[:, :], uint32[::1], int64, int64, float32, float32, float32)
ptx, _ = cuda.compile_ptx(train_network, signature, cc=(9, 0), device=True, fastmath=True)
assert "fma.rn.ftz.f32" in ptx
assert ".f64" not in ptx, "double precision is many times slower on most cards"
"""


def python(code, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_kernel_gives_the_same_weights_in_the_cuda_simulator():
    python(SIMULATED, NUMBA_ENABLE_CUDASIM="1")


def test_the_kernel_compiles_to_single_precision_ptx():
    pytest.importorskip("numba_cuda")
    python(PTX)


def check(name, **env):
    python(f"from tests.training.without_a_card import {name}; {name}()", **env)


def test_adams_kernels_take_torchs_steps_in_the_cuda_simulator():
    check("adam_takes_torchs_steps", NUMBA_ENABLE_CUDASIM="1", NUMBA_DISABLE_JIT="1")


def test_the_trees_kernels_grow_the_cpus_trees_in_the_cuda_simulator():
    check("trees_are_the_cpus", NUMBA_ENABLE_CUDASIM="1")


def test_the_kernels_of_auto_compile():
    pytest.importorskip("numba_cuda")
    check("kernels_compile")


class OneDevice(TorchDispatchMode):
    """Fails on any operation that mixes a CPU array into the device's work."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        assert len({each.device.type for each in tensors if each.dim()}) <= 1, operation
        if operation is torch.ops.aten._to_copy.default and str(kwargs.get("device")) == "cpu":
            # A fake tensor has no values. These make some steps succeed and others be tried again.
            return torch.arange(args[0].numel(), dtype=args[0].dtype).view(args[0].shape).cos()
        if operation.overloadpacket is torch.ops.aten._fused_adamw_:
            return None
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("stray", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        LevenbergMarquardt(curvature_rows=1),
        LevenbergMarquardt(precision="double"),
        Bayesian(),
        Adam(dropout=0.1),
    ],
    ids=lambda settings: settings.trainer,
)
def test_torch_trainers_keep_every_tensor_on_their_device(settings, classes, stray, monkeypatch):
    """On fake tensors, which have a device and a shape but no values."""
    monkeypatch.setitem(torch_engine.CHUNK_CELLS, "meta", 1 << 28)
    rows = make_classes(2500, classes, weighted=True) if classes else make_rows(2500)
    requests = make_fold(rows, settings, 4).pool_requests
    requests = [replace(request, team=Team(2, 0.5)) for request in requests]
    with OneDevice(), pytest.raises(AssertionError) if stray else nullcontext():
        trainer = trainer_class(settings)(requests, "meta")
        if stray:
            trainer.validation.wanted = torch.zeros(trainer.validation.wanted.shape)
        trainer.advance(7, np.ones(4, bool))
        assert trainer.validation_errors().shape == (4,)


def test_adams_replayed_steps_are_its_plain_steps():
    requests = make_fold(make_rows(600), Adam(dropout=0.2, batch=16, epochs=2), 3).pool_requests
    plain, replayed = (trainer_class(Adam())(requests, device) for device in ("cpu", "cpu:0"))
    start = plain.weights().copy()
    for trainer in (plain, replayed):
        trainer.advance(2, np.ones(3, bool))
    assert replayed.stepper.replay and not hasattr(plain.stepper, "replay")
    assert np.abs(plain.weights() - start).max() > 0.05
    np.testing.assert_allclose(replayed.weights(), plain.weights(), atol=1e-4)
