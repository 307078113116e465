"""What one method achieved on one fold, in the target's own units."""

from dataclasses import dataclass, field

import numpy as np

from ensemble_cli.methods.method import Predictor
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network
from ensemble_cli.model.preprocessing import Preprocessing
from ensemble_cli.pool.stopped import Selection

CURVE_COLUMNS = ("members", "validation", "test", "correlation", "opposite")


@dataclass(frozen=True, eq=False)
class Outcome:
    """The last four figures are on the probe set if there is one, and else on the test rows."""

    predictions: np.ndarray  # on the test rows, then on the probe set
    losses: np.ndarray  # on the test rows
    curve: np.ndarray  # (step, CURVE_COLUMNS)
    mse: float
    uncapped_mse: float  # what `mse` would be without max_members
    members: float
    stopped: str
    diverged: int
    error: float
    member_error: float  # the members' weighted mean error, for averaging ensembles
    diversity: float  # their weighted spread around their mean
    spread: float  # that spread if members are scored alone, and otherwise 0


@dataclass(eq=False)
class Scorer:
    """Scores methods on one fold. A network that several of them chose predicts once."""

    preprocessing: Preprocessing
    inputs: np.ndarray  # encoded: the test rows, then the probe set
    target: np.ndarray  # observed on the test rows, then the true function on the probe set
    tested: int  # how many are test rows
    _outputs: dict[Network, np.ndarray] = field(default_factory=dict)

    def score(
        self, fitted: Selection | Predictor, most: int | None = None, lone: bool = False
    ) -> Outcome:
        test = slice(self.tested)
        studied = slice(self.tested, None) if len(self.target) > self.tested else test
        if not isinstance(fitted, Selection):
            predictions = self.preprocessing.decode_target(fitted.predict(self.inputs))
            predictions = self.preprocessing.bound(predictions)
            mse, error = self._error(predictions, test), self._error(predictions, studied)
            return Outcome(
                predictions, self._losses(predictions), self._curve(()), mse, mse, 1, "", 0, error,
                np.nan, np.nan, 0,
            )  # fmt: skip

        ensemble = fitted.ensemble if lone else fitted.capped(most).ensemble
        each = self._members(ensemble, slice(None))
        if lone:
            each = self.preprocessing.bound(each)
        predictions = self.preprocessing.bound(unbounded := ensemble.combine(each))
        member_error = diversity = np.nan
        if ensemble.combiner == "mean":
            weights, own = ensemble.weights, each[:, studied]
            member_error = weights @ np.mean((own - self.target[studied]) ** 2, axis=1)
            diversity = weights @ np.mean((own - unbounded[studied]) ** 2, axis=1)
            # With what the bounds gain, so that the terms still add up.
            diversity += self._error(unbounded, studied) - self._error(predictions, studied)
        scored = each if lone else predictions
        mse = self._error(scored, test)
        return Outcome(
            predictions=predictions,
            losses=self._losses(scored),
            curve=self._curve(fitted.steps),
            mse=mse,
            uncapped_mse=mse if ensemble is fitted.ensemble else self._test_error(fitted.ensemble),
            members=1 if lone else len(ensemble.members),
            stopped=fitted.stopped,
            diverged=fitted.diverged,
            error=self._error(scored, studied),
            member_error=float(member_error),
            diversity=0.0 if lone else float(diversity),
            spread=float(diversity) if lone else 0.0,
        )

    def _members(self, ensemble: Ensemble, rows: slice) -> np.ndarray:
        for network in ensemble.members:
            if network not in self._outputs:
                outputs = network.predict(self.inputs)
                self._outputs[network] = self.preprocessing.decode_target(outputs)
        return np.array([self._outputs[network][rows] for network in ensemble.members])

    def _losses(self, predictions: np.ndarray) -> np.ndarray:
        errors = np.atleast_2d(predictions)[:, : self.tested] - self.target[: self.tested]
        return np.mean(errors**2, axis=0)

    def _error(self, predictions: np.ndarray, rows: slice) -> float:
        errors = (predictions[..., rows] - self.target[rows]).ravel()
        return float(errors @ errors) / len(errors)

    def _test_error(self, ensemble: Ensemble) -> float:
        test = slice(self.tested)
        predictions = ensemble.combine(self._members(ensemble, test))
        return self._error(self.preprocessing.bound(predictions), test)

    def _curve(self, steps: tuple[Selection, ...]) -> np.ndarray:
        scale = self.preprocessing.target_spread**2
        points = [
            (
                len(step.ensemble.members),
                step.validation * scale,
                self._test_error(step.ensemble),
                step.correlation,
                step.opposite,
            )
            for step in steps
        ]
        return np.array(points).reshape(-1, len(CURVE_COLUMNS))
