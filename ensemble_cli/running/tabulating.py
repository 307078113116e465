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
from ensemble_cli.datasets.generated import PROBE_ROWS
from ensemble_cli.running.source import Source
from ensemble_cli.storage.run import Record, to_csv


@dataclass(eq=False)
class Results:
    config: Config
    source: Source
    outcomes: Mapping[str, list[Outcome]]  # by method, in the order of the protocol's places

    def __post_init__(self) -> None:
        self.places = list(self.config.protocol.places())
        self.test_rows, actual, trained = [], [], 0
        for place in self.places:
            fold = self.source.fold(self.config, place)
            self.test_rows.append(fold.test)
            actual.append(fold.dataset.target[fold.test])
            trained += len(fold.train)
        self.actual = np.concatenate(actual)
        self.overlap = len(self.actual) / trained

    def each(self, method: str, figure: str) -> np.ndarray:
        return np.array([getattr(outcome, figure) for outcome in self.outcomes[method]])

    def predicted(self, method: str) -> np.ndarray:
        """For every tested row, in the order of `actual`."""
        pairs = zip(self.outcomes[method], self.test_rows, strict=True)
        return np.concatenate([outcome.predictions[: len(rows)] for outcome, rows in pairs])

    def predictions(self) -> tuple[Any, dict[str, np.ndarray]]:
        repeat, fold = np.repeat(self.places, list(map(len, self.test_rows)), axis=0).T
        rows, lines = np.concatenate(self.test_rows), self.source.dataset.lines
        return {"methods": list(self.outcomes)}, {
            "repeat": repeat.astype(np.int16),
            "fold": fold.astype(np.int16),
            "row": rows.astype(np.int32),
            **({} if lines is None else {"line": lines[rows].astype(np.int32)}),
            "actual": self.actual,
            "predicted": np.array([self.predicted(method) for method in self.outcomes]),
        }

    def tables(self) -> dict[str, str]:
        p_best = self._against_best()
        summary = [self.summary(method) | {"p_best": p_best[method]} for method in self.outcomes]
        decomposed = [self._decomposition(method) for method in self.outcomes]
        folds = [
            {"repeat": repeat, "fold": fold, "method": method, **vars(outcomes[index])}
            for index, (repeat, fold) in enumerate(self.places)
            for method, outcomes in self.outcomes.items()
        ]
        curves = (
            {**row, **dict(zip(CURVE_COLUMNS, point, strict=True)), "members": int(point[0])}
            for row in folds
            for point in row["curve"].tolist()
        )
        compared = self._comparisons()
        place = ("repeat", "fold", "method")
        pair = ("method", "against", "difference", "low", "high", "p", "p_equal")
        return {
            "summary": to_csv(summary, list(summary[0])),
            "folds": to_csv(folds, (*place, "mse", "members", "stopped", "diverged")),
            "bias_variance": to_csv(decomposed, list(decomposed[0])),
            "comparisons": to_csv(compared, list(compared[0]) if compared else pair),
            "curves": to_csv(curves, (*place, *CURVE_COLUMNS)),
        }

    def summary(self, method: str) -> Record:
        mse = self.each(method, "mse")
        squared = np.average(mse, weights=list(map(len, self.test_rows)))
        row = {
            "dataset": self.config.name,
            "method": method,
            "mse": mse.mean(),
            "mse_sd": mse.std(ddof=1) if len(mse) > 1 else np.nan,
            "rmse": np.sqrt(mse).mean(),
            "members": self.each(method, "members").mean(),
            "rmse_sd": np.sqrt(mse).std(ddof=1) if len(mse) > 1 else np.nan,
            "r2": 1 - squared / (self.actual.var() or np.nan),
            "diverged": self.each(method, "diverged").sum(),
        }
        if self.config.max_members:
            row["uncapped_rmse"] = np.sqrt(self.each(method, "uncapped_mse")).mean()
        return row

    def _decomposition(self, method: str) -> Record:
        outcomes, generator = self.outcomes[method], self.source.generator
        if generator:
            variance = probe_variance(outcomes, self.config.protocol.fold_count, PROBE_ROWS)
        else:
            variance = held_out_variance(outcomes, self.test_rows)
        terms = decompose(outcomes, variance, generator.noise**2 if generator else None)
        return {"dataset": self.config.name, "method": method, **terms}

    def _against_best(self) -> dict[str, float]:
        from ensemble_cli.analysis.paired import against_best

        ids = self.source.groups.ids
        fresh = len(ids) * (self.source.generator is not None)  # each repeat has rows of its own
        places = zip(self.places, self.test_rows, strict=True)
        clusters = [ids[rows] + repeat * fresh for (repeat, _), rows in places]
        losses = {name: [each.losses for each in own] for name, own in self.outcomes.items()}
        return against_best(losses, clusters)

    def _comparisons(self) -> list[Record]:
        from ensemble_cli.analysis.paired import compare

        shape = self.config.protocol.repeats, -1
        errors = {method: self.each(method, "mse").reshape(shape) for method in self.outcomes}
        fresh, protocol, terms = self.source.generator is not None, self.config.protocol, None
        if fresh and protocol.repeats > 2:
            terms = {
                method: jackknife(outcomes, protocol.fold_count, PROBE_ROWS)
                for method, outcomes in self.outcomes.items()
            }
        return compare(errors, self.overlap, fresh, terms)
