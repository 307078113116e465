"""What one method achieved on one fold, in the target's own units."""

from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members import Member
from ensemble_cli.pool.selection import Selection

CURVE_COLUMNS = ("members", "validation", "test", "correlation", "opposite")


@dataclass(frozen=True, eq=False)
class Outcome:
    """The last four figures are squared errors, on the probe set or else on the test rows."""

    predictions: np.ndarray  # (row, value), on the test rows and then on the probe set
    terms: dict[str, np.ndarray]  # (test row,) for each metric that is a mean over rows
    curve: np.ndarray  # (step, CURVE_COLUMNS)
    metrics: dict[str, float]
    uncapped_loss: float  # what the loss would be without max_members
    members: float
    stopped: str
    diverged: int
    error: float
    member_error: float  # the members' weighted mean error, for averaging ensembles
    diversity: float  # what their combination gains on that
    spread: float  # their spread if members are scored alone, and otherwise 0


@dataclass(eq=False)
class Scorer:
    """Scores methods on one fold. A member that several of them chose predicts once."""

    likelihood: Likelihood
    inputs: np.ndarray  # encoded: the test rows, then the probe set
    target: np.ndarray  # observed on the test rows, then the true function on the probe set
    weights: np.ndarray  # of the test rows
    _predictions: dict[Member, np.ndarray] = field(default_factory=dict)

    def score(self, selection: Selection, most: int | None = None) -> Outcome:
        ensemble, lone = selection.capped(most).ensemble, selection.lone
        test, finish = slice(len(self.weights)), ensemble.likelihood.finish
        each = finish(self._members(ensemble)) if lone else self._members(ensemble)
        mixed = ensemble.combine(each)
        predictions = mixed if lone else finish(mixed)
        scored = each if lone else predictions[None]
        observed = self.likelihood.observed(self.target)
        member_error = diversity = np.nan
        if ensemble.combiner == "mean":
            member_error = ensemble.weights @ self._error(each - observed)
            diversity = ensemble.weights @ self._error(each - mixed)
            # With what bounds or calibration gain, so that the terms still add up.
            diversity += self._error(mixed - observed) - self._error(predictions - observed)
        metrics = self.likelihood.metrics(scored[:, test], self.target[test], self.weights)
        uncut = ensemble is selection.ensemble
        terms = self.likelihood.terms(scored[:, test], self.target[test])
        return Outcome(
            predictions=predictions,
            terms={name: each.mean(axis=0) for name, each in terms.items()},
            curve=self._curve(selection.steps),
            metrics=metrics,
            uncapped_loss=(
                metrics[self.likelihood.loss_name] if uncut else self._loss(selection.ensemble)
            ),
            members=1 if lone else len(ensemble.members),
            stopped=selection.stopped,
            diverged=selection.diverged,
            error=float(self._error(scored - observed).mean()),
            member_error=float(member_error),
            diversity=0.0 if lone else float(diversity),
            spread=float(diversity) if lone else 0.0,
        )

    def _members(self, ensemble: Ensemble, rows: slice = slice(None)) -> np.ndarray:
        for member in ensemble.members:
            if member not in self._predictions:
                self._predictions[member] = self.likelihood.predictions(member.predict(self.inputs))
        return np.array([self._predictions[member][rows] for member in ensemble.members])

    def _error(self, differences: np.ndarray) -> np.ndarray:
        """The mean square of (..., row, value) over the rows that the decompositions study."""
        squares, tested = self.likelihood.squares(differences), len(self.weights)
        if len(self.target) > tested:
            return squares[..., tested:].mean(axis=-1)
        return squares @ self.weights / self.weights.sum()

    def _loss(self, ensemble: Ensemble) -> float:
        test = slice(len(self.weights))
        predictions = ensemble.likelihood.finish(ensemble.combine(self._members(ensemble, test)))
        losses = self.likelihood.losses(self.likelihood.misses(predictions, self.target[test]))
        return float(losses @ self.weights / self.weights.sum())

    def _curve(self, steps: tuple[Selection, ...]) -> np.ndarray:
        points = [
            (
                len(step.ensemble.members),
                step.validation * self.likelihood.loss_unit,
                self._loss(step.ensemble),
                step.correlation,
                step.opposite,
            )
            for step in steps
        ]
        return np.array(points).reshape(-1, len(CURVE_COLUMNS))
