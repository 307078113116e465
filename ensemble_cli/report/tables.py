"""The tables of stored runs: errors with marks, decompositions and tests."""

import csv
import io
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, isnan, log10, nan
from pathlib import Path

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.report.formats import BEST, TIED, Listing, Marked
from ensemble_cli.storage.run import CLASS_METRICS, CONFIG, Record, Run, to_csv

LEGEND = f"{BEST} lowest {{}}; {TIED} not shown to differ from it (paired test, Holm p ≥ {CHANCE})"
LOSSES = {"mse": "MSE", "log_loss": "log loss"}
BESIDE_LOG_LOSS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced",
    "auc": "AUC",
    "brier": "Brier",
}
SUMMARY = ("dataset", "method", "mse", "mse_sd", "rmse", "members", "rmse_sd", "r2", "diverged")
TERMS = ("error", "noise", "bias2", "variance", "member_error", "diversity")


@dataclass(frozen=True, eq=False)
class Scores:
    """What a finished run's small tables hold. An empty cell is NaN."""

    run: Run
    methods: dict[str, Record]  # summary.csv and bias_variance.csv
    pairs: list[Record]  # comparisons.csv
    marks: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> Scores:
        both = zip(_read(run, "summary"), _read(run, "bias_variance"), strict=True)
        methods = {summary["method"]: summary | terms for summary, terms in both}
        pairs = _read(run, "comparisons")
        errors = {name: row[run.loss] for name, row in methods.items() if isfinite(row[run.loss])}
        marks = dict.fromkeys(methods, "")
        if errors and len(methods) > 1:
            best = min(errors, key=errors.__getitem__)
            # A run that was stored without the rows' test has only that over folds.
            by_folds = {frozenset((pair["method"], pair["against"])): pair["p"] for pair in pairs}
            for name, row in methods.items():
                p = row.get("p_best", by_folds.get(frozenset((name, best)), nan))
                marks[name] = TIED if p >= CHANCE else ""
            marks |= {name: BEST for name, mse in errors.items() if mse == errors[best]}
        return cls(run, methods, pairs, marks)

    def column(self, name: str) -> list[float]:
        return [row.get(name, nan) for row in self.methods.values()]

    def cells(self, name: str, like: str = "") -> list[str]:
        scale = _smallest(self.column(like or self.run.loss))
        return [_number(value, scale) for value in self.column(name)]

    def cap_columns(self) -> dict[str, list[str]]:
        """With max_members: the error without it, and how much it adds."""
        name, label = ("rmse", "RMSE") if self.run.loss == "mse" else ("log_loss", "log loss")
        if not any(uncapped := self.cells(f"uncapped_{name}", like=name)):
            return {}
        pairs = zip(self.column(name), self.column(f"uncapped_{name}"), strict=True)
        costs = [f"{a / b - 1:+.1%}" if 0 < b < 1e300 else "" for a, b in pairs]
        return {f"uncapped {label}": uncapped, "cost of cap": costs}


def by_folder(runs: Sequence[Run], root: Path | None) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        parent = run.folder if run.folder == root else run.folder.parent
        groups.setdefault(_relative(parent, root), []).append(run)
    return groups


def run_tables(scores: Scores, prefix: str = "") -> list[Listing]:
    name = prefix + scores.run.name
    return [_errors(scores, name), *_decomposition(scores, name)]


def term_labels(run: Run) -> tuple[str, str]:
    """What the columns `bias2` and `variance` measure."""
    generated = run.record["data"]["generated"]
    return ("bias²", "variance") if generated else ("bias² + noise", "variance between repeats")


def loss_label(*runs: Run) -> str:
    return " or ".join(dict.fromkeys(LOSSES[run.loss] for run in runs))


def _errors(scores: Scores, name: str) -> Listing:
    loss, label = scores.run.loss, loss_label(scores.run)
    means, spreads = scores.cells(loss), scores.cells(f"{loss}_sd")
    errors = [f"{mean} ± {sd}" if sd else mean for mean, sd in zip(means, spreads, strict=True)]
    columns: dict[str, Sequence[str]] = {
        f"{label} ± sd" if any(spreads) else label: list(
            map(Marked, errors, scores.marks.values(), strict=True)
        ),
        "RMSE": scores.cells("rmse", like="rmse"),
        "R²": [_number(value, 1, exact=False) for value in scores.column("r2")],
        **{
            header: [_number(value, 1, exact=False) for value in scores.column(name)]
            for name, header in BESIDE_LOG_LOSS.items()
        },
        "members": [f"{value:.1f}" for value in scores.column("members")],
    }
    untested = f"{BEST} lowest {label}. One fold allows no test."
    tested = any(spreads) or not all(map(isnan, scores.column("p_best")))
    notes = [LEGEND.format(label) if tested else untested] * bool(scores.pairs)
    notes += ["balanced: accuracy as if the classes were equally common"] * (loss == "log_loss")
    if any(scores.column("diverged")):
        columns["diverged"] = [f"{value:.0f}" for value in scores.column("diverged")]
        notes.append("diverged: members that were left out, counted over all folds")
    if cap := scores.cap_columns():
        columns |= cap
        notes.append(
            f"cost of cap: how much max_members raises the {'RMSE' if loss == 'mse' else label}"
        )
    return _by_method(f"{name}: test error {tested_over(scores.run)}", scores, columns, notes)


def tested_over(run: Run) -> str:
    protocol = run.record["protocol"]
    folds, repeats = protocol.get("folds", 1), protocol["repeats"]
    if protocol.get("test"):
        return f"on {protocol['test']}"
    count = f"{repeats} split{'s' * (repeats > 1)}" if folds == 1 else f"{folds} folds"
    return f"over {count}" + f" × {repeats} repeats" * (folds > 1 and repeats > 1)


def _decomposition(scores: Scores, name: str) -> list[Listing]:
    bias, variance = term_labels(scores.run)
    labels = ("error", "noise", bias, variance, "member error", "diversity")
    columns = {label: scores.cells(t, "error") for label, t in zip(labels, TERMS, strict=True)}
    generated, split = scores.run.record["data"]["generated"], any(columns[variance])
    sums = [f"noise + {bias} + {variance}" if generated else f"({bias}) + {variance}"] * split
    sums += ["member error − diversity"] * any(columns["diversity"])
    notes = [" = ".join(["error", *sums])]
    if generated:
        notes.append("Measured on a probe set, so the error differs a little from the test error.")
    if not split:
        notes.append("Bias and variance need rows that two repeats test: raise protocol.repeats.")
    whole = "error" if scores.run.loss == "mse" else "Brier score"
    return [_by_method(f"{name}: parts of the {whole}", scores, columns, notes)] if sums else []


def _by_method(
    title: str, scores: Scores, columns: Mapping[str, Sequence[str]], notes: list[str]
) -> Listing:
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    rows = list(zip(scores.methods, *filled.values(), strict=True))
    return Listing(title, ("method", *filled), rows, notes)


def comparisons(scores: Scores) -> list[Listing]:
    scale = _smallest(scores.column(scores.run.loss))
    rows = [
        (
            pair["method"],
            pair["against"],
            *(_number(pair[name], scale) for name in ("difference", "low", "high")),
            *("<0.001" if p < 0.001 else _number(p, 1) for p in (pair["p"], pair["p_equal"])),
        )
        for pair in scores.pairs
        if not isnan(pair["p"])
    ]
    headers = ("method", "against", "difference", "low", "high", "p", "p equal")
    notes = (
        f"difference: the method's {loss_label(scores.run)} minus the other's; low to high is its "
        "own 95% interval.",
        "A small p shows that they differ, and a small p equal that they are within 5% of each "
        "other. Both have Holm's correction over all pairs; the intervals have none.",
    )
    return [Listing(f"{scores.run.name}: paired tests", headers, rows, notes, 2)] if rows else []


def unfinished(group: Sequence[Run], prefix: str = "") -> list[Listing]:
    runs = [run for run in group if not run.finished]
    if not runs:
        return []
    config, out = (shlex.quote(str(p)) for p in (runs[0].folder / CONFIG, runs[0].folder.parent))
    notes = (
        "Repeat the command to go on from the work that is stored, or run the folder's config:",
        f"  ensemble run {config} --out {out}",
    )
    rows = [(prefix + run.name, "unfinished") for run in runs]
    return [Listing("Runs without results", ("run", "status"), rows, notes)]


def as_csv(runs: Sequence[Run], root: Path | None) -> str:
    columns: tuple[str, ...] = (
        *SUMMARY,
        "uncapped_rmse",
        "mark",
        *TERMS,
        "folder",
        "status",
        "p_best",
        "mae",
        "mape",
        "p_metric",
    )
    if any(run.loss == "log_loss" for run in runs):
        columns += (*CLASS_METRICS, "log_loss_sd", "uncapped_log_loss")
    words, rows = {BEST: "best", TIED: "not shown to differ", "": ""}, []
    for run in runs:
        about = {"dataset": run.name, "folder": _relative(run.folder, root)}
        blank = {**dict.fromkeys(columns, ""), "status": run.record["status"]}
        if not run.finished:
            rows.append(blank | about)
            continue
        scores = Scores.of(run)
        for name, row in scores.methods.items():
            extras = {"mark": words[scores.marks[name]], "diverged": int(row["diverged"])}
            rows.append(blank | row | about | extras)
    return to_csv(rows, columns)


def _read(run: Run, table: str) -> list[Record]:
    """Like `run.table`, without the time that pandas takes to load."""
    labels = list(run.record["methods"])
    stored = dict(zip(next(csv.reader(io.StringIO(to_csv([], labels)))), labels, strict=True))
    return [
        {
            column: stored[cell] if column in ("method", "against") else float(cell or nan)
            for column, cell in row.items()
            if column != "dataset"
        }
        for row in csv.DictReader(io.StringIO(run.content(f"{table}.csv").decode()))
    ]


def _relative(folder: Path, root: Path | None) -> str:
    return Path(os.path.relpath(folder, root) if root else folder).as_posix()


def _smallest(values: Sequence[float]) -> float:
    return min((value for value in values if isfinite(value) and value > 0), default=1)


def _number(value: float, scale: float, exact: bool = True) -> str:
    """With the decimals that give `scale` four digits. If `exact`, only zero is shown as zero."""
    if not isfinite(value):
        return "" if isnan(value) else str(value)
    decimals = max(0, 3 - floor(log10(scale)))
    if decimals > 6 or max(scale, abs(value)) >= 1e6:
        return f"{value:.3e}" if value else "0"
    if exact and value and not round(value, decimals):
        return f"{value:.0e}"
    return f"{value:z.{decimals}f}"
