"""The tables on which `auto` is developed. None of them is in the UCI benchmark."""

from collections.abc import Callable
from importlib.metadata import distribution

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

from ensemble_cli.datasets.generated import friedman1
from ensemble_cli.resources import DATA

Table = tuple[pd.DataFrame, np.ndarray]


def _generated(
    rows: int, inputs: int, truth: Callable[[np.ndarray], np.ndarray], noise: float
) -> Table:
    rng = np.random.default_rng(rows + inputs)
    x = rng.random((rows, inputs))
    return pd.DataFrame(x).add_prefix("x"), truth(x) + noise * rng.standard_normal(rows)


def _steps(x: np.ndarray) -> np.ndarray:
    return 3 * (x[:, 0] > 0.5) + np.floor(4 * x[:, 1]) - 2 * (x[:, 2] > 0.3) * (x[:, 3] > 0.6)


def _tree(x: np.ndarray) -> np.ndarray:
    left = np.where(x[:, 1] > 0.7, 5, np.where(x[:, 2] > 0.45, 1, -2))
    return np.where(x[:, 0] > 0.35, left, np.where(x[:, 3] > 0.2, 3 * (x[:, 4] > 0.55), -4))


def _skewed() -> Table:
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=(1000, 6))
    mean = x[:, 0] ** 0.5 * x[:, 1] ** 0.3 / (1 + x[:, 2]) ** 0.5
    return pd.DataFrame(x).add_prefix("x"), mean * rng.lognormal(sigma=0.25, size=1000)


def _categories() -> Table:
    rng = np.random.default_rng(2)
    town, shop, x = rng.integers(25, size=1000), rng.integers(4, size=1000), rng.random((1000, 3))
    target = rng.normal(size=25)[town] + np.array([2, -1, 0, 3])[shop] * x[:, 0] + x[:, 1]
    x[rng.random(x.shape) < 0.05] = np.nan
    frame = pd.DataFrame(x).add_prefix("x")
    frame["town"], frame["shop"] = [f"t{t}" for t in town], [f"s{s}" for s in shop]
    return frame, target + 0.4 * rng.standard_normal(1000)


def _outliers() -> Table:
    frame, target = _generated(800, 6, friedman1, 1)
    rng = np.random.default_rng(3)
    frame = frame.mask(rng.random(frame.shape) < 0.01, frame * 200)
    return frame, target + (rng.random(800) < 0.02) * rng.normal(0, 15, 800)


def _faraway(name: str, target: str, *drop: str) -> Table:
    """A table from Julian Faraway's "Linear Models with Python" (pip install faraway)."""
    path = distribution("faraway").locate_file(f"faraway/datasets/{name}/{name}.csv.bz2")
    frame = pd.read_csv(str(path)).dropna(subset=target)
    return frame.drop(columns=[target, *drop]), frame[target].to_numpy(float)


def _ozone() -> Table:
    frame = pd.read_csv(DATA / "ozone.csv")
    return frame.drop(columns="O3"), frame["O3"].to_numpy(float)


SUITE: dict[str, Callable[[], Table]] = {
    "tiny": lambda: _generated(50, 5, friedman1, 1),
    "tiny-linear": lambda: _generated(40, 4, lambda x: x @ [3, -2, 1, 0], 0.5),
    "wide": lambda: _generated(300, 100, friedman1, 1),
    "noisy": lambda: _generated(1000, 10, friedman1, 8),
    "smooth": lambda: _generated(1000, 8, friedman1, 0.5),
    "stepped": lambda: _generated(1000, 6, _steps, 0.3),
    "tree": lambda: _generated(2000, 8, _tree, 0.5),
    "linear": lambda: _generated(500, 15, lambda x: x @ np.linspace(-2, 3, 15), 0.5),
    "skewed": _skewed,
    "categories": _categories,
    "outliers": _outliers,
    "ozone": _ozone,
    "diabetes": lambda: load_diabetes(return_X_y=True, as_frame=True),
    "fat": lambda: _faraway("fat", "brozek", "siri", "density", "free"),
    "meatspec": lambda: _faraway("meatspec", "fat"),
    "prostate": lambda: _faraway("prostate", "lpsa"),
    "newhamp": lambda: _faraway("newhamp", "pObama", "Obama", "Clinton"),
    "uswages": lambda: _faraway("uswages", "wage"),
}
