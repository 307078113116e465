"""Teaching one network to predict as an ensemble does (Buciluă, Caruana and Niculescu-Mizil 2006).

The training rows alone would leave it free between them, so most of its rows are made up.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_cli.methods.auto.candidates import Lesson
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members import Member
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.training.ramps import allotted, clipped, join
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Adam, Architecture

STUDENT = Architecture(hidden=(32, 32), activation="relu")
RAMPS, FOCUS = 64, 0.35
STEPS, BATCH, RATE = 3000, 256, 0.02
"""The steps are for 1,000 rows."""
LESSON_ROWS, MOST_CELLS = 20_000, 10_000_000
REAL_SHARE = 0.25
REACH = 0.5
"""The most that a made-up row moves toward another, or takes of the cells of a third."""


def students(
    lesson: Lesson, teachers: Sequence[Ensemble], source: np.ndarray
) -> Asks[list[Member | None]]:
    """One for each of `lesson.seen`, from its own teacher, and one on all rows, from the last.

    `source` has the table's column behind each input.
    """
    rows, seed = lesson.rows, lesson.seed.child("student")
    seen = [*lesson.seen, np.ones(len(rows), bool)]
    relevances = [*lesson.relevance, lesson.relevance.mean(axis=0)]
    growth = float(np.clip((len(rows) / 1000) ** 0.5, 0.5, 10))
    count = int(min(lesson.scaled(LESSON_ROWS) * growth, MOST_CELLS / (len(source) + RAMPS)))
    epochs = max(1, round(lesson.scaled(STEPS) * growth * BATCH / count))
    training = Adam(epochs=epochs, batch=BATCH, rate=RATE, checkpoints=1)
    taught = yield [
        partial(_taught, rows.take(own), teacher, source, count, seed.rng("rows", number))
        for number, (own, teacher) in enumerate(zip(seen, teachers, strict=True))
    ]
    requests = []
    for number, (own, relevance) in enumerate(zip(taught, relevances, strict=True)):
        ramps = join(clipped(rows.inputs), allotted(rows.inputs, relevance**0.5, RAMPS))
        scales = (relevance[ramps.source].astype(np.float32) + 1e-5) ** FOCUS
        spec = NetworkSpec.of(own, STUDENT, training, replace(ramps, height=ramps.height * scales))
        once = np.ones(count, np.int32)
        requests.append(Request(spec, once, once == 0, seed.child(number)))
    return [path and path.at(-1) for path in (yield requests)]


def _taught(
    rows: Rows, teacher: Ensemble, source: np.ndarray, count: int, rng: np.random.Generator
) -> Rows:
    shares = None if rows.weights is None else rows.weights / rows.weights.sum(dtype=float)
    own, second, third = rng.choice(len(rows), (3, count), p=shares)
    inputs = made_up(rows.inputs, own, second, third, source, rng)
    taught = rows.likelihood.imitated(teacher.combine(teacher.each(inputs)))
    return replace(rows.take(own), inputs=inputs, weights=None, taught=taught)


def made_up(
    inputs: np.ndarray, own: np.ndarray, second: np.ndarray, third: np.ndarray,
    source: np.ndarray, rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """Each of the rows `own`, moved toward its `second`, and with some cells of its `third`.

    The inputs of one column change together, and a column with indicators moves all the way or not.
    """
    reach = REACH * (rng.random((len(own), 1)) > REAL_SHARE)
    toward, swapped = reach * rng.random((2, len(own), 1))
    jumps, swaps = rng.random((2, len(own), source.max() + 1), np.float32)
    two_valued = ((inputs == inputs.min(axis=0)) | (inputs == inputs.max(axis=0))).all(axis=0)
    whole = np.isin(source, source[two_valued])
    rows = inputs[own]
    rows += np.float32(toward) * (inputs[second] - rows) * ~whole
    np.copyto(rows, inputs[second], where=whole & (jumps < toward)[:, source])
    np.copyto(rows, inputs[third], where=(swaps < swapped)[:, source])
    return rows
