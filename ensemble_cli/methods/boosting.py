"""AdaBoost.R2 with the linear loss (Drucker 1997) and, for classes, SAMME (Zhu et al. 2009)."""

from dataclasses import dataclass, replace

import numpy as np

from ensemble_cli.methods.method import Method
from ensemble_cli.model.ensemble import Combiner
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.training.rows import Rows


@dataclass(frozen=True, eq=False)
class Verdict:
    """What one round's network earns, and how it changes the rows' chances."""

    vote: float = 0.0  # none, if it is too weak
    factors: np.ndarray | float = 1.0
    stopped: str = ""


def adaboost_r2(outputs: np.ndarray, rows: Rows, shares: np.ndarray) -> Verdict:
    """The rows' `shares` sum to 1."""
    sizes = np.abs(rows.likelihood.residuals(outputs, rows.target), dtype=float)
    losses = sizes / (sizes.max() or 1)
    if (mean_loss := shares @ losses) >= 0.5:
        return Verdict(stopped="mean loss reached 0.5")
    beta = max(mean_loss / (1 - mean_loss), np.finfo(float).tiny)
    return Verdict(np.log(1 / beta), beta ** (1 - losses), "" if mean_loss else "no error left")


def samme(outputs: np.ndarray, rows: Rows, shares: np.ndarray) -> Verdict:
    probabilities = rows.likelihood.predictions(outputs)
    classes, wrong = probabilities.shape[1], probabilities.argmax(axis=1) != rows.target
    if (error := shares @ wrong) >= 1 - 1 / classes:
        return Verdict(stopped="no better than chance")
    if not error:
        return Verdict(1.0, stopped="no error left")
    vote = np.log((1 - error) / error) + np.log(classes - 1)
    return Verdict(vote, np.exp(vote * wrong))


class Boosting(Method):
    """Train each network on the rows that those before it got wrong; take a median or a vote."""

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 1

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        rows, usable = fold.rows, ~fold.set_aside
        judged = rows.take(usable)
        judge = adaboost_r2 if rows.likelihood.quadratic else samme
        chances = usable / usable.sum()  # (row,); training adds the rows' own weights
        requests, trained, stopped = [], [], ""
        votes: list[float] = []
        for round_ in range(fold.pool_spec.members):
            seed = fold.seed.child("boosting", round_)
            counts = rows.groups.bootstrap(chances, seed.rng("resample"))
            requests.append(fold.request(round_, counts, seed))
            trained += yield requests[-1:]
            if trained[-1] is None:
                continue

            (best,) = Pool(rows, seed, requests[-1:], trained[-1:]).best.checkpoints
            trained[-1] = trained[-1].at(np.array([best]))  # no other checkpoint is needed later
            outputs = trained[-1].at(0).predict(judged.inputs)
            shares = judged.weighted(chances[usable])
            shares = shares if rows.weights is None else shares / shares.sum()
            verdict = judge(outputs, judged, shares)
            if verdict.vote:
                votes.append(verdict.vote)
            elif votes:
                del requests[-1], trained[-1]
            if verdict.stopped:
                stopped = f"{verdict.stopped} in round {round_ + 1}"
                break
            changed = chances[usable] * verdict.factors
            chances[usable] = np.maximum(changed / changed.sum(), np.finfo(float).eps)

        pool = Pool(rows, fold.seed, requests, trained)
        combiner: Combiner = "median" if rows.likelihood.quadratic else "vote"
        return replace(pool.best.grow(range(len(pool)), votes or None, combiner), stopped=stopped)
