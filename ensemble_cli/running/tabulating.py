"""From every fold's outcomes to the contents of a run's files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_cli.analysis.decomposition import (
    decompose,
    held_out_variance,
    jackknife,
    probe_variance,
)
from ensemble_cli.analysis.outcome import CURVE_COLUMNS, Outcome
from ensemble_cli.config.schema import Config
from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.generated import PROBE_ROWS
from ensemble_cli.errors import InputError
from ensemble_cli.model.likelihoods import likelihood_of
from ensemble_cli.model.metrics import METRICS
from ensemble_cli.running.source import Source
from ensemble_cli.storage.run import CLASS_METRICS, Record, to_csv


def metric_of(config: Config, dataset: Dataset) -> str:
    """What ranks the methods in the conclusion."""
    name, target = config.metric or ("log_loss" if dataset.classes else "rmse"), dataset.target_name
    if METRICS[name].classes != bool(dataset.classes):
        fitting = [each for each in METRICS if METRICS[each].classes == bool(dataset.classes)]
        raise InputError(
            f"The metric {name} does not apply to '{target}', which holds "
            f"{'classes' if dataset.classes else 'numbers'}. Choose from: {', '.join(fitting)}."
        )
    if name == "mape" and dataset.target.min() <= 0:
        raise InputError(
            f"A percentage error needs a positive target, and '{target}' goes down to "
            f"{dataset.target.min():g}. Choose mae."
        )
    return name


@dataclass(eq=False)
class Results:
    config: Config
    source: Source
    outcomes: Mapping[str, list[Outcome]]  # by method, in the order of the protocol's places

    def __post_init__(self) -> None:
        self.places = self.source.places(self.config)
        self.dataset, self.groups = self.source.pooled
        self.likelihood = likelihood_of(self.source.dataset)
        self.test_rows, self.weights, actual, trained = [], [], [], 0
        for place in self.places:
            fold = self.source.fold(self.config, place)
            self.test_rows.append(fold.test)
            self.weights.append(fold.dataset.row_weights[fold.test])
            actual.append(fold.dataset.target[fold.test])
            trained += len(fold.train)
        self.actual = np.concatenate(actual)
        self.overlap = len(self.actual) / trained

    def each(self, method: str, figure: str) -> np.ndarray:
        """For each fold, a metric or a field of its outcome."""
        return np.array([(vars(own) | own.metrics)[figure] for own in self.outcomes[method]])

    def predicted(self, method: str) -> np.ndarray:
        """(row, value) for every tested row, in the order of `actual`."""
        pairs = zip(self.outcomes[method], self.test_rows, strict=True)
        return np.concatenate([outcome.predictions[: len(rows)] for outcome, rows in pairs])

    def predictions(self) -> tuple[Any, dict[str, np.ndarray]]:
        repeat, fold = np.repeat(self.places, list(map(len, self.test_rows)), axis=0).T
        rows, lines, positions = (
            np.concatenate(self.test_rows),
            self.dataset.lines,
            self.dataset.positions,
        )
        classes, weighted = self.source.dataset.classes, self.source.dataset.weights is not None
        predicted = np.array([self.predicted(method) for method in self.outcomes])
        return {"methods": list(self.outcomes), "classes": classes}, {
            "repeat": repeat.astype(np.int16),
            "fold": fold.astype(np.int16),
            "row": rows.astype(np.int32),
            **({} if lines is None else {"line": lines[rows].astype(np.int32)}),
            **({} if positions is None else {"position": positions[rows].astype(np.int32)}),
            "actual": self.actual,
            **({"weight": np.concatenate(self.weights)} if weighted else {}),
            "predicted": predicted if classes else predicted[..., 0],
        }

    def tables(self) -> dict[str, str]:
        summary = [self.summary(method) for method in self.outcomes]
        ranking = {
            "p_best": self.likelihood.loss_name,
            "p_metric": metric_of(self.config, self.dataset),
        }
        for column, metric in ranking.items():
            sign = -1 if metric in METRICS and METRICS[metric].higher else 1
            best = min(summary, key=lambda row: np.nan_to_num(sign * row[metric], nan=np.inf))
            p = self._against(best["method"], metric)
            summary = [row | {column: p[row["method"]]} for row in summary]
        decomposed = [self._decomposition(method) for method in self.outcomes]
        folds = [
            {
                "repeat": repeat,
                "fold": fold,
                "method": method,
                **vars(outcomes[index]),
                **outcomes[index].metrics,
            }
            for index, (repeat, fold) in enumerate(self.places)
            for method, outcomes in self.outcomes.items()
        ]
        curves = (
            {**row, **dict(zip(CURVE_COLUMNS, point, strict=True)), "members": int(point[0])}
            for row in folds
            for point in row["curve"].tolist()
        )
        compared = self._comparisons()
        metrics = CLASS_METRICS if self.source.dataset.classes else ("mse",)
        place = ("repeat", "fold", "method")
        pair = ("method", "against", "difference", "low", "high", "p", "p_equal")
        return {
            "summary": to_csv(summary, list(summary[0])),
            "folds": to_csv(folds, (*place, *metrics, "members", "stopped", "diverged")),
            "bias_variance": to_csv(decomposed, list(decomposed[0])),
            "comparisons": to_csv(compared, list(compared[0]) if compared else pair),
            "curves": to_csv(curves, (*place, *CURVE_COLUMNS)),
        }

    def summary(self, method: str) -> Record:
        row: Record = {"dataset": self.config.name, "method": method}
        row |= (
            self._class_figures(method)
            if self.source.dataset.classes
            else self._number_figures(method)
        )
        row["diverged"] = self.each(method, "diverged").sum()
        if self.config.max_members:
            uncapped = self.each(method, "uncapped_loss")
            if self.source.dataset.classes:
                row["uncapped_log_loss"] = uncapped.mean()
            else:
                row["uncapped_rmse"] = np.sqrt(uncapped).mean()
        return row

    def _number_figures(self, method: str) -> Record:
        mse, weights = self.each(method, "mse"), np.concatenate(self.weights)
        squared = np.average(mse, weights=list(map(np.sum, self.weights)))
        variance = np.cov(self.actual, aweights=weights, ddof=0)
        return {
            "mse": mse.mean(),
            "mse_sd": _spread(mse),
            "rmse": np.sqrt(mse).mean(),
            "members": self.each(method, "members").mean(),
            "rmse_sd": _spread(np.sqrt(mse)),
            "r2": 1 - squared / (float(variance) or np.nan),
            "mae": self.each(method, "mae").mean(),
            "mape": self.each(method, "mape").mean() if self.actual.min() > 0 else np.nan,
        }

    def _class_figures(self, method: str) -> Record:
        # A fold that tests one class only has no AUC.
        means = {
            name: np.ma.masked_invalid(self.each(method, name)).mean() for name in CLASS_METRICS
        }
        figures = {name: float(np.ma.filled(mean, np.nan)) for name, mean in means.items()}
        spread, members = (
            _spread(self.each(method, "log_loss")),
            self.each(method, "members").mean(),
        )
        return {
            "log_loss": figures["log_loss"],
            "log_loss_sd": spread,
            **figures,
            "members": members,
        }

    def _decomposition(self, method: str) -> Record:
        outcomes, generator = self.outcomes[method], self.source.generator
        if generator:
            variance = probe_variance(outcomes, self.config.protocol.fold_count, PROBE_ROWS)
        else:
            variance = held_out_variance(
                outcomes, self.test_rows, self.dataset.row_weights, self.likelihood
            )
        terms = decompose(outcomes, variance, generator.noise**2 if generator else None)
        return {"dataset": self.config.name, "method": method, **terms}

    def _against(self, best: str, metric: str) -> dict[str, float]:
        """Each method's p-value: from the rows' own terms, or else from the folds' figures."""
        from ensemble_cli.analysis.paired import against_best, against_best_by_folds

        metric = {"rmse": "mse", "r2": "mse"}.get(metric, metric)
        if any(metric not in each.terms for each in self.outcomes[best]):
            figures = {name: self.each(name, metric) for name in self.outcomes}
            return against_best_by_folds(figures, best, self.overlap)
        ids = self.groups.ids
        fresh = len(ids) * (self.source.generator is not None)  # each repeat has rows of its own
        places = zip(self.places, self.test_rows, strict=True)
        clusters = [ids[rows] + repeat * fresh for (repeat, _), rows in places]
        terms = {name: [o.terms[metric] for o in own] for name, own in self.outcomes.items()}
        return against_best(terms, clusters, self.weights, best, self.dataset.folds is not None)

    def _comparisons(self) -> list[Record]:
        from ensemble_cli.analysis.paired import compare

        shape = self.config.protocol.repeats, -1
        errors = {
            method: self.each(method, self.likelihood.loss_name).reshape(shape)
            for method in self.outcomes
        }
        fresh, protocol, terms = self.source.generator is not None, self.config.protocol, None
        if fresh and protocol.repeats > 2:
            terms = {
                method: jackknife(outcomes, protocol.fold_count, PROBE_ROWS)
                for method, outcomes in self.outcomes.items()
            }
        return compare(errors, self.overlap, fresh, terms)


def _spread(folds: np.ndarray) -> float:
    return folds.std(ddof=1) if len(folds) > 1 else np.nan
