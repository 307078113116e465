"""Training rows, and the ways to divide and resample them that keep groups whole."""

from dataclasses import dataclass

import numpy as np

from ensemble_cli.errors import InputError


@dataclass(frozen=True, eq=False)
class Groups:
    """Which rows stay together. Where nothing binds rows, each is a group of its own."""

    ids: np.ndarray  # (row,), numbered from 0 with no gaps
    timed: bool = False  # whether the numbers follow time
    note: str = ""  # what the user should know of how they were formed

    @classmethod
    def of(cls, labels: np.ndarray, timed: bool = False) -> "Groups":
        return cls(np.unique(labels, return_inverse=True)[1], timed)

    @property
    def count(self) -> int:
        return int(self.ids.max()) + 1

    def take(self, rows: np.ndarray) -> "Groups":
        return Groups.of(self.ids[rows], self.timed)

    def positions(self, rng: np.random.Generator | None) -> np.ndarray:
        """Line the groups up, shuffled if there is an `rng`, and count the rows before each row's.

        Cutting the rows at any value of the result leaves every group on one side.
        """
        order = np.arange(self.count)
        if rng is not None and not self.timed:
            # A group goes where its first row would, so grouping some rows does not move the rest.
            first = np.full(self.count, len(self.ids))
            np.minimum.at(first, self.ids, np.arange(len(self.ids)))
            order = np.argsort(rng.permutation(len(self.ids))[first])
        sizes = np.bincount(self.ids)[order]
        starts = np.empty_like(order)
        starts[order] = np.cumsum(sizes) - sizes
        return starts[self.ids]

    def parts(self, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """Number each row's part: `count` of them, none empty, as equal as the groups allow."""
        self._need(count)
        starts, rank = np.unique(self.positions(rng), return_inverse=True)
        size, longer = divmod(len(self.ids), count)
        cut = np.arange(1, count)
        first = np.searchsorted(starts, cut * size + np.minimum(cut, longer))
        # A huge group can swallow several cuts: move these apart, so that each part gets a group.
        first = np.maximum.accumulate(np.clip(first - cut, 0, self.count - count)) + cut
        return np.searchsorted(first, rank, side="right")

    def last(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """Mark a share of the rows, random or the latest in time; never none, and never all."""
        self._need(2)
        positions = self.positions(rng)
        return positions >= np.clip(round((1 - share) * len(positions)), 1, positions.max())

    def bootstrap(self, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Count how often each row is drawn, when groups are drawn by their rows' mean weight.

        There are as many draws as groups with any weight.
        """
        chances = np.bincount(self.ids, weights) / np.bincount(self.ids)
        cumulative = np.cumsum(chances)
        draws = np.sort(rng.random(np.count_nonzero(chances))) * cumulative[-1]
        drawn = np.searchsorted(cumulative, draws, side="right")
        return np.bincount(drawn, minlength=len(chances))[self.ids].astype(np.int32)

    def _need(self, count: int) -> None:
        if self.count < count:
            raise InputError(
                f"Too few rows: {self.count} distinct rows, groups or times cannot be divided "
                f"into {count} parts. Use more data or fewer folds (protocol.folds). If identical "
                "rows are separate observations, set protocol.copies to apart."
            )


@dataclass(frozen=True, eq=False)
class Rows:
    """A fold's training rows after preprocessing: all that a method ever sees."""

    inputs: np.ndarray  # (row, input), float32
    target: np.ndarray  # (row,), float32
    groups: Groups

    def __len__(self) -> int:
        return len(self.target)
