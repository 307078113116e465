"""Small inputs that many tests share, and the real command line."""

import os
import shutil
import subprocess
import sysconfig
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble_cli.config.loading import make_configs
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.tables import Spelling, frame_table, inputs_of, new_tables, read_datasets
from ensemble_cli.model.likelihoods import Categorical
from ensemble_cli.model.members.network import Shape
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import in_lockstep
from ensemble_cli.pool.pool import Pool
from ensemble_cli.seeds import Seed
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Architecture, LevenbergMarquardt

ROOT = Path(__file__).parent.parent
ENSEMBLE = shutil.which("ensemble", path=sysconfig.get_path("scripts"))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, devices or file modes")
SIX = ["single", "bagging", "boosting", "clustering", "sequential", "neuralbag"]
SMALL = {
    "name": "small",
    "data": {"source": "friedman1", "rows": 120},
    "protocol": {"folds": 3, "repeats": 2},
    "network": {"hidden": [4]},
    "training": {"epochs": 8},
    "members": 5,
}


def ensemble(*arguments, cwd=None, status=0, env=None):
    done = subprocess.run(
        [ENSEMBLE, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=170,
        env=os.environ | (env or {}),
    )  # fmt: skip
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def read_inputs(path, columns, spelling=None):
    """A file's rows, in chunks, coded as `columns` say."""
    return (
        inputs_of(table, columns) for table in new_tables(path, columns, spelling or Spelling())
    )


def read_dataset(path, target, **options):
    return read_datasets(path, [target], **options)[0]


def fitted_on(method, fold):
    return in_lockstep([method.fit(fold)])[0]


def frame_inputs(frame, columns):
    return inputs_of(frame_table(frame, Spelling()), columns)


def config_of(**changes):
    return make_configs(SMALL | changes, (), "test")[0]


def make_rows(count=60, inputs=3, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, inputs)).astype(np.float32)
    y = np.sin(x[:, 0]) + 0.5 * x[:, 0] * x[:, -1] + noise * rng.normal(size=count)
    return Rows(x, y.astype(np.float32), Groups(np.arange(count)))


def make_fold(
    rows=None, training=None, members=3, validation=0.2, seed=0, bootstrap=True, **network
):
    spec = (
        Architecture(**{"hidden": [4]} | network),
        training or LevenbergMarquardt(epochs=6),
        members,
    )
    return TrainingFold(
        rows or make_rows(), PoolSpec((spec,), validation, bootstrap), Seed((seed,))
    )


def pool_of(residuals, held_out, target=0.0):
    """A pool with exactly these residuals (member, checkpoint, row).

    The inputs are one-hot, so that a linear network's weights are its predictions.
    """
    residuals = np.array(residuals, np.float32)
    members, checkpoints, count = residuals.shape
    rows = Rows(
        np.eye(count, dtype=np.float32),
        np.full(count, target, np.float32),
        Groups(np.arange(count)),
    )
    spec = NetworkSpec(rows, Shape(count, (), "tanh"), LevenbergMarquardt())
    masks = np.broadcast_to(np.array(held_out, bool), (members, count))
    requests = [Request(spec, (~mask).astype(int), mask, Seed((0,))) for mask in masks]
    paths = [
        spec.network(np.c_[own, np.full(checkpoints, target, np.float32)]) for own in residuals
    ]
    return Pool(rows, Seed((0,)), requests, paths)


def residuals_of(choice):
    """The residuals (member, row) of the members chosen from a `pool_of`."""
    return np.array([member.weights[:-1] for member in choice.ensemble.members])


def houses(count=150, seed=0):
    """A table with every kind of column, and missing cells."""
    rng = np.random.default_rng(seed)
    area, town, days = (
        rng.uniform(40, 200, count).round(1),
        rng.integers(3, size=count),
        rng.integers(900, size=count),
    )
    garden = rng.random(count) < 0.4
    price = (
        2 * area
        + np.array([0, 60, 150])[town]
        + 30 * garden
        + 0.05 * days
        + rng.normal(0, 8, count)
    )
    area[rng.random(count) < 0.03] = np.nan
    hours = days * 24 + rng.integers(24, size=count)
    return pd.DataFrame({
        "area": area,
        "town": np.array(["Ely", "NA", "York"])[town],
        "garden": np.where(garden, "yes", "no"),
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h"),
        "price": price.round(2),
    })  # fmt: skip


def flats(count=60, seed=0, noise=1.0):
    """Inputs far from 0, so that a blank that is read as 0 shows. `y` is linear in them."""
    rng = np.random.default_rng(seed)
    year, area = rng.uniform(1950, 2020, count).round(1), rng.uniform(40, 160, count).round(1)
    y = 3 * (year - 1900) + 2 * area + noise * rng.normal(size=count)
    return pd.DataFrame({"year": year, "area": area, "y": y.round(3)})


def rmse(predicted, actual):
    return float(np.sqrt(np.mean((np.asarray(predicted) - np.asarray(actual)) ** 2)))


def make_classes(count=60, classes=3, seed=0, weighted=False):
    """`make_rows` with the target cut into classes of equal size."""
    rows = make_rows(count, seed=seed, noise=0.3)
    target = np.float32(rows.target.argsort().argsort() * classes // count)
    weights = np.random.default_rng(seed).uniform(0.2, 1.8, count) if weighted else None
    groups = replace(rows.groups, strata=target.astype(int))
    return Rows(rows.inputs, target, groups, Categorical(classes), weights)


def plants(count=200, seed=0, labels=("ash", "elm", "oak")):
    """A table whose class `y` is drawn from known probabilities, which come with it."""
    rng = np.random.default_rng(seed)
    height, wet = rng.normal(size=count), rng.random(count) < 0.5
    scores = np.exp(np.c_[2 * height, 2 * wet - 1, -2 * height][:, : len(labels)])
    truth = scores / scores.sum(axis=1, keepdims=True)
    drawn = (rng.random((count, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    frame = {"height": (300 + 40 * height).round(2), "soil": np.where(wet, "wet", "dry")}
    return pd.DataFrame(frame | {"y": np.array(labels)[drawn]}), truth


def onnx_session(model):
    runtime = pytest.importorskip("onnxruntime", reason="it has no build for this Python")
    return runtime.InferenceSession(model)
