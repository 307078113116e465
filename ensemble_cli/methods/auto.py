"""`auto`: several kinds of network, stacked on cross-fitted predictions and refitted on all rows.

1. Each kind in auto_kinds.py is trained once for each part of the rows, on the other parts.
2. The kinds are stacked on their predictions of the parts that they left out.
3. The kinds that earned any weight are trained again on all rows, the more often the more weight
   they earned. These networks and those of step 1 share their kind's weight.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_cli.datasets.rows import Rows
from ensemble_cli.errors import InputError
from ensemble_cli.methods.auto_kinds import candidate_kinds
from ensemble_cli.methods.method import Builder
from ensemble_cli.methods.stacking import simplex_weights
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.network import Network
from ensemble_cli.networks.request import Request
from ensemble_cli.networks.snapshot import Choice
from ensemble_cli.networks.task import CROSS_FIT_PARTS, Asks, Recipe, Task

VALIDATION_ROWS = 3000
"""Enough to weigh the kinds. A long table leaves out only as many parts as hold so many rows."""
RESAMPLES = 20
LEAST_WEIGHT = 0.03
REFITS = 12
REFIT_SHARE = 2
"""A network that saw all rows counts this many times as much as one that left a part out."""


class Auto(Builder):
    """The most accurate recipe: a stack of several kinds of network. It needs no settings."""

    follows_recipe = False

    def load(self) -> None:
        import sklearn.tree  # noqa: F401

    def networks_at_once(self, recipe: Recipe) -> int:
        return 7 * CROSS_FIT_PARTS

    def build(self, task: Task) -> Asks[Choice]:
        rows, seed = task.rows, task.seed.child("auto")
        parts = _parts(rows, seed.rng("parts"))
        asked = [
            Request(kind, (~part).astype(np.int32), part, seed.child(name, "part", index))
            for index, part in enumerate(parts)
            for name, kind in candidate_kinds(rows, ~part, seed.child("part", index)).items()
        ]
        trained = yield asked
        final = candidate_kinds(rows, np.ones(len(rows), bool), seed)
        families = {name: trained[index :: len(final)] for index, name in enumerate(final)}
        sound = {name: _ends(family) for name, family in families.items() if all(family)}
        if not sound:
            raise InputError("auto: every network diverged. Look for extreme values in the table.")

        residuals = np.array([_residuals(family, parts, rows) for family in sound.values()])
        weights = dict(zip(sound, _stack(residuals, seed.rng("stack")), strict=True))

        refits = REFITS * len(parts) / CROSS_FIT_PARTS if not rows.groups.timed else REFITS
        names = [
            name
            for name, weight in weights.items()
            if weight
            for _ in range(max(1, round(weight * refits)) if final[name].shape.hidden else 1)
        ]
        ones, none = np.ones(len(rows), np.int32), np.zeros(len(rows), bool)
        again = yield [
            Request(final[name], ones, none, seed.child(name, "refit", names[:index].count(name)))
            for index, name in enumerate(names)
        ]

        teams = []
        for index, (name, weight) in enumerate(weights.items()):
            whole = _ends([path for path, own in zip(again, names, strict=True) if own == name])
            partial = sound[name] if final[name].shape.hidden or not whole else []
            shares = np.array([REFIT_SHARE] * len(whole) + [1] * len(partial))
            if weight:
                teams.append((index, whole + partial, weight * shares / shares.sum()))
        choice = _grown(teams, residuals @ residuals.T / residuals.shape[1])
        return replace(choice, diverged=[*trained, *again].count(None))


def _parts(rows: Rows, rng: np.random.Generator) -> list[np.ndarray]:
    """Masks of the rows to leave out in turn. In time, only the latest rows may be."""
    if rows.groups.timed:
        return [rows.groups.last(1 / CROSS_FIT_PARTS, rng)]
    count = max(2, min(CROSS_FIT_PARTS, rows.groups.count))
    labels = rows.groups.parts(count, rng)
    needed = -(-VALIDATION_ROWS * count // len(rows))
    return [labels == part for part in range(min(count, needed))]


def _ends(paths: Sequence[Network | None]) -> list[Network]:
    return [path.at(-1) for path in paths if path]


def _residuals(family: list[Network], parts: list[np.ndarray], rows: Rows) -> np.ndarray:
    each = zip(family, parts, strict=True)
    residuals = [network.predict(rows.inputs[part]) - rows.target[part] for network, part in each]
    return np.concatenate(residuals, dtype=float)


def _stack(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stacking weights, averaged over resamples of the rows so that a few rows cannot decide."""
    count, weights = residuals.shape[1], np.zeros(len(residuals))
    for _ in range(RESAMPLES):
        drawn = residuals[:, rng.integers(count, size=count)]
        weights += simplex_weights(drawn @ drawn.T) / RESAMPLES
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _grown(teams: list[tuple[int, list[Network], np.ndarray]], products: np.ndarray) -> Choice:
    """The ensemble of all (kind, networks, weights), with the best of each smaller size as steps.

    Kinds join in the order that lowers the cross-fitted error most. After that, seats go to the
    kinds in proportion to their weight.
    """
    seats, steps = np.zeros(len(teams), int), []
    kinds = [kind for kind, _, _ in teams]
    products, totals = products[np.ix_(kinds, kinds)], np.array([w.sum() for _, _, w in teams])
    sizes = np.array([len(networks) for _, networks, _ in teams])

    def error(taken: np.ndarray) -> float:
        weights = totals * (taken > 0)
        return float(weights @ products @ weights / weights.sum() ** 2)

    while (seats < sizes).any():
        if waiting := np.flatnonzero(seats == 0).tolist():
            seats[min(waiting, key=lambda team: error(seats + np.eye(len(teams))[team]))] += 1
        else:
            seats[np.argmax(totals / (seats + 0.5) * (seats < sizes))] += 1
        members, shares = [], []
        for (_, networks, weights), total, count in zip(teams, totals, seats, strict=True):
            members += networks[:count]
            shares += [total * weight / weights[:count].sum() for weight in weights[:count]]
        steps.append(Choice(Ensemble.of(members, shares), error(seats)))
    return replace(steps[-1], steps=tuple(steps))
