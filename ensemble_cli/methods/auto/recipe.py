"""`auto`: several kinds of network, stacked on cross-fitted predictions and refitted on all rows.

1. Each kind in candidates.py is trained once for each part of the rows, on the other parts.
2. The kinds are stacked on their predictions of the parts that they left out.
3. The kinds that earned any weight are trained again on all rows, the more often the more weight
   they earned. These networks are the ensemble, and share their kind's weight.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import cycle, islice

import numpy as np

from ensemble_cli.datasets.rows import Rows
from ensemble_cli.errors import InputError
from ensemble_cli.methods.auto.candidates import Candidates
from ensemble_cli.methods.method import Builder
from ensemble_cli.methods.stacking import simplex_weights
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import CROSS_FIT_PARTS, Asks, PoolSpec, TrainingFold
from ensemble_cli.pool.stopped import Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.training.request import NetworkSpec, Request

VALIDATION_ROWS = 3000
"""Enough to weigh the kinds. A long table leaves out only as many parts as hold so many rows."""
RESAMPLES, LEAST_WEIGHT = 20, 0.04
REFITS = 10
DIVERGED = "auto: every network diverged. Look for extreme values in the table."


@dataclass(frozen=True, eq=False)
class Family:
    """One kind of network, as it was made for each part."""

    name: str
    kinds: list[NetworkSpec]
    residuals: np.ndarray  # (row,), on the parts that were left out


class Auto(Builder):
    """The most accurate recipe: a stack of several kinds of network. It needs no settings."""

    follows_pool_spec = False

    def load(self) -> None:
        import_module("sklearn.tree")

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 4 * CROSS_FIT_PARTS

    def build(self, fold: TrainingFold) -> Asks[Selection]:
        rows, seed, kinds = fold.rows, fold.seed.child("auto"), Candidates(fold.rows)
        parts = _parts(rows, seed.rng("parts"))
        small = [kinds.bayesian(~part, seed.rng("splits", n)) for n, part in enumerate(parts)]
        families, diverged = yield from _cross_fit(small, parts, seed)
        wide = kinds.adam(min((np.mean(each.residuals**2) for each in families), default=1))
        wide_families, wide_diverged = yield from _cross_fit([wide] * len(parts), parts, seed)
        families += wide_families
        if not families:
            raise InputError(DIVERGED)

        weights = _stack(np.array([family.residuals for family in families]), seed.rng("stack"))
        refitted, refits_diverged = yield from _refit(families, weights, seed)
        kept = [n for n, networks in enumerate(refitted) if networks]
        if not kept:
            raise InputError(DIVERGED)
        residuals = np.array([families[n].residuals for n in kept])
        choice = _grown([refitted[n] for n in kept], weights[kept], residuals)
        return replace(choice, diverged=diverged + wide_diverged + refits_diverged)


def _parts(rows: Rows, rng: np.random.Generator) -> list[np.ndarray]:
    """Masks of the rows to leave out in turn. In time, only the latest rows may be."""
    if rows.groups.timed:
        return [rows.groups.last(1 / CROSS_FIT_PARTS, rng)]
    count = max(2, min(CROSS_FIT_PARTS, rows.groups.count))
    labels = rows.groups.parts(count, rng)
    needed = -(-VALIDATION_ROWS * count // len(rows))
    return [labels == part for part in range(min(count, needed))]


def _cross_fit(
    kinds: Sequence[Mapping[str, NetworkSpec]], parts: Sequence[np.ndarray], seed: Seed
) -> Asks[tuple[list[Family], int]]:
    """Train each part's kinds on the other rows, and count the networks that diverge.

    A kind is dropped if it diverges on any part.
    """
    paths = yield [
        Request(kinds[n][name], (~part).astype(np.int32), part, seed.child(name, "part", n))
        for name in kinds[0]
        for n, part in enumerate(parts)
    ]
    families = []
    for (name, kind), networks in zip(
        kinds[0].items(), _finished(paths, [len(parts)] * len(kinds[0])), strict=True
    ):
        if len(networks) == len(parts):
            residuals = [
                network.predict(kind.rows.inputs[part]) - kind.rows.target[part]
                for network, part in zip(networks, parts, strict=True)
            ]
            families.append(
                Family(name, [each[name] for each in kinds], np.concatenate(residuals, dtype=float))
            )
    return families, paths.count(None)


def _finished(paths: list[Network | None], counts: Iterable[int]) -> list[list[Network]]:
    """Cut `paths` into runs of these lengths, and keep the last weights of those that trained."""
    remaining = iter(paths)
    return [[path.at(-1) for path in islice(remaining, count) if path] for count in counts]


def _stack(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stacking weights, averaged over resamples of the rows so that a few rows cannot decide."""
    count, weights = residuals.shape[1], np.zeros(len(residuals))
    for _ in range(RESAMPLES):
        drawn = residuals[:, rng.integers(count, size=count)]
        weights += simplex_weights(drawn @ drawn.T) / RESAMPLES
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _refit(
    families: list[Family], weights: np.ndarray, seed: Seed
) -> Asks[tuple[list[list[Network]], int]]:
    """Each family's networks on all rows. Its parts' kinds take turns, for diversity."""
    rows = families[0].kinds[0].rows
    # A linear model comes out the same every time, so one is enough.
    most = [REFITS if family.kinds[0].shape.hidden else 1 for family in families]
    counts = np.where(weights > 0, np.clip((weights * REFITS).round(), 1, most), 0).astype(int)
    everything, nothing = np.ones(len(rows), np.int32), np.zeros(len(rows), bool)
    paths = yield [
        Request(kind, everything, nothing, seed.child(family.name, "refit", n))
        for family, count in zip(families, counts, strict=True)
        for n, kind in zip(range(count), cycle(family.kinds))
    ]
    return _finished(paths, counts), paths.count(None)


def _grown(families: list[list[Network]], weights: np.ndarray, residuals: np.ndarray) -> Selection:
    """The ensemble of all the families, with a good ensemble of each smaller size as its steps.

    Families join in the order that lowers the cross-fitted error most. After that, each next
    network comes from the family that has fewest for its weight.
    """
    products, sizes = residuals @ residuals.T / residuals.shape[1], list(map(len, families))

    def error(counts: np.ndarray) -> float:
        shares = weights * (counts > 0)
        return float(shares @ products @ shares / shares.sum() ** 2)

    counts, steps = np.zeros(len(families), int), []
    while (counts < sizes).any():
        if waiting := np.flatnonzero(counts == 0).tolist():
            counts[min(waiting, key=lambda n: error(counts + np.eye(len(families))[n]))] += 1
        else:
            counts[np.argmax(weights / (counts + 0.5) * (counts < sizes))] += 1
        members = [net for own, count in zip(families, counts, strict=True) for net in own[:count]]
        shares = np.repeat(weights / np.maximum(counts, 1), counts)
        steps.append(Selection(Ensemble.of(members, shares), error(counts)))
    return replace(steps[-1], steps=tuple(steps))
