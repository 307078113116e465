"""How rows are split into training and test rows."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.repeats import Copies, repeat_groups
from ensemble_cli.errors import InputError
from ensemble_cli.settings import Count, Settings, Share

Split = tuple[np.ndarray, np.ndarray]
"""Indices of the training rows and of the test rows."""
Folds = Annotated[Count, Field(ge=2, le=10_000)]
Repeats = Annotated[Count, Field(le=10_000)]


class Protocol(Settings):
    kind: str
    repeats: Repeats = 1

    @property
    def fold_count(self) -> int:
        return getattr(self, "folds", 1)

    def groups(self, dataset: Dataset) -> Groups:
        """The rows that stay together: in folds, in validation and in bootstraps."""
        copies: Copies = "apart" if dataset.models else getattr(self, "copies", "apart")
        return repeat_groups(dataset, copies, max(5, self.fold_count))

    def split(self, groups: Groups, repeat: int, fold: int, rng: np.random.Generator) -> Split:
        """One fold's rows. `rng` starts in the same state for every fold of a repeat."""
        raise NotImplementedError

    def places(self) -> Iterator[tuple[int, int]]:
        """Every (repeat, fold)."""
        return ((r, fold) for r in range(self.repeats) for fold in range(self.fold_count))


class KFold(Protocol):
    """Every row is tested once in each repeat."""

    kind: Literal["kfold"] = "kfold"
    folds: Folds = 10
    repeats: Repeats = 3
    shuffle: bool = True
    copies: Copies = "auto"

    def split(self, groups: Groups, repeat: int, fold: int, rng: np.random.Generator) -> Split:
        parts = groups.parts(self.folds, rng if self.shuffle else None)
        return np.flatnonzero(parts != fold), np.flatnonzero(parts == fold)


class Holdout(Protocol):
    """Each repeat draws training and test rows afresh."""

    kind: Literal["holdout"] = "holdout"
    train: Count | Share | None = None
    test: Count | Share | None = None
    repeats: Repeats = 10
    copies: Copies = "auto"

    @field_validator("train", "test", mode="before")
    @classmethod
    def _refuse_all_rows(cls, size: object) -> object:
        if isinstance(size, float) and size == 1:
            raise ValueError("should be a number of rows, or a share below 1")
        return size

    def split(self, groups: Groups, repeat: int, fold: int, rng: np.random.Generator) -> Split:
        total = len(groups.ids)
        train, test = (
            size if size is None or size >= 1 else int(size * total + 1e-9)
            for size in (self.train, self.test)
        )
        test = (round(total / 5) if train is None else total - train) if test is None else test
        train = total - test if train is None else train
        positions = groups.positions(rng)
        trained, tested = positions < train, (positions >= train) & (positions < train + test)
        if train + test > total or not trained.any() or not tested.any():
            raise InputError(
                f"protocol: {total} rows cannot give {train} training and {test} test rows. "
                "Change protocol.train or protocol.test."
            )
        return np.flatnonzero(trained), np.flatnonzero(tested)


class Standard(Protocol):
    """The 90/10 splits of Hernández-Lobato and Adams (2015), whatever the seed."""

    kind: Literal["standard"] = "standard"
    repeats: Annotated[Count, Field(le=20)] = 20

    def split(self, groups: Groups, repeat: int, fold: int, rng: np.random.Generator) -> Split:
        total, stream = len(groups.ids), np.random.RandomState(1)
        for _ in range(repeat + 1):
            order = stream.permutation(total)
        cut = min(round(0.9 * total), total - 1)
        return order[:cut], order[cut:]


class ByGroup(KFold):
    """Folds that keep together the rows that share a value of `column`."""

    kind: Literal["group"] = "group"  # type: ignore[assignment]
    column: str
    folds: Folds = 5
    copies: Literal["together"] = Field("together", exclude=True)

    def groups(self, dataset: Dataset) -> Groups:
        assert dataset.groups is not None
        return Groups.of(dataset.groups)


class ByTime(Protocol):
    """The rows are cut into folds + 1 periods. Each fold tests one, and trains on all before it."""

    kind: Literal["time"] = "time"
    column: str
    folds: Annotated[Count, Field(le=10_000)] = 5

    def groups(self, dataset: Dataset) -> Groups:
        assert dataset.times is not None
        return Groups.of(dataset.times, timed=True)

    def split(self, groups: Groups, repeat: int, fold: int, rng: np.random.Generator) -> Split:
        periods = groups.parts(self.folds + 1, None)
        return np.flatnonzero(periods <= fold), np.flatnonzero(periods == fold + 1)


PROTOCOLS: dict[str, type[Protocol]] = {
    "kfold": KFold,
    "holdout": Holdout,
    "standard": Standard,
    "group": ByGroup,
    "time": ByTime,
}
