"""The two real data sets that come with the package. data/README.md credits them."""

from dataclasses import dataclass

import numpy as np

from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.resources import DATA


@dataclass(frozen=True)
class Shipped:
    description: str
    withheld: tuple[str, ...] = ()  # columns that are left out unless asked for


SHIPPED = {
    "boston": Shipped("Boston Housing, 506 × 12, Harrison and Rubinfeld 1978", withheld=("B",)),
    "ozone": Shipped("Los Angeles ozone, 330 × 8, Breiman and Friedman 1985"),
}


def load_shipped(name: str) -> Dataset:
    """Every column of the file, withheld ones included. The target is the last."""
    header, *lines = (DATA / f"{name}.csv").read_text(encoding="utf-8").splitlines()
    *names, target = header.split(",")
    cells = np.loadtxt(lines, delimiter=",")
    return Dataset(tuple(map(Column, names)), cells[:, :-1], cells[:, -1], target)
