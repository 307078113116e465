"""A config's data, and the folds that are cut from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_cli.config.schema import Config, Data
from ensemble_cli.datasets.dataset import UNSEEN, Column, Dataset, without_codes
from ensemble_cli.datasets.fetched import FETCHED, fetch
from ensemble_cli.datasets.generated import GENERATED, Generator
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.shipped import SHIPPED, load_shipped
from ensemble_cli.errors import InputError, suggest
from ensemble_cli.model.doubts import Doubts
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
    test: Dataset | None = None  # rows from another file, which are tested and nothing else

    @classmethod
    def of(cls, dataset: Dataset, config: Config, generator: Generator | None = None) -> Source:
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
        digest = sha256(
            repr((dataset.columns, dataset.classes, dataset.bounded, *dataset.models)).encode()
        )
        for array in (
            dataset.inputs,
            dataset.target,
            groups.ids,
            dataset.spoilt,
            dataset.weights,
            dataset.folds,
        ):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        if dataset.folds is not None:
            dataset = _with_checked_folds(dataset, groups)
        return cls(dataset, groups, digest.hexdigest(), generator)

    def tested_on(self, test: Dataset) -> Source:
        digest = sha256(self.digest.encode())
        for array in (test.inputs, test.target, test.row_weights, test.lines):
            digest.update(np.ascontiguousarray(array).data)
        return replace(self, test=test, digest=digest.hexdigest())

    @cached_property
    def pooled(self) -> tuple[Dataset, Groups]:
        """The rows that folds are cut from: the data set's, and then those of a test file."""
        if not (test := self.test):
            return self.dataset, self.groups
        own, count = self.dataset, len(test.target)
        spoilt = np.zeros(len(own.target), bool) if own.spoilt is None else own.spoilt
        arrays: Any = {
            name: np.concatenate([getattr(own, name), getattr(test, name)])
            for name in ("inputs", "target", "lines", "positions")
        }
        dataset = replace(
            own,
            **arrays,
            groups=None,
            times=None,
            weights=None if own.weights is None else np.r_[own.weights, test.row_weights],
            spoilt=np.r_[spoilt, np.zeros(count, bool)],
            folds=np.repeat([-1, 0], [len(own.target), count]),
        )
        ids = np.arange(count) if test.groups is None else Groups.of(test.groups).ids
        strata = None if self.groups.strata is None else dataset.target.astype(int)
        ids = np.r_[self.groups.ids, self.groups.count + ids]
        return dataset, replace(self.groups, ids=ids, strata=strata)

    def fold_count(self, config: Config) -> int:
        folds = self.pooled[0].folds
        return config.protocol.fold_count if folds is None else int(folds.max()) + 1

    def places(self, config: Config) -> list[Place]:
        return list(product(range(config.protocol.repeats), range(self.fold_count(config))))

    @cached_property
    def width(self) -> int:
        return width(self.dataset)

    @property
    def notes(self) -> tuple[str, ...]:
        tested = self.test.notes if self.test else ()
        return tuple(filter(None, (*self.dataset.notes, self.groups.note, *tested)))

    def fold(self, config: Config, place: Place) -> Fold:
        (repeat, fold), root, (dataset, groups) = place, Seed((config.seed,)), self.pooled
        if dataset.folds is None:
            split = config.protocol.split(groups, repeat, fold, root.rng("repeat", repeat, "split"))
        else:
            split = np.flatnonzero(dataset.folds != fold), np.flatnonzero(dataset.folds == fold)
        train, test = map(self._sound, split)
        if self.generator and repeat > 0:
            dataset = _sample(self.generator, config, repeat)
        return Fold(dataset, groups, train, test, root.child("repeat", repeat, "fold", fold))

    def whole(self, config: Config) -> Fold:
        """Every row for training, and none to test."""
        train = self._sound(np.arange(len(self.dataset.target)))
        return Fold(self.dataset, self.groups, train, train[:0], Seed((config.seed, "whole")))

    def _sound(self, rows: np.ndarray) -> np.ndarray:
        spoilt = self.pooled[0].spoilt
        return rows if spoilt is None or spoilt[rows].all() else rows[~spoilt[rows]]

    def probe(self, config: Config) -> tuple[np.ndarray, np.ndarray]:
        """Inputs and their true targets, the same in every fold. Empty for real data."""
        if self.generator:
            return self.generator.probe(Seed((config.seed,)).rng("probe"))
        return self.dataset.inputs[:0], self.dataset.target[:0]


def _with_checked_folds(dataset: Dataset, groups: Groups) -> Dataset:
    """With the user's folds numbered without gaps, now that some rows may have been dropped."""
    assert dataset.folds is not None
    names, folds = np.unique(np.r_[-1, dataset.folds], return_inverse=True)
    if len(names) < 2 or not np.ptp(folds := folds[1:] - 1):
        raise InputError("data.split: the rows that have a target are all on one side of it.")
    divided = len(np.unique(groups.ids * len(names) + folds)) - groups.count
    note = (
        f"Your split parts {divided:,} rows from their copies or their group, so the errors may "
        "look better than they are."
    )
    return replace(dataset, folds=folds, notes=(*dataset.notes, *[note] * (divided > 0)))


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
        from pyarrow import default_memory_pool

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
            split=data.split,
            predictions=data.predictions,
            spelling=data.spelling,
        )
        default_memory_pool().release_unused()  # it would keep the file's text
        datasets = [
            replace(dataset, bounded=data.bounded and not data.predictions) for dataset in datasets
        ]
    sources = [Source.of(dataset, config) for dataset in datasets]
    return (
        [each.tested_on(_test_rows(each.dataset, config)) for each in sources]
        if data.test
        else sources
    )


def _test_rows(dataset: Dataset, config: Config) -> Dataset:
    """Read as a model's new rows are, so that they decide nothing of how training rows are read."""
    from ensemble_cli.datasets.tables.labelled import read_labelled

    data, path = config.data, Path(config.data.test or "")
    if path.exists() and path.samefile(data.source):
        raise InputError(f"{path} is the training file. Test on rows that it does not hold.")
    columns = tuple(map(Column.trained_on, dataset.columns, dataset.inputs.T, strict=True))
    group = getattr(config.protocol, "column", None) if config.protocol.kind == "group" else None
    (test,) = read_labelled(
        path, columns, {dataset.target_name: dataset.classes}, data.spelling, data.weight, group
    )
    assert test.lines is not None
    (doubts := Doubts(columns)).see(test.inputs, test.lines, "line")
    known, notes = (test.target != UNSEEN) | (not test.classes), [*test.notes, *doubts.notes()]
    notes += [f"Left out {(~known).sum():,} rows of a class that training lacks."] * (
        not known.all()
    )
    notes = [f"{path.name}: {note}" for note in (f"Tested on {known.sum():,} rows.", *notes)]
    return replace(test, inputs=without_codes(columns, test.inputs), notes=tuple(notes)).where(
        known
    )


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
