"""Other programs doing the same work. Each raises ImportError or FileNotFoundError if missing."""

import ctypes
import ctypes.util
import io
import logging
import subprocess
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from workloads import Problem

Work = Callable[[], Any]


def fann_backprop(problem: Problem, hidden: int, epochs: int) -> Work:
    """FANN's incremental training of one network (Debian: libfann-dev)."""
    if not (library := ctypes.util.find_library("floatfann")):
        raise FileNotFoundError("libfann")
    fann, pointer, real = ctypes.CDLL(library), ctypes.c_void_p, ctypes.c_float
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = pointer
    inputs, target = problem.rows.inputs, problem.rows.target
    network = pointer(
        fann.fann_create_standard_array(3, (ctypes.c_uint * 3)(inputs.shape[1], hidden, 1))
    )
    with TemporaryDirectory() as folder:
        path, header = Path(folder, "train"), f"{len(target)} {inputs.shape[1]} 1"
        np.savetxt(path, np.c_[inputs, target], "%.8f", header=header, comments="")
        data = pointer(fann.fann_read_train_from_file(bytes(path)))
    incremental, linear, sigmoid = 0, 0, 3
    fann.fann_set_training_algorithm(network, incremental)
    fann.fann_set_train_error_function(network, linear)
    fann.fann_set_activation_function_hidden(network, sigmoid)
    fann.fann_set_activation_function_output(network, linear)
    fann.fann_set_activation_steepness_output(network, real(1))
    fann.fann_set_learning_rate(network, real(0.1))
    fann.fann_set_learning_momentum(network, real(0.2))

    def work() -> None:
        fann.fann_randomize_weights(network, real(-0.5), real(0.5))
        fann.fann_train_on_data(network, data, epochs, 0, real(0))

    return work


def jax_backprop(problem: Problem, hidden: int, epochs: int, networks: int) -> Work:
    """A jitted scan over patterns, with the networks on the last axis, which beats `vmap`."""
    import jax
    import jax.numpy as jnp

    rng, (rows, width) = np.random.default_rng(0), problem.rows.inputs.shape
    drawn = rng.integers(rows, size=(networks, rows))
    shapes = (hidden, width), (hidden,), (hidden,), ()
    arrays = [problem.rows.inputs[drawn], problem.rows.target[drawn]]
    arrays += [rng.uniform(-0.5, 0.5, (networks, *shape)) for shape in shapes]
    x, y, *start = (jnp.array(np.moveaxis(each, 0, -1), jnp.float32) for each in arrays)
    order = jnp.array(np.concatenate([rng.permutation(rows) for _ in range(epochs)]))

    def update(state: Any, x: Any, y: Any, slot: Any) -> Any:
        (first, bias, second, offset), velocity = state
        values = jax.nn.sigmoid((first * x[slot]).sum(1) + bias)
        push = 0.1 * (y[slot] - (second * values).sum(0) - offset)
        delta = push * second * values * (1 - values)
        steps = delta[:, None] * x[slot], delta, push * values, push
        velocity = [0.2 * v + step for v, step in zip(velocity, steps, strict=True)]
        return [w + v for w, v in zip(state[0], velocity, strict=True)], velocity

    @jax.jit
    def scan(weights: Any, order: Any) -> Any:
        state = weights, [0 * w for w in weights]
        return jax.lax.scan(lambda state, slot: (update(state, x, y, slot), None), state, order)[0]

    return lambda: jax.block_until_ready(scan(start, order))


def sklearn_bag(
    x: np.ndarray, y: np.ndarray, new: np.ndarray, length: float
) -> tuple[float, np.ndarray]:
    """In its fastest form: L-BFGS, in single precision."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.ensemble import BaggingRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(
        hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", max_iter=round(200 * length)
    )
    bag = make_pipeline(StandardScaler(), BaggingRegressor(network, 20, random_state=0))
    model = TransformedTargetRegressor(bag, transformer=StandardScaler())
    x, y, start = x.astype(np.float32), y.astype(np.float32), perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model.fit(x, y)
    return perf_counter() - start, model.predict(new)


NNET = """
library(nnet); set.seed(1)
train <- as.matrix(read.table("train")); new <- as.matrix(read.table("new"))
seconds <- system.time(bag <- lapply(1:20, function(member) {
  drawn <- train[sample(nrow(train), replace = TRUE), ]
  nnet(drawn[, -1], drawn[, 1], size = 10, linout = TRUE, trace = FALSE, maxit = %d)
}))[["elapsed"]]
cat(format(c(seconds, rowMeans(sapply(bag, predict, new))), digits = 9))
"""


def nnet_bag(
    x: np.ndarray, y: np.ndarray, new: np.ndarray, length: float
) -> tuple[float, np.ndarray]:
    """The seconds are those inside R (Debian: r-cran-nnet)."""
    with TemporaryDirectory() as folder:
        scaled, unseen = ((each - x.mean(axis=0)) / x.std(axis=0) for each in (x, new))
        np.savetxt(Path(folder, "train"), np.c_[(y - y.mean()) / y.std(), scaled])
        np.savetxt(Path(folder, "new"), unseen)
        Path(folder, "bag.R").write_text(NNET % round(100 * length))
        printed = subprocess.check_output(["Rscript", "bag.R"], cwd=folder, text=True)
    seconds, *outputs = map(float, printed.split())
    return seconds, np.array(outputs) * y.std() + y.mean()


def torchensemble_voting(
    problem: Problem, hidden: int, members: int, batch: int, epochs: int
) -> Work:
    """Two ReLU layers and AdamW; returns the test MSE. Its batches come ready-made."""
    import torch
    from torch.utils.data import DataLoader
    from torchensemble import VotingRegressor

    logging.disable()
    x, y = torch.from_numpy(problem.rows.inputs), torch.from_numpy(problem.rows.target)[:, None]
    batches = list(zip(x.split(batch), y.split(batch), strict=True))

    class Network(torch.nn.Sequential):
        def __init__(self) -> None:
            linear, relu = torch.nn.Linear, torch.nn.ReLU
            layers = linear(x.shape[1], hidden), relu(), linear(hidden, hidden), relu()
            super().__init__(*layers, linear(hidden, 1))

    def work() -> float:
        model = VotingRegressor(Network, members, cuda=False, n_jobs=1)
        model.set_optimizer("AdamW", lr=0.01, weight_decay=0.01)
        model.set_scheduler("CosineAnnealingLR", T_max=epochs)
        loader = DataLoader(batches, batch_size=None, shuffle=True)
        with redirect_stdout(io.StringIO()):
            model.fit(loader, epochs=epochs, log_interval=10**9, save_model=False)
        return problem.score(model.predict(torch.from_numpy(problem.test_inputs)).numpy()[:, 0])

    return work


def realmlp(problem: Problem) -> Work:
    """RealMLP-TD with its defaults, on one thread; returns the test MSE."""
    from pytabkit import RealMLP_TD_Regressor

    logging.disable()

    def work() -> float:
        with warnings.catch_warnings(action="ignore"):
            model = RealMLP_TD_Regressor(device="cpu", n_threads=1, random_state=0)
            model.fit(problem.rows.inputs, problem.rows.target)
            return problem.score(model.predict(problem.test_inputs))

    return work
