"""What held-out rows tell of a fitted model: its error, its spread, and what it has learnt."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from ensemble_cli.analysis.checks import checks
from ensemble_cli.analysis.effects import effects
from ensemble_cli.analysis.importance import loss_rises
from ensemble_cli.analysis.spreading import learn_spread
from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.model.forecast import Forecast, Uncertainty
from ensemble_cli.model.insight import Insight
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.model import Predictor
from ensemble_cli.running.final_fit import Estimate, Fitted
from ensemble_cli.running.source import Fold

LEAST_EFFECT = 0.01
"""As a share of the squared error. No input is so idle that any value of it is safe."""


def appraised(
    bare: Predictor,
    whole: Fold,
    fitted: Fitted,
    estimate: Estimate,
    calibrate: bool,
    threads: Executor,
) -> Predictor:
    """The predictor with its inputs' importance and, to `calibrate`, with all the rest."""
    dataset, likelihood, stand_ins = whole.dataset, bare.ensemble.likelihood, estimate.stand_ins
    loss, rises = loss_rises(stand_ins, dataset, whole.seed.rng("importance"), threads)
    importance = rises if bare.classes else np.sqrt(np.maximum(loss + rises, 0)) - np.sqrt(loss)
    if not calibrate:
        return replace(bare, insight=Insight(importance))

    tested = dataset.where(estimate.rows).normalised()
    misses = np.abs(likelihood.misses(estimate.predictions, tested.target))
    independent = whole.groups.take(estimate.rows).count
    uncertainty = Uncertainty(HeldOutErrors.of(misses, tested.row_weights, independent))
    rows = np.concatenate([each.rows for each in stand_ins])
    studied, scales = dataset.where(rows).normalised(), np.empty((0, 2))
    if not bare.classes:
        kinds = np.arange(fitted.families.max() + 1)[:, None]
        spread, scales = learn_spread(
            stand_ins,
            studied,
            whole.groups.take(rows),
            inputs=fitted.inputs[np.searchsorted(whole.train, rows)].astype(float),
            trained=fitted.inputs,
            source=bare.preprocessing.source,
            families=(fitted.families == kinds) * bare.ensemble.weights,
            variances=np.maximum(rises / 2, LEAST_EFFECT * loss),  # shuffling costs it twice
            rng=whole.seed.rng("spread"),
        )
        uncertainty = replace(uncertainty, spread=spread)
    predictions = np.concatenate([each.predictions for each in stand_ins])
    held_out = Forecast(predictions, scales, likelihood, uncertainty)
    insight = Insight(
        importance,
        effects(bare, dataset.where(whole.train), importance, whole.seed.rng("effects"), threads),
        checks(held_out, studied.target, studied.row_weights),
    )
    about = bare.about | {"expected": _expected(likelihood, tested, estimate)}
    return replace(bare, about=about, uncertainty=uncertainty, insight=insight)


def _expected(likelihood: Likelihood, tested: Dataset, estimate: Estimate) -> dict[str, float]:
    actual, weights = tested.target, tested.row_weights
    mean = np.average(likelihood.observed(actual), axis=0, weights=weights)

    def loss(predictions: np.ndarray) -> float:
        return float(likelihood.mean_loss(likelihood.misses(predictions, actual), weights))

    return {
        **likelihood.metrics(estimate.predictions, actual, weights),
        "uncapped_loss": loss(estimate.uncapped),
        "guessing_loss": loss(np.tile(mean, (len(actual), 1))),
        "rows": len(actual),
    }
