"""A config's data, and the folds that are cut from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from ensemble_cli.config.schema import Config, Data
from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.fetched import FETCHED, fetch
from ensemble_cli.datasets.generated import GENERATED, Generator
from ensemble_cli.datasets.rows import Groups
from ensemble_cli.datasets.shipped import SHIPPED, load_shipped
from ensemble_cli.errors import InputError, suggest
from ensemble_cli.model.features import width
from ensemble_cli.seeds import Seed

TARGET_LIMIT = 1e60
"""The spread of squared errors takes the fourth power of the target, which must stay a float."""
Place = tuple[int, int]
"""A fold's (repeat, fold)."""
ALL_ROWS: Place = (-1, -1)
"""The place of a final fit, which trains on every row and tests none."""


@dataclass(frozen=True, eq=False)
class Fold:
    dataset: Dataset
    groups: Groups
    train: np.ndarray
    test: np.ndarray
    seed: Seed


@dataclass(frozen=True, eq=False)
class Source:
    """One data set or, if there is a generator, a fresh sample in each repeat."""

    dataset: Dataset  # for a generator, the first repeat's
    groups: Groups
    digest: str
    generator: Generator | None = None

    @classmethod
    def of(cls, dataset: Dataset, config: Config, generator: Generator | None = None) -> "Source":
        largest = np.abs(dataset.target).max()
        if largest and not 1 / TARGET_LIMIT <= largest <= TARGET_LIMIT:
            raise InputError(
                f"The target '{dataset.target_name}' reaches {largest:.3g}, and its errors can be "
                f"computed only from {1 / TARGET_LIMIT:g} to {TARGET_LIMIT:g}. Change its unit."
            )
        groups = config.protocol.groups(dataset)
        digest = sha256(repr((dataset.columns, dataset.bounded)).encode())
        for array in (dataset.inputs, dataset.target, groups.ids, dataset.spoilt):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return cls(dataset, groups, digest.hexdigest(), generator)

    @cached_property
    def width(self) -> int:
        return width(self.dataset)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.dataset.notes, self.groups.note)))

    def fold(self, config: Config, place: Place) -> Fold:
        (repeat, fold), root, dataset = place, Seed((config.seed,)), self.dataset
        if place == ALL_ROWS:
            train, test = np.arange(len(dataset.target)), np.arange(0)
        else:
            rng = root.rng("repeat", repeat, "split")
            train, test = config.protocol.split(self.groups, repeat, fold, rng)
        if (spoilt := dataset.spoilt) is not None:
            train, test = (r if spoilt[r].all() else r[~spoilt[r]] for r in (train, test))
        if self.generator and repeat > 0:
            dataset = _sample(self.generator, config, repeat)
        return Fold(dataset, self.groups, train, test, root.child("repeat", repeat, "fold", fold))

    def probe(self, config: Config) -> tuple[np.ndarray, np.ndarray]:
        """Inputs and their true targets, the same in every fold. Empty for real data."""
        if self.generator:
            return self.generator.probe(Seed((config.seed,)).rng("probe"))
        return self.dataset.inputs[:0], self.dataset.target[:0]


def _sample(generator: Generator, config: Config, repeat: int) -> Dataset:
    return generator.sample(Seed((config.seed,)).rng("repeat", repeat, "sample"))


def load_source(config: Config) -> Source:
    data = config.data
    if data.source in GENERATED:
        given = data.model_dump(include={"rows", "inputs", "noise"}, exclude_none=True)
        generator = replace(GENERATED[data.source], **given)
        return Source.of(_sample(generator, config, 0), config, generator)
    if data.source in SHIPPED:
        dataset = _without(load_shipped(data.source), data, SHIPPED[data.source].withheld)
    elif data.source in FETCHED:
        dataset = _without(fetch(data.source), data, ())
    else:
        from ensemble_cli.datasets.tables import read_dataset

        kind, column = config.protocol.kind, getattr(config.protocol, "column", None)
        dataset = read_dataset(
            Path(data.source),
            data.target or "",
            drop=data.drop,
            keep=data.keep,
            categories=data.categories,
            group=column if kind == "group" else None,
            time=column if kind == "time" else None,
            spelling=data.spelling,
        )
        dataset = replace(dataset, bounded=data.bounded)
    return Source.of(dataset, config)


def _without(dataset: Dataset, data: Data, withheld: tuple[str, ...]) -> Dataset:
    """A built-in data set, less the columns that are dropped, or withheld and not kept."""
    names = [column.name for column in dataset.columns]
    for name in (*data.drop, *data.keep):
        if name not in names:
            raise InputError(f"data: {data.source} has no input '{name}'. {suggest(name, names)}")
    withheld = tuple(name for name in withheld if name not in data.keep)
    used = [index for index, name in enumerate(names) if name not in (*data.drop, *withheld)]
    if not used:
        raise InputError("data.drop: no input is left. Drop fewer columns.")
    return replace(
        dataset,
        columns=tuple(dataset.columns[index] for index in used),
        inputs=dataset.inputs[:, used],
        notes=tuple(f"Left out '{name}' by default (data.keep uses it)." for name in withheld),
    )
