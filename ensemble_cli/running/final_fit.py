"""The work of fitting a model: one method on all rows, and in folds for the error to expect."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ensemble_cli.analysis.importance import StandIn
from ensemble_cli.config.schema import Config
from ensemble_cli.methods.method import Method
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.preprocessing import Preprocessing
from ensemble_cli.pool.fold import TrainingFold
from ensemble_cli.pool.lockstep import Asks, in_lockstep
from ensemble_cli.pool.selection import Selection
from ensemble_cli.running.source import Place, Source
from ensemble_cli.running.unit import one_thread, prepare, selections
from ensemble_cli.training.batching import Advance, Order, seconds_of, train
from ensemble_cli.training.request import Request

STUDIED_ROWS = 10_000
"""Of the held-out rows, so many are used for the importances and the spread."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Predictions of rows that neither training nor selection saw."""

    rows: np.ndarray  # their indices in the data set
    predictions: np.ndarray  # (row, value)
    uncapped: np.ndarray  # (row, value), as they would be without max_members
    stand_ins: list[StandIn]

    @classmethod
    def joined(cls, parts: list[Estimate]) -> Estimate:
        rows, predictions, uncapped = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("rows", "predictions", "uncapped")
        )
        return cls(rows, predictions, uncapped, [s for part in parts for s in part.stand_ins])


@dataclass(frozen=True, eq=False)
class Fitted:
    preprocessing: Preprocessing
    ensemble: Ensemble
    families: np.ndarray  # (member,), numbered from 0
    diverged: int
    inputs: np.ndarray  # (row, feature), as it trained on them
    estimate: Estimate | None  # if the method makes its own


@dataclass(frozen=True, eq=False)
class FinalFit:
    """One method on all rows."""

    config: Config
    method: Method
    device: str = "cpu"
    threads: int = 1
    advance: Advance | None = None  # hears of shares of the work, if that is in this process

    def execute(self, source: Source) -> Fitted:
        with one_thread([self.method]):
            whole = source.whole(self.config)
            preprocessing, fold = prepare(whole, self.config, self.method)
            trainer = self._trainer(fold)
            (uncapped,) = in_lockstep([_deployed(fold, self.config, self.method)], trainer)
            chosen, inputs = uncapped.capped(self.config.max_members), fold.rows.inputs
            estimate = None
            if chosen.estimate and uncapped.estimate:
                left_out, predictions = chosen.estimate.rows, chosen.estimate.predictions
                stand_ins, places = [], np.cumsum(left_out) - 1
                for ensemble, part in chosen.stand_ins:
                    own = _studied(np.flatnonzero(part), len(chosen.stand_ins))
                    held = inputs[own], preprocessing.source, predictions[places[own]]
                    stand_ins.append(StandIn(ensemble, whole.train[own], *held))
                free = uncapped.estimate.predictions
                estimate = Estimate(whole.train[left_out], predictions, free, stand_ins)
        kinds = chosen.families or range(len(chosen.ensemble.members))
        families = np.unique(kinds, return_inverse=True)[1]
        return Fitted(preprocessing, chosen.ensemble, families, chosen.diverged, inputs, estimate)

    def _trainer(self, fold: TrainingFold) -> Callable[[Sequence[Order]], list[Any]]:
        left = 1.0

        def trainer(orders: Sequence[Order]) -> list[Any]:
            nonlocal left
            if not (self.advance and any(isinstance(order, Request) for order in orders)):
                return train(orders, self.device, self.threads)
            advance, share = self.advance, left / (1 + fold.ahead)
            left, each = left - share, share / seconds_of(orders)
            return train(orders, self.device, self.threads, lambda done: advance(done * each))

        return trainer


@dataclass(frozen=True, eq=False)
class FoldFits:
    """The same in some folds of the config's protocol, whose networks train together."""

    config: Config
    method: Method
    places: tuple[Place, ...]
    device: str = "cpu"
    threads: int = 1

    def execute(self, source: Source) -> Estimate:
        with one_thread([self.method]):
            works = [self._fit_and_predict(source, place) for place in self.places]
            trainer = partial(train, device=self.device, threads=self.threads)
            return Estimate.joined(in_lockstep(works, trainer))

    def _fit_and_predict(self, source: Source, place: Place) -> Asks[Estimate]:
        split = source.fold(self.config, place)
        preprocessing, fold = prepare(split, self.config, self.method)
        uncapped = yield from _deployed(fold, self.config, self.method)
        ensemble = uncapped.capped(self.config.max_members).ensemble
        inputs = preprocessing.encode(split.dataset.inputs[split.test])
        predictions = ensemble.predict(inputs)
        free = predictions if ensemble is uncapped.ensemble else uncapped.ensemble.predict(inputs)
        own = _studied(np.arange(len(inputs)), len(source.places(self.config)))
        held = inputs[own], preprocessing.source, predictions[own]
        return Estimate(split.test, predictions, free, [StandIn(ensemble, split.test[own], *held)])


def _deployed(fold: TrainingFold, config: Config, method: Method) -> Asks[Selection]:
    (selection,) = yield from selections(fold, config, [method])
    return selection.deployable().calibrated(fold.rows)


def _studied(rows: np.ndarray, parts: int) -> np.ndarray:
    most = -(-STUDIED_ROWS // parts)
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).permutation(rows)[:most])


def chosen_models(config: Config, source: Source) -> Iterator[dict[str, Any]]:
    """The rows of weights.csv: which of the user's models each selector keeps, given all rows."""
    with one_thread(config.methods):
        fold = prepare(source.whole(config), config, config.methods[0])[1]
        (each,) = in_lockstep([selections(fold, config, config.methods)])
    for method, selection in zip(config.methods, each, strict=True):
        ensemble: Any = selection.capped(config.max_members).ensemble
        for member, weight in (
            () if selection.lone else zip(ensemble.members, ensemble.weights, strict=True)
        ):
            yield {
                "method": method.name,
                "model": source.dataset.models[member.number],
                "weight": weight,
            }
