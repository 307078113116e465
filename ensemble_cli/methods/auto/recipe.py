"""`auto`: networks, boosted trees and a Gaussian process, stacked on cross-fitted predictions.

1. Each of the candidates is trained once for each part of the rows, on the other parts.
2. The candidates are stacked on their predictions of the parts that they left out.
3. Those that earned any weight give the ensemble its members, the more the more weight they
   earned: their cross-fitted models, new ones that are trained on all rows, or both.
4. If only one member is allowed, it is a network that the ensemble teaches.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ensemble_cli.datasets.groups import Groups
from ensemble_cli.errors import InputError
from ensemble_cli.methods.auto.candidates import CANDIDATES, Lesson
from ensemble_cli.methods.auto.distilling import students
from ensemble_cli.methods.auto.stack import Stack
from ensemble_cli.methods.method import Method
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members import Linked, Member, Network
from ensemble_cli.pool.fold import CROSS_FIT_PARTS, PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import Asks, together
from ensemble_cli.pool.selection import HeldOut, Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.settings import Real
from ensemble_cli.training.rows import Rows

VALIDATION_ROWS, LARGEST_PART = 3000, 20_000
"""Enough to weigh the candidates. A long table leaves out only parts that hold so many rows."""
KEPT, REFITTED = 25, 8
"""The members that a candidate with all the weight would get, of each sort."""
QUIET, LEADING, LONGER = 0.05, 0.15, 2
"""Where less than this share of a number's variance is left, rows and steps limit a network more
than noise does. Those with this much weight are then trained on all rows, so many times as long."""
DIVERGED = "auto: every model diverged. Look for extreme values in the table."


@dataclass(frozen=True, eq=False)
class Family:
    """A candidate's cross-fitted models."""

    name: str
    models: list[Member]
    outputs: np.ndarray  # (row, output), on the rows that were left out
    sharpness: float  # what calibrates its outputs, which include it

    def calibrated(self, model: Member) -> Member:
        return model if self.sharpness == 1 else Linked(model, self.sharpness)


class Auto(Method):
    """The most accurate recipe: a stack of networks, trees and a Gaussian process."""

    effort: Annotated[Real, Field(ge=0.05, le=50)] = 1.0

    follows_pool_spec = False
    estimates_itself = True
    libraries = ("scipy.linalg",)

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 4 * CROSS_FIT_PARTS

    def core_seconds(self, rows: int) -> float:
        return 0.1 * self.effort * rows**0.5

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        rows, seed = fold.rows, fold.seed.child("auto")
        repeats = max(1, int(self.effort))  # what is left of the effort lengthens the training
        parts = np.concatenate([_parts(rows, seed.rng("parts", n)) for n in range(repeats)])
        lesson = yield from Lesson.scouted(rows, ~parts, seed, self.effort / repeats)
        left_out = parts.sum(axis=0) > 0
        # A refit costs about as much as one part's candidates, and the students as all parts'.
        covered, refits, teaching = bool(left_out.all()), 0.7 / len(parts), fold.max_members == 1
        fold.ahead = refits + teaching
        tried = yield from together([each.learn(lesson, name) for name, each in CANDIDATES.items()])
        # A candidate is dropped if it diverges on any part.
        sound = {name: own for name, own in zip(CANDIDATES, tried, strict=True) if own and all(own)}
        if not sound:
            raise InputError(DIVERGED)
        families = yield [partial(_family, *each, rows, parts) for each in sound.items()]

        stack = _stack(families, rows.take(left_out), seed)
        weights, fold.ahead = stack.weights(), teaching / refits
        quiet = rows.likelihood.quadratic and stack.loss(weights) < QUIET * float(rows.target.var())
        give = partial(_members, lesson, covered, quiet, repeats)
        members = yield from together(list(map(give, families, weights, strict=True)))
        diverged = sum(own.count(None) for own in tried + members)
        grown = _grown([list(filter(None, own)) for own in members], weights, stack, left_out)
        steps = tuple(_with_stand_ins(step, families, parts) for step in grown)
        if teaching and len(steps) > 1:
            fold.ahead = 0
            source = np.arange(rows.inputs.shape[1]) if fold.source is None else fold.source
            student = yield from _distilled(lesson, steps[-1].ensemble, families, stack, source)
            steps = (student, *steps[1:])
        return replace(steps[-1], steps=steps, diverged=diverged)


def _parts(rows: Rows, rng: np.random.Generator) -> list[np.ndarray]:
    """Masks of the rows to leave out in turn. In time, only the latest rows may be."""
    if rows.groups.timed:
        return [rows.groups.last(1 / CROSS_FIT_PARTS, rng)]
    count = max(2, min(max(CROSS_FIT_PARTS, len(rows) // LARGEST_PART), rows.groups.count))
    labels = rows.groups.parts(count, rng)
    # A few groups say little, however many rows they have.
    needed = -(-VALIDATION_ROWS * count // rows.groups.count)
    return [labels == part for part in range(min(count, needed, CROSS_FIT_PARTS))]


def _family(name: str, models: list[Any], rows: Rows, parts: np.ndarray) -> Family:
    total, counts = np.zeros((len(rows), rows.likelihood.outputs)), parts.sum(axis=0)
    for model, part in zip(models, parts, strict=True):
        total[part] += model.predict(rows.inputs[part])
    seen = counts > 0
    outputs, likelihood = total[seen] / counts[seen, None], rows.likelihood
    learnt = likelihood.calibrated(
        likelihood.predictions(outputs), rows.target[seen], rows.weights_of(seen), len(rows)
    )
    sharpness = getattr(learnt, "sharpness", 1.0)
    return Family(name, models, sharpness * outputs, sharpness)


def _stack(families: list[Family], rows: Rows, seed: Seed) -> Stack:
    """Where some rows have an exact copy, as many new rows will be copies of a training row.

    Remembering a row then earns weight, though never credit in the estimate.
    """
    outputs, copied = np.array([each.outputs for each in families]), _copied(rows)
    if not copied.any():
        return Stack(outputs, rows, seed)
    as_met = outputs.copy()
    for own, family in zip(as_met, families, strict=True):
        each = [model.predict(rows.inputs[copied]) for model in family.models]
        own[copied] = family.sharpness * np.mean(each, axis=0)
    return Stack(outputs, rows, seed, as_met)


def _copied(rows: Rows) -> np.ndarray:
    """The rows with a copy, unless most have one, which comes of a design or of pasting twice."""
    ids = rows.groups.ids
    first = np.unique(ids, return_index=True)[1]
    cases = Groups.of(ids + 1j * rows.target).ids
    copied = np.bincount(cases)[cases] > 1
    repeats = not rows.groups.timed and (rows.inputs == rows.inputs[first[ids]]).all()
    return copied & bool(repeats and copied.mean() < 0.5)


def _members(
    lesson: Lesson, covered: bool, quiet: bool, repeats: int, family: Family, weight: float
) -> Asks[list[Member | None]]:
    """What a family gives the ensemble.

    `covered` says that its models left out every row, and `quiet` that the noise is below QUIET.
    """
    candidate, first = CANDIDATES[family.name], family.models[0]
    if not weight:
        return []
    models: list[Member | None] = list(family.models[: int(np.ceil(weight * KEPT * repeats))])
    longer = quiet and weight >= LEADING and not candidate.refits
    if candidate.refits or not covered or longer:
        # A linear model comes out the same every time, so one is enough.
        linear = isinstance(first, Network) and not first.shape.hidden
        count = 1 if linear else int(np.clip(round(weight * REFITTED * repeats), 1, 5 * repeats))
        again = lesson.again(count, family.models, LONGER if longer else 1)
        kept = models[:count] if longer and covered else []
        models = (yield from candidate.learn(again, family.name)) + kept
    return [model and family.calibrated(model) for model in models]


def _grown(
    families: list[list[Member]], weights: np.ndarray, stack: Stack, left_out: np.ndarray
) -> list[Selection]:
    """A good ensemble of each size, up to that of all the families' members.

    Families join in the order that lowers the cross-fitted loss most. After that, each next
    member comes from the family that has fewest for its weight.
    """
    likelihood, sizes = stack.rows.likelihood, np.array(list(map(len, families)))
    if not sizes.any():
        raise InputError(DIVERGED)
    held_out = [HeldOut(left_out, partial(likelihood.predictions, own)) for own in stack.outputs]
    counts, steps = np.zeros(len(families), int), []
    while (room := counts < sizes).any():
        if waiting := np.flatnonzero(room & (counts == 0)).tolist():
            with_each = weights * (counts + np.eye(len(families)) > 0)
            counts[waiting[int(np.argmin([stack.loss(with_each[n]) for n in waiting]))]] += 1
        else:
            counts[np.argmax(weights / (counts + 0.5) * room)] += 1
        members = [
            each for own, count in zip(families, counts, strict=True) for each in own[:count]
        ]
        owners = np.repeat(np.arange(len(counts)), counts)
        # Once all have joined, the estimate must bear the choice among all that were tried.
        rivals = stack.of(counts > 0) if (counts[sizes > 0] == 0).any() else stack
        steps.append(
            Selection(
                Ensemble.of(members, likelihood, weights[owners] / counts[owners]),
                tuple(held_out[owner] for owner in owners),
                stack.loss(weights * (counts > 0)),
                estimate=HeldOut(left_out, partial(rivals.cross_validated, len(left_out))),
                families=tuple(owners.tolist()),
            )
        )
    return steps


def _with_stand_ins(step: Selection, families: list[Family], parts: np.ndarray) -> Selection:
    weights, likelihood = (
        np.bincount(step.families, step.ensemble.weights),
        step.ensemble.likelihood,
    )
    stand_ins = [_stand_in(families, weights, number, likelihood) for number in range(len(parts))]
    return replace(step, stand_ins=tuple(zip(stand_ins, parts, strict=True)))


def _stand_in(
    families: list[Family], weights: np.ndarray, part: int, likelihood: Likelihood
) -> Ensemble:
    joined = [families[index] for index in np.flatnonzero(weights)]
    members = [each.calibrated(each.models[part]) for each in joined]
    return Ensemble.of(members, likelihood, weights[weights > 0])


def _distilled(
    lesson: Lesson, whole: Ensemble, families: list[Family], stack: Stack, source: np.ndarray
) -> Asks[Selection]:
    """A student of `whole`. For its estimate, each part has one whose teacher never saw it."""
    rows, parts = lesson.rows, ~lesson.seen
    left_out = parts.sum(axis=0) > 0
    weights = [stack.without(part[left_out], stack.seed).weights() for part in parts]
    teachers = [_stand_in(families, own, n, rows.likelihood) for n, own in enumerate(weights)]
    *stand_ins, student = yield from students(lesson, [*teachers, whole], source)
    if not (student and all(stand_ins)):
        raise InputError(DIVERGED)
    family = _family("student", stand_ins, rows, parts)
    alone = Stack(family.outputs[None], stack.rows, stack.seed)
    (step,) = _grown([[family.calibrated(student)]], np.ones(1), alone, left_out)
    return _with_stand_ins(step, [family], parts)
