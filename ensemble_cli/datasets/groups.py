"""Dividing and resampling rows so that groups stay whole, and classes keep their shares."""

from dataclasses import dataclass, replace

import numpy as np

from ensemble_cli.errors import InputError


@dataclass(frozen=True, eq=False)
class Groups:
    """Which rows stay together. Where nothing binds rows, each is a group of its own."""

    ids: np.ndarray  # (row,), numbered from 0 with no gaps
    timed: bool = False  # whether the numbers follow time
    note: str = ""  # what the user should know of how they were formed
    strata: np.ndarray | None = None  # (row,), the class that each row counts for

    @classmethod
    def of(cls, labels: np.ndarray, timed: bool = False) -> Groups:
        return cls(np.unique(labels, return_inverse=True)[1], timed)

    @property
    def count(self) -> int:
        return int(self.ids.max()) + 1

    def take(self, rows: np.ndarray) -> Groups:
        strata = None if self.strata is None else self.strata[rows]
        return replace(Groups.of(self.ids[rows], self.timed), strata=strata)

    def positions(self, rng: np.random.Generator | None) -> np.ndarray:
        """Line the groups up, shuffled if there is an `rng`, and count the rows before each row's.

        Cutting the rows at any value of the result leaves every group on one side.
        """
        order = self._order(rng)
        if self.strata is not None:
            # Each class is spread evenly along the line, so any stretch holds its share.
            strata = self._group_strata()[order]
            by_class, counts = np.argsort(strata, kind="stable"), np.bincount(strata)
            rank = np.arange(self.count) - (np.cumsum(counts) - counts)[strata[by_class]]
            order = order[by_class][
                np.argsort((rank + 0.5) / counts[strata[by_class]], kind="stable")
            ]
        sizes = np.bincount(self.ids)[order]
        starts = np.empty_like(order)
        starts[order] = np.cumsum(sizes) - sizes
        return starts[self.ids]

    def parts(self, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """Number each row's part: `count` of them, none empty, as equal as the groups allow."""
        self._need(count)
        if self.strata is not None and rng is not None:
            # Dealt out like cards: class by class, and groups of like size together.
            order, parts = self._order(rng), np.empty(self.count, int)
            sizes = np.log2(np.bincount(self.ids)).astype(int)
            order = order[np.lexsort((sizes[order], self._group_strata()[order]))]
            parts[order] = np.arange(self.count) % count
            return parts[self.ids]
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

    def _order(self, rng: np.random.Generator | None) -> np.ndarray:
        if rng is None or self.timed:
            return np.arange(self.count)
        # A group goes where its first row would, so grouping some rows does not move the rest.
        first = np.full(self.count, len(self.ids))
        np.minimum.at(first, self.ids, np.arange(len(self.ids)))
        return np.argsort(rng.permutation(len(self.ids))[first])

    def _group_strata(self) -> np.ndarray:
        """Each group's rarest class, which is the hardest to spread."""
        assert self.strata is not None
        rarity = np.argsort(np.argsort(np.bincount(self.strata), kind="stable"))
        strata = np.full(self.count, len(rarity))
        np.minimum.at(strata, self.ids, rarity[self.strata])
        return strata

    def _need(self, count: int) -> None:
        if self.count < count:
            raise InputError(
                f"Too few rows: {self.count} distinct rows, groups or times cannot be divided "
                f"into {count} parts. Use more data or fewer folds (protocol.folds). If identical "
                "rows are separate observations, set protocol.copies to apart."
            )
