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
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.shipped import SHIPPED, load_shipped
from ensemble_cli.errors import InputError, suggest
from ensemble_cli.model.features import width
from ensemble_cli.seeds import Seed

TARGET_LIMIT = 1e60
"""The spread of squared errors takes the fourth power of the target, which must stay a float."""
Place = tuple[int, int]
"""A fold's (repeat, fold)."""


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
        if dataset.classes:
            dataset = replace(dataset, notes=(*dataset.notes, *_rare_classes(dataset, config)))
            groups = groups if groups.timed else replace(groups, strata=dataset.target.astype(int))
        digest = sha256(repr((dataset.columns, dataset.classes, dataset.bounded)).encode())
        for array in (dataset.inputs, dataset.target, groups.ids, dataset.spoilt, dataset.weights):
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
        rng = root.rng("repeat", repeat, "split")
        train, test = map(self._sound, config.protocol.split(self.groups, repeat, fold, rng))
        if self.generator and repeat > 0:
            dataset = _sample(self.generator, config, repeat)
        return Fold(dataset, self.groups, train, test, root.child("repeat", repeat, "fold", fold))

    def whole(self, config: Config) -> Fold:
        """Every row for training, and none to test."""
        train = self._sound(np.arange(len(self.dataset.target)))
        return Fold(self.dataset, self.groups, train, train[:0], Seed((config.seed, "whole")))

    def _sound(self, rows: np.ndarray) -> np.ndarray:
        spoilt = self.dataset.spoilt
        return rows if spoilt is None or spoilt[rows].all() else rows[~spoilt[rows]]

    def probe(self, config: Config) -> tuple[np.ndarray, np.ndarray]:
        """Inputs and their true targets, the same in every fold. Empty for real data."""
        if self.generator:
            return self.generator.probe(Seed((config.seed,)).rng("probe"))
        return self.dataset.inputs[:0], self.dataset.target[:0]


def _rare_classes(dataset: Dataset, config: Config) -> list[str]:
    counts = np.bincount(dataset.target.astype(int), minlength=len(dataset.classes)).tolist()
    least = max(2, config.protocol.fold_count)
    rare = [f"'{name}' ({n})" for name, n in zip(dataset.classes, counts, strict=True) if n < least]
    note = f"Classes with fewer rows than folds are kept, but hardly learnt: {', '.join(rare)}."
    return [note] * bool(rare)


def _sample(generator: Generator, config: Config, repeat: int) -> Dataset:
    return generator.sample(Seed((config.seed,)).rng("repeat", repeat, "sample"))


def load_source(config: Config) -> Source:
    (source,) = load_sources(config)
    return source


def load_sources(config: Config) -> list[Source]:
    """One for each target."""
    data = config.data
    if data.source in GENERATED:
        given = data.model_dump(include={"rows", "inputs", "noise"}, exclude_none=True)
        generator = replace(GENERATED[data.source], **given)
        return [Source.of(_sample(generator, config, 0), config, generator)]
    if data.source in SHIPPED:
        datasets = [_without(load_shipped(data.source), data, SHIPPED[data.source].withheld)]
    elif data.source in FETCHED:
        datasets = [_without(fetch(data.source), data, ())]
    else:
        from ensemble_cli.datasets.tables import read_datasets

        kind, column = config.protocol.kind, getattr(config.protocol, "column", None)
        datasets = read_datasets(
            Path(data.source),
            data.target,
            task=data.task,
            drop=data.drop,
            keep=data.keep,
            categories=data.categories,
            group=column if kind == "group" else None,
            time=column if kind == "time" else None,
            weight=data.weight,
            spelling=data.spelling,
        )
        datasets = [replace(dataset, bounded=data.bounded) for dataset in datasets]
    return [Source.of(dataset, config) for dataset in datasets]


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
