"""A run for someone who must choose: its methods in order, and which to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan, nan

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.model.metrics import METRICS
from ensemble_cli.report.formats import BEST, TIED, Listing, Marked, figure, listed
from ensemble_cli.report.tables import Scores, tested_over


@dataclass(frozen=True)
class Ranking:
    scores: Scores
    metric: str
    order: list[str]  # labels, the best first

    @classmethod
    def of(cls, scores: Scores) -> Ranking:
        metric = scores.run.record.get("metric", "rmse" if scores.run.loss == "mse" else "log_loss")
        sign = -1 if METRICS[metric].higher else 1
        values = {name: sign * row[metric] for name, row in scores.methods.items()}
        return cls(
            scores, metric, sorted(values, key=lambda m: inf if isnan(values[m]) else values[m])
        )

    def value(self, label: str) -> float:
        return self.scores.methods[label][self.metric]

    def mark(self, label: str) -> str:
        if self.value(label) == self.value(self.order[0]):
            return BEST
        p = self.scores.methods[label].get("p_metric")
        return TIED * bool(self.scores.marks[label] if p is None else p >= CHANCE)

    @property
    def tested(self) -> bool:
        rows = self.scores.methods.values()
        p = [row.get("p_metric", nan) for row in rows] + [pair["p"] for pair in self.scores.pairs]
        return not all(map(isnan, p))

    def kind(self, label: str) -> str:
        return self.scores.run.record["methods"][label]

    @property
    def recommended(self) -> str | None:
        """The best that a model file can hold."""
        known = (label for label in self.order if self.kind(label) in METHODS)
        return next((label for label in known if METHODS[self.kind(label)].saves), None)

    def _named(self, label: str) -> str:
        return f"{label} ({figure(self.value(label), METRICS[self.metric].form)})"

    def conclusion(self) -> str:
        (best, *others), metric = self.order, METRICS[self.metric]
        value = figure(self.value(best), metric.form)
        if not others:
            return f"{best} has the {metric.label} {value}."
        said = [
            f"{best} has the {'highest' if metric.higher else 'lowest'} {metric.label}, {value}."
        ]
        tied = [label for label in others if self.mark(label)]
        if not self.tested:
            said.append(f"Next is {self._named(others[0])}; one fold allows no test of the gap.")
        elif not tied:
            said.append(
                f"It is ahead of all others by more than chance; next is {self._named(others[0])}."
            )
        elif len(tied) == len(others) > 1:
            said.append("None of the others is shown to differ from it.")
        else:
            said.append(f"It is not shown to differ from {listed(tied)}.")
        for label in (label for label in others if self.kind(label) == "linear" and self.tested):
            if label in tied:
                said.append(f"If a simple model is worth more to you, {self._named(label)} may do.")
            elif label != others[0]:
                said.append(f"{self._named(label)} is clearly worse.")
        if self.scores.methods[best].get("r2", 1) <= 0:
            said.append("No method does better than predicting the mean.")
        return " ".join(said)

    def listing(self, more: Sequence[str] = ()) -> Listing:
        scores, run = self.scores, self.scores.run
        columns: dict[str, list[str]] = {}
        for name in dict.fromkeys([self.metric, *METRICS]):
            form = METRICS[name].form
            cells = (
                [figure(v, form) for v in scores.column(name)] if form else scores.cells(name, name)
            )
            columns[METRICS[name].label] = cells
        columns["members"] = [f"{value:.1f}" for value in scores.column("members")]
        columns |= (cap := scores.cap_columns())
        columns["diverged"] = [f"{value:.0f}" * bool(value) for value in scores.column("diverged")]
        columns = {header: cells for header, cells in columns.items() if any(cells)}
        cells_of = dict(zip(scores.methods, zip(*columns.values(), strict=True), strict=True))
        rows = [(m, Marked(cells_of[m][0], self.mark(m)), *cells_of[m][1:]) for m in self.order]
        legend = (
            f"{BEST} best" + f"; {TIED} not shown to differ from it (paired test)" * self.tested
        )
        notes = [legend] * (len(rows) > 1)
        if run.loss == "mse":
            units = f"RMSE and MAE are in the unit of {run.record['data']['target']}"
            notes.append(units + "; MAPE is the mean percentage error" * ("MAPE" in columns))
        notes += ["cost of cap: how much max_members raises the error"] * bool(cap)
        title = f"{run.name}: test error {tested_over(run)}"
        return Listing(title, ("method", *columns), rows, [*notes, "", self.conclusion(), *more])
