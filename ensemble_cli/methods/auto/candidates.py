"""The models that `auto` tries, sized to the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Protocol

import numpy as np

from ensemble_cli.model.members import Linked, Member, RadialBasis, Trees
from ensemble_cli.model.members.network import Activation, Ramps
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.seeds import Seed
from ensemble_cli.training.batching import OnDevice
from ensemble_cli.training.boosted_trees import Boosted
from ensemble_cli.training.ramps import between_quantiles, clipped, join, ramps, squashed, take
from ensemble_cli.training.ranking import highest
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Adam, Architecture, Bayesian

BAYESIAN_WEIGHTS = 300
"""In the first layer. A step's cost grows with the cube of the number of weights."""
MOST_INPUTS, MOST_RAMPS = 1000, 400
MOST_FOCUSED = 1000
"""The ramps that a network reads, if it scales them by relevance. The others would be near 0."""
FULL_EFFORT_ROWS = 10_000
"""Up to here a mini-batch grows with the rows."""
SKEWED = 0.5


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a candidate is asked to learn from."""

    rows: Rows
    seen: np.ndarray  # (model, row): the rows that each model trains on
    seed: Seed
    length: float  # of training, relative to the usual
    relevance: np.ndarray  # (part, input), from `scouted`
    like: Sequence[Member] = ()  # cross-fitted models, whose settings a refit takes over

    @classmethod
    def scouted(cls, rows: Rows, seen: np.ndarray, seed: Seed, length: float) -> Asks[Lesson]:
        """An input's relevance is what it gives a few trees on the seen rows, the most being 1."""
        scout = Boosted(depth=4, rate=0.25, trees=60, attempts=100)
        (grown,) = yield [OnDevice(partial(scout.grow, rows, seen, seed.child("scout")))]
        gains = grown[1] + 1e-30
        return cls(rows, seen, seed, length, gains / gains.max(axis=1, keepdims=True))

    def again(self, count: int, like: Sequence[Member], longer: float) -> Lesson:
        """For so many models on all rows."""
        relevance = np.resize(self.relevance, (count, self.relevance.shape[1]))
        seen, seed = np.ones((count, len(self.rows)), bool), self.seed.child("refit")
        return Lesson(self.rows, seen, seed, longer * self.length, relevance, like)

    def networks(self, specs: Sequence[NetworkSpec], name: str) -> Asks[list[Member | None]]:
        paths = yield [
            Request(spec, seen.astype(np.int32), ~seen, self.seed.child(name, number))
            for number, (spec, seen) in enumerate(zip(cycle(specs), self.seen))
        ]
        return [path and path.at(-1) for path in paths]

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.length))


class Candidate(Protocol):
    @property
    def refits(self) -> bool:
        """Whether it is worth training again on all rows, if the cross-fitted ones cover them."""

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        """A model for each of `lesson.seen`, or None where it diverged. None at all, to pass."""


@dataclass(frozen=True)
class BayesianNetwork:
    hidden: tuple[int, ...]  # tanh units
    inputs: int  # of more, it reads those that matter most
    prior: float
    epochs: int
    reach: float = 0  # of its soft clip; with none, an input may go as far again as it did

    @property
    def refits(self) -> bool:
        return not self.hidden

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        rows, outputs = lesson.rows, lesson.rows.likelihood.outputs
        most = min(self.inputs, max(1, 2 * MOST_INPUTS // (outputs + 1) - 1))
        whole = squashed(rows.inputs, self.reach) if self.reach else _widely_clipped(rows.inputs)
        chosen = [whole]
        if rows.inputs.shape[1] > most:
            chosen = [take(whole, own) for own in highest(lesson.relevance, most)]
        affordable = max(2, outputs // 2, BAYESIAN_WEIGHTS // (len(chosen[0].source) + 2))
        network = Architecture(
            hidden=(*(min(n, affordable) for n in self.hidden[:1]), *self.hidden[1:])
        )
        training = Bayesian(
            epochs=max(8, lesson.scaled(self.epochs)),
            prior=self.prior,
            checkpoints=1,
            curvature_rows=8 if self.hidden else 200,  # which keeps rare categories in view
        )
        specs = [NetworkSpec.of(rows, network, training, each) for each in chosen]
        if specs[0].shape.size > training.max_weights:  # with very many classes
            return []
        return (yield from lesson.networks(specs, name))


def _widely_clipped(inputs: np.ndarray) -> Ramps:
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    span = np.where(high > low, high - low, 1)
    return ramps(np.arange(len(low)), low - span, high + span, 1.5 * span)


@dataclass(frozen=True)
class AdamNetwork:
    hidden: tuple[int, ...]
    activation: Activation
    steps: int  # for 1,000 rows
    rate: float
    dropout: float = 0
    piecewise: bool = False  # whether it reads a piecewise-linear encoding too
    focus: float = 0  # each input is scaled by this power of its relevance

    refits = False

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        rows, (count, width) = lesson.rows, lesson.rows.inputs.shape
        embedding = squashed(rows.inputs, 4)
        if self.piecewise:
            bins = min(
                int(np.clip(32 * (count / 1000) ** 0.5, 32, 100)), max(2, MOST_RAMPS // width)
            )
            embedding = join(clipped(rows.inputs), between_quantiles(rows.inputs, bins))
        batch = min(count, int(64 * (np.clip(count, 1000, FULL_EFFORT_ROWS) / 1000) ** 0.5))
        steps = lesson.scaled(self.steps) * min(count / 300, (count / 1000) ** 0.5)
        training = Adam(
            epochs=max(1, round(steps * batch / count)),
            batch=batch,
            rate=self.rate,
            decay=0.1,
            dropout=self.dropout,
            checkpoints=1,
        )
        network = Architecture(hidden=self.hidden, activation=self.activation)
        scaled = [embedding]
        if self.focus:
            scales = (lesson.relevance[:, embedding.source].astype(np.float32) + 1e-5) ** self.focus
            scaled = [replace(embedding, height=embedding.height * own) for own in scales]
            scaled = list(map(take, scaled, highest(scales, MOST_FOCUSED), strict=True))
        specs = [NetworkSpec.of(rows, network, training, each) for each in scaled]
        return (yield from lesson.networks(specs, name))


@dataclass(frozen=True)
class BoostedTrees:
    settings: Boosted

    refits = True

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        trees, rate = lesson.scaled(self.settings.trees), self.settings.rate / lesson.length
        if like := [each for each in lesson.like if isinstance(each, Trees)]:
            trees = round(1.1 * like[0].leaves.shape[1])  # more rows bear more trees
        settings = replace(self.settings, trees=trees, rate=min(rate, 0.3))
        grow = partial(settings.grow, lesson.rows, lesson.seen, lesson.seed.child(name))
        (grown,) = yield [OnDevice(grow)]
        return grown[0]


@dataclass(frozen=True)
class GaussianProcess:
    steps: int = 30
    centres: int = 1000

    refits = True

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        from ensemble_cli.training.gaussian_process import fit_process

        rows = lesson.rows
        centres = lesson.scaled(self.centres if rows.likelihood.quadratic else self.centres // 2)
        fit = partial(fit_process, rows, lesson.scaled(self.steps), centres)
        like = [each for each in lesson.like if isinstance(each, RadialBasis)]
        each = zip(lesson.seen, lesson.relevance, cycle(like or [None]))
        return (yield [
            partial(fit, seen, relevance, lesson.seed.rng(name, number), earlier)
            for number, (seen, relevance, earlier) in enumerate(each)
        ])  # fmt: skip


@dataclass(frozen=True)
class OnLogarithm:
    """Another candidate, on a skewed number made symmetric by log(distance from its end + c)."""

    inner: Candidate

    @property
    def refits(self) -> bool:
        return self.inner.refits

    def learn(self, lesson: Lesson, name: str) -> Asks[list[Member | None]]:
        rows, skew = lesson.rows, _skew(lesson.rows.target)
        if not rows.likelihood.quadratic or abs(skew) < SKEWED:
            return []
        sign = float(np.sign(skew))
        end = float((sign * rows.target).min())
        distances = sign * rows.target.astype(float) - end
        c = float(min(np.geomspace(0.2, 5, 8), key=lambda c: abs(_skew(np.log(distances + c)))))
        logs = np.log(distances + c)
        shift, gain, most = float(logs.mean()), float(logs.std()), float(logs.max())
        like = [each for each in lesson.like if isinstance(each, Linked)]
        symmetric = replace(rows, target=((logs - shift) / gain).astype(np.float32))
        inner = replace(lesson, rows=symmetric, like=[each.inner for each in like])
        models = yield from self.inner.learn(inner, name)
        if like:
            return [model and replace(like[0], inner=model) for model in models]
        # The exponential of a mean is below the mean, by a factor that the held-out rows show.
        plain = [Linked(m, gain, shift, (1.0, most, 0.0)) if m else None for m in models]
        actual = predicted = 1e-30
        for model, out in zip(plain, ~lesson.seen, strict=True):
            if model:
                actual += rows.weighted(distances[out] + c, out).sum()
                predicted += rows.weighted(model.predict(rows.inputs[out])[:, 0], out).sum()
        back = sign * float(actual / predicted), most, sign * (end - c)
        return [model and replace(model, exponential=back) for model in plain]


def _skew(values: np.ndarray) -> float:
    centred = values - values.mean(dtype=float)
    return float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 or 1))


CANDIDATES: dict[str, Candidate] = {  # the slowest first, so that threads end together
    "supple": BayesianNetwork(hidden=(12, 6), inputs=32, prior=0.3, epochs=50, reach=8),
    "fine": AdamNetwork((64, 64), "relu", steps=1500, rate=0.02, piecewise=True, focus=0.5),
    "wide": AdamNetwork((96, 96), "relu", steps=1000, rate=0.02, dropout=0.03, focus=0.4),
    "smooth": AdamNetwork((64, 64, 64), "silu", steps=1000, rate=0.02),
    "gentle": BayesianNetwork(hidden=(12,), inputs=16, prior=6, epochs=30, reach=4),
    "linear": BayesianNetwork(hidden=(), inputs=MOST_INPUTS, prior=1, epochs=15),
    "greedy trees": BoostedTrees(Boosted(depth=6, rate=0.07, trees=1500, attempts=20)),
    "deep trees": BoostedTrees(Boosted(depth=8, rate=0.1, trees=600, attempts=6)),
    "random trees": BoostedTrees(Boosted(depth=4, rate=0.05, trees=1200, attempts=5)),
    "process": GaussianProcess(),
    "log process": OnLogarithm(GaussianProcess()),
}
