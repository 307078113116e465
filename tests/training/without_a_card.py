"""Checks of the CUDA kernels that need a process of their own. `test_cuda` starts them."""

import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from numba import cuda, typeof

from ensemble_cli.seeds import Seed
from ensemble_cli.training import adam, adam_cuda, boosted_trees, launching, tree_cuda
from ensemble_cli.training.adam_tensors import TensorStepper
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.settings import Adam, Architecture
from tests.making import make_classes, make_rows


def on_arrays(arguments):
    return [each.numpy() if torch.is_tensor(each) else each for each in arguments]


def simulate():
    """In small blocks, since each of their threads is one of Python's."""
    from numba.cuda.simulator import kernelapi

    sys.setswitchinterval(1e-5)  # the simulator waits for its threads in a busy loop
    # Its own allocator gives two arrays to threads that ask for one at the same moment.
    kernelapi.FakeCUDAShared.array = lambda self, shape, dtype: self._allocations.setdefault(
        sys._getframe(1).f_lineno, np.full(shape, np.nan, str(dtype))
    )
    launching.bound = lambda kernel, blocks, threads, *arguments: partial(
        kernel[blocks, threads], *on_arrays(arguments)
    )
    adam_cuda.SUMS, adam_cuda.PARTS, adam_cuda.THREADS = 4, 2, 8
    tree_cuda.LEAVES, tree_cuda.THREADS, tree_cuda.COPIES = 2, 16, 2


def rows_of(count, classes):
    return make_classes(count, classes, weighted=True) if classes else make_rows(count)


def trained(stepper, classes, hidden, activation, dropout=0.0):
    """The weights before and after four steps, and so all that Adam's moments do."""
    adam._stepper, seen = stepper, np.arange(30) < 5
    network = Architecture(hidden=hidden, activation=activation)
    spec = NetworkSpec.of(rows_of(30, classes), network, Adam(batch=3, epochs=2, dropout=dropout))
    requests = [Request(spec, seen.astype(np.int32), ~seen, Seed((n,))) for n in range(2)]
    trainer = adam.AdamTrainer(requests, "cpu")
    start = trainer.weights().copy()
    trainer.advance(2, np.ones(2, bool))
    return start, trainer.weights()


def grown(classes, device):
    """To `grow`, any device but "cpu" is a GPU, and to torch "cpu:0" is the CPU."""
    boosted_trees.GPU_ROWS, rows = 0, rows_of(60, classes)
    boosted_trees.find_spec = lambda name: True
    odd = np.c_[rows.inputs[:, 0] > 0, np.zeros(60)].astype(np.float32)  # two values, and one
    rows = replace(rows, inputs=np.c_[rows.inputs[:, 1:], odd])
    seen = np.arange(60) % 5 != np.arange(2)[:, None]
    boosted_trees.ROW_SHARE = 1  # or two questions could tie, and differ on the rows not drawn
    models, gains = boosted_trees.Boosted(3, 0.5, 2, 3).grow(rows, seen, Seed((0,)), device)
    each = zip(models, seen, strict=True)
    return np.array([model.predict(rows.inputs[own]) for model, own in each]), gains.sum(axis=1)


def adam_takes_torchs_steps():
    simulate()
    for case in (0, (6, 5), "silu", 0.2), (3, (5,), "relu"), (2, (), "tanh"):
        (start, plain), (_, own) = (
            trained(stepper, *case) for stepper in (TensorStepper, adam_cuda.CudaStepper)
        )
        assert np.abs(plain - start).max() > 0.01
        np.testing.assert_allclose(own, plain, atol=1e-6)


def trees_are_the_cpus():
    simulate()
    for classes in (0, 2, 4):
        (plain, gains), (own, own_gains) = (grown(classes, device) for device in ("cpu", "cpu:0"))
        assert gains.min() > 1
        np.testing.assert_allclose(own_gains, gains, rtol=1e-4)
        np.testing.assert_allclose(own, plain, atol=1e-4)


def kernels_compile():
    """For the arguments that training really gives them."""
    card, ptx = SimpleNamespace(compute_capability=(9, 0)), {}
    cuda.dispatcher.get_current_device = lambda: card

    def bound(kernel, blocks, threads, *arguments):
        if kernel.__name__ not in ptx:
            types = tuple(map(typeof, [*on_arrays(arguments), 0]))
            ptx[kernel.__name__] = cuda.compile_ptx(kernel.py_func, types, cc=(9, 0))[0]
        return lambda number: None

    launching.bound = bound
    trained(adam_cuda.CudaStepper, 3, (5,), "relu")
    grown(0, "cpu:0")
    assert len(ptx) == 5
    assert ".f64" not in ptx["passes"] + ptx["learn"]
