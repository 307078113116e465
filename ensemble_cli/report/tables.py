"""The tables of stored runs: errors with marks, decompositions, tests, and runs side by side."""

import csv
import io
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, isnan, log10, nan
from pathlib import Path

from ensemble_cli.report.formats import BEST, TIED, Format, Listing, Marked, render
from ensemble_cli.storage.run import CLASS_METRICS, CONFIG, Record, Run, to_csv

LEVEL = 0.05
LEGEND = f"{BEST} lowest {{}}; {TIED} not shown to differ from it (paired test, Holm p ≥ {LEVEL})"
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
    def of(cls, run: Run) -> "Scores":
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
                marks[name] = TIED if p >= LEVEL else ""
            marks |= {name: BEST for name, mse in errors.items() if mse == errors[best]}
        return cls(run, methods, pairs, marks)

    def column(self, name: str) -> list[float]:
        return [row.get(name, nan) for row in self.methods.values()]

    def cells(self, name: str, like: str = "") -> list[str]:
        scale = _smallest(self.column(like or self.run.loss))
        return [_number(value, scale) for value in self.column(name)]


def show(runs: Sequence[Run], format: Format, root: Path | None = None) -> str:
    """Every table of these runs. Folders are named relative to `root`."""
    if format == "csv":
        return _csv(runs, root)
    tables, groups = [], by_folder(runs, root)
    for folder, group in groups.items():
        finished = [Scores.of(run) for run in group if run.finished]
        prefix = f"{folder}/" if len(groups) > 1 and folder != "." else ""
        for scores in finished:
            tables += run_tables(scores, prefix)
        tables += across(finished, prefix) + unfinished(group, prefix)
    return render(tables, format)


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
    protocol = scores.run.record["protocol"]
    folds, repeats = protocol.get("folds", 1), protocol["repeats"]
    loss, label = scores.run.loss, loss_label(scores.run)
    means, spreads = scores.cells(loss), scores.cells(f"{loss}_sd")
    errors = [f"{mean} ± {sd}" if sd else mean for mean, sd in zip(means, spreads, strict=True)]
    columns: dict[str, Sequence[str]] = {
        f"{label} ± sd" if any(spreads) else label: list(
            map(Marked, errors, scores.marks.values())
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
    notes = [LEGEND.format(label) if folds * repeats > 1 else untested] * bool(scores.pairs)
    notes += ["balanced: accuracy as if the classes were equally common"] * (loss == "log_loss")
    if any(scores.column("diverged")):
        columns["diverged"] = [f"{value:.0f}" for value in scores.column("diverged")]
        notes.append("diverged: members that were left out, counted over all folds")
    capped, label = ("rmse", "RMSE") if loss == "mse" else (loss, label)
    if any(uncapped := scores.cells(f"uncapped_{capped}", like=capped)):
        pairs = zip(scores.column(capped), scores.column(f"uncapped_{capped}"), strict=True)
        columns[f"uncapped {label}"] = uncapped
        columns["cost of cap"] = [f"{a / b - 1:+.1%}" if 0 < b < 1e300 else "" for a, b in pairs]
        notes.append(f"cost of cap: how much max_members raises the {label}")
    count = f"{repeats} split{'s' * (repeats > 1)}" if folds == 1 else f"{folds} folds"
    count += f" × {repeats} repeats" if folds > 1 and repeats > 1 else ""
    return _by_method(f"{name}: test error over {count}", scores, columns, notes)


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


def across(group: Sequence[Scores], prefix: str = "") -> list[Listing]:
    """Runs side by side, and the ranks of the methods that all of them have."""
    if len(group) < 2:
        return []
    methods = list(dict.fromkeys(name for scores in group for name in scores.methods))
    rows = []
    for scores in group:
        marked = map(Marked, scores.cells(scores.run.loss), scores.marks.values())
        cells = dict(zip(scores.methods, marked, strict=True))
        rows.append((scores.run.name, *(cells.get(name, "") for name in methods)))
    where = f" in {prefix}" if prefix else ""
    label = loss_label(*(scores.run for scores in group))
    notes = [LEGEND.format(label), "Marks compare the methods within a run; runs are not tested."]
    if any(isnan(pair["p"]) for scores in group for pair in scores.pairs):
        notes.append(f"A run with one fold has no test, and so no {TIED}.")
    notes = notes if any(scores.pairs for scores in group) else []
    grid: list[Sequence[str]] = [("run", *methods), *rows]
    if len(group) < len(methods) and all(len(scores.run.name) <= 20 for scores in group):
        grid = list(zip(("method", *methods), *rows, strict=True))
    table = Listing(f"Test {label} of {len(group)} runs{where}", grid[0], grid[1:], notes)
    return [table, *_ranks(group, methods, f"Ranks over {len(group)} runs{where}")]


def _ranks(group: Sequence[Scores], methods: Sequence[str], title: str) -> list[Listing]:
    shared = [name for name in methods if all(name in scores.methods for scores in group)]
    if len(shared) < 2:
        return []
    ranks = dict.fromkeys(shared, 0.0)
    for scores in group:
        errors = [scores.methods[name][scores.run.loss] for name in shared]
        errors = [float("inf") if isnan(mse) else mse for mse in errors]
        for name, mse in zip(shared, errors, strict=True):
            ranks[name] += sum(other < mse for other in errors) + (errors.count(mse) + 1) / 2
    rows = [
        (
            name,
            f"{ranks[name] / len(group):.2f}",
            *(str(sum(s.marks[name] == mark for s in group)) for mark in (BEST, TIED)),
        )
        for name in sorted(shared, key=ranks.__getitem__)
    ]
    label = loss_label(*(scores.run for scores in group))
    notes = [f"Rank 1 is the lowest {label} of a run. The other columns count runs."]
    if len(shared) < len(methods):
        notes.append("Only the methods that every run has are ranked.")
    headers = ("method", "mean rank", f"lowest {label}", "not shown to differ")
    return [Listing(title, headers, rows, notes)]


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


def _csv(runs: Sequence[Run], root: Path | None) -> str:
    columns: tuple[str, ...] = (
        *SUMMARY,
        "uncapped_rmse",
        "mark",
        *TERMS,
        "folder",
        "status",
        "p_best",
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
