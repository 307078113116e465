"""`auto`: several kinds of network, stacked on cross-fitted predictions and refitted on all rows.

1. Each kind in candidates.py is trained once for each part of the rows, on the other parts.
2. The kinds are stacked on their predictions of the parts that they left out.
3. The kinds that earned any weight are trained again on all rows, the more often the more weight
   they earned. These networks are the ensemble, and share their kind's weight.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from ensemble_cli.errors import InputError
from ensemble_cli.methods.auto.candidates import Candidates
from ensemble_cli.methods.method import Method
from ensemble_cli.methods.stacking import best_weights
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import CROSS_FIT_PARTS, PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.selection import HeldOut, Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.rows import Rows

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
    outputs: np.ndarray  # (row, output), on the rows that were left out


class Auto(Method):
    """The most accurate recipe: a stack of several kinds of network. It needs no settings."""

    follows_pool_spec = False
    libraries = ("sklearn.tree",)

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 4 * CROSS_FIT_PARTS

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        rows, seed, kinds = fold.rows, fold.seed.child("auto"), Candidates(fold.rows)
        parts = _parts(rows, seed.rng("parts"))
        small = [kinds.bayesian(~part, seed.rng("splits", n)) for n, part in enumerate(parts)]
        families, diverged = yield from _cross_fit(small, parts, seed)
        held_out = rows.take(left_out := np.any(parts, axis=0))
        wide = kinds.adam(
            min((_unexplained(each.outputs, held_out) for each in families), default=1)
        )
        wide_families, wide_diverged = yield from _cross_fit([wide] * len(parts), parts, seed)
        families += wide_families
        if not families:
            raise InputError(DIVERGED)

        outputs = np.array([family.outputs for family in families])
        weights = _stack(outputs, held_out, seed.rng("stack"))
        refitted, refits_diverged = yield from _refit(families, weights, seed)
        kept = [n for n, networks in enumerate(refitted) if networks]
        if not kept:
            raise InputError(DIVERGED)
        choice = _grown([refitted[n] for n in kept], weights[kept], outputs[kept], rows, left_out)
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
            outputs = np.empty((len(kind.rows), kind.shape.outputs))
            for network, part in zip(networks, parts, strict=True):
                outputs[part] = network.predict(kind.rows.inputs[part])
            own = [each[name] for each in kinds]
            families.append(Family(name, own, outputs[np.any(parts, axis=0)]))
    return families, paths.count(None)


def _finished(paths: list[Network | None], counts: Iterable[int]) -> list[list[Network]]:
    """Cut `paths` into runs of these lengths, and keep the last weights of those that trained."""
    remaining = iter(paths)
    return [[path.at(-1) for path in islice(remaining, count) if path] for count in counts]


def _unexplained(outputs: np.ndarray, rows: Rows) -> float:
    """The share of the target's variance."""
    errors = rows.likelihood.deviations(outputs, rows.target)
    return float(
        np.sum(errors**2)
        / (len(rows) * rows.likelihood.observed(rows.target).var(axis=0).sum() or 1)
    )


def _stack(outputs: np.ndarray, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Stacking weights, averaged over resamples of the rows so that a few rows cannot decide."""
    residuals, weights = rows.likelihood.residuals(outputs, rows.target), np.zeros(len(outputs))
    for _ in range(RESAMPLES):
        drawn = rng.integers(len(rows), size=len(rows))
        weights += (
            best_weights(rows.likelihood, residuals[:, drawn], rows.weights_of(drawn)) / RESAMPLES
        )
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


def _grown(
    families: list[list[Network]],
    weights: np.ndarray,
    outputs: np.ndarray,
    rows: Rows,
    left_out: np.ndarray,
) -> Selection:
    """The ensemble of all the families, with a good ensemble of each smaller size as its steps.

    Families join in the order that lowers the cross-fitted error most. After that, each next
    network comes from the family that has fewest for its weight.
    """
    likelihood, sizes = rows.likelihood, list(map(len, families))
    residuals = likelihood.residuals(outputs, rows.target[left_out])
    held_out = [HeldOut(left_out, partial(likelihood.predictions, each)) for each in outputs]

    def error(counts: np.ndarray) -> float:
        shares = weights * (counts > 0)
        return float(
            likelihood.mean_loss(shares @ residuals / shares.sum(), rows.weights_of(left_out))
        )

    counts, steps = np.zeros(len(families), int), []
    while (counts < sizes).any():
        if waiting := np.flatnonzero(counts == 0).tolist():
            counts[min(waiting, key=lambda n: error(counts + np.eye(len(families))[n]))] += 1
        else:
            counts[np.argmax(weights / (counts + 0.5) * (counts < sizes))] += 1
        members = [net for own, count in zip(families, counts, strict=True) for net in own[:count]]
        shares = np.repeat(weights / np.maximum(counts, 1), counts)
        evidence = tuple(held_out[n] for n in np.repeat(np.arange(len(counts)), counts))
        steps.append(Selection(Ensemble.of(members, likelihood, shares), evidence, error(counts)))
    return replace(steps[-1], steps=tuple(steps))
