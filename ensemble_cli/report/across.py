"""A folder's runs side by side: errors and sizes, and the methods' ranks within each setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from string import ascii_letters

import numpy as np

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.analysis.ranks import Ranks
from ensemble_cli.report.formats import BEST, TIED, Listing, Marked, listed, p_value
from ensemble_cli.report.tables import LEGEND, Scores, loss_label
from ensemble_cli.storage.run import Run

DATA = "data"
LEAST_SETS = 3
"""With fewer data sets, no test over them could show anything."""


def setting_of(run: Run) -> str:
    """The swept values of a run, other than its data."""
    return ", ".join(f"{key}={value}" for key, value in run.point.items() if key != DATA)


def short_names(runs: Sequence[Run]) -> tuple[str, list[str]]:
    """A header and a name for each run: only what tells them apart, where a sweep made them."""
    keys = {tuple(run.point) for run in runs}
    names = [", ".join(run.point.values()) for run in runs]
    if len(keys) == 1 and all(names) and len(set(names)) == len(runs):
        return ", ".join(keys.pop()), names
    return "run", [run.name for run in runs]


@dataclass(frozen=True, eq=False)
class Contest:
    """The runs of one setting, and the methods that all of them have."""

    setting: str
    runs: list[Scores]

    @cached_property
    def methods(self) -> list[str]:
        return [name for name in self.runs[0].methods if all(name in s.methods for s in self.runs)]

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks(
            np.array([[s.methods[m][s.run.loss] for m in self.methods] for s in self.runs])
        )

    @property
    def order(self) -> list[int]:
        return self.ranks.order

    @property
    def testable(self) -> bool:
        """Runs on one data set are not independent."""
        sets = {scores.run.record["data"]["hash"] for scores in self.runs}
        return len(sets) == len(self.runs) >= LEAST_SETS

    @property
    def title(self) -> str:
        what = "data sets" if self.testable else "runs"
        return f"{len(self.runs)} {what}" + f" at {self.setting}" * bool(self.setting)

    def conclusion(self) -> str:
        (best, *others), ranks = self.order, self.ranks
        name, p = self.methods[best], ranks.friedman[1]
        said = f"Over {self.title}, {name} has the best mean rank, {ranks.means[best]:.2f}"
        if not self.testable:
            return f"{said}."
        if p >= CHANCE:
            return f"{said}, but the methods are not shown to differ (Friedman {p_value(p)})."
        if tied := [self.methods[m] for m in others if ranks.pairs[best, m] >= CHANCE]:
            return f"{said}. It is not shown to differ from {listed(tied)}."
        return f"{said}. It is shown to differ from every other method."


def contests(group: Sequence[Scores]) -> list[Contest]:
    settings: dict[str, list[Scores]] = {}
    for scores in group:
        settings.setdefault(setting_of(scores.run), []).append(scores)
    made = [Contest(setting, runs) for setting, runs in settings.items()]
    return [each for each in made if len(each.methods) > 1]


def across(group: Sequence[Scores], prefix: str = "", joined: bool = False) -> list[Listing]:
    """If `joined`, the errors and the sizes share one table that is never split."""
    if len(group) < 2:
        return []
    where, each = f" in {prefix}" if prefix else "", contests(group)
    tables = _side_by_side(group, where, joined)
    if len(each) > 1:
        tables.append(_by_setting(each, where))
    for contest in each:
        if contest.testable or len(each) == 1 < len(contest.runs):
            tables.append(_ranks(contest, where))
            tables += [_pairs(contest, where)] if contest.testable else []
    return tables


def _side_by_side(group: Sequence[Scores], where: str, joined: bool) -> list[Listing]:
    methods = list(dict.fromkeys(name for scores in group for name in scores.methods))
    header, names = short_names([scores.run for scores in group])
    errors, sizes = [], []
    for name, scores in zip(names, group, strict=True):
        marked = map(Marked, scores.cells(scores.run.loss), scores.marks.values(), strict=True)
        cells = dict(zip(scores.methods, marked, strict=True))
        errors.append([name, *(cells.get(method, "") for method in methods)])
        counts = {method: f"{row['members']:.1f}" for method, row in scores.methods.items()}
        sizes.append([name, *(counts.get(method, "") for method in methods)])
    label = loss_label(*(scores.run for scores in group))
    notes = [LEGEND.format(label), "Marks compare the methods within a run; runs are not tested."]
    if any(isnan(pair["p"]) for scores in group for pair in scores.pairs):
        notes.append(f"A run with one fold has no test, and so no {TIED}.")
    notes = notes if any(scores.pairs for scores in group) else []
    title = f"Test {label} of {len(group)} runs{where}"
    if joined:
        below = [["", *(cell and f"({cell})" for cell in row[1:])] for row in sizes]
        rows = [row for pair in zip(errors, below, strict=True) for row in pair]
        title += ", with the mean ensemble size in brackets"
        return [Listing(title, (header, *methods), rows, notes, whole=True)]

    def listing(title: str, rows: list[list[str]], notes: Sequence[str] = ()) -> Listing:
        grid: list[Sequence[str]] = [(header, *methods), *rows]
        if len(group) < len(methods) and all(len(name) <= 20 for name in names):
            tags = names if header in ("run", DATA) else [f"{header}={name}" for name in names]
            grid = list(
                zip(
                    ("method", *methods),
                    *([t, *r[1:]] for t, r in zip(tags, rows, strict=True)),
                    strict=True,
                )
            )
        return Listing(title, grid[0], grid[1:], notes)

    return [listing(title, errors, notes), listing(f"Mean ensemble sizes{where}", sizes)]


def _by_setting(each: Sequence[Contest], where: str) -> Listing:
    methods, rows = list(dict.fromkeys(name for c in each for name in c.methods)), []
    for contest in each:
        means = dict(zip(contest.methods, map("{:.3g}".format, contest.ranks.means), strict=True))
        rows.append([contest.setting or "no sweep", *(means.get(name, "") for name in methods)])
    note = "Rank 1 is the lowest error. With several data sets, this is the mean over them."
    return Listing(
        f"The methods' ranks within each setting{where}", ("setting", *methods), rows, [note]
    )


def _ranks(contest: Contest, where: str) -> Listing:
    ranks, runs, label = contest.ranks, contest.runs, loss_label(*(s.run for s in contest.runs))
    headers = ["method", "mean rank", f"lowest {label}", "not shown to differ"]
    rows = [
        [name, f"{ranks.means[index]:.2f}"]
        + [str(sum(s.marks[name] == mark for s in runs)) for mark in (BEST, TIED)]
        for index in contest.order
        for name in [contest.methods[index]]
    ]
    notes = [f"Rank 1 is the lowest {label} of a run. The next two columns count runs."]
    if any(len(scores.methods) > len(contest.methods) for scores in runs):
        notes.append("Only the methods that every run has are ranked.")
    if contest.testable:
        headers.append("group")
        for row, index in zip(rows, contest.order, strict=True):
            lettered = zip(ascii_letters, ranks.groups, strict=False)
            row.append("".join(letter if index in group else "·" for letter, group in lettered))
        statistic, p = ranks.friedman
        notes += [f"Friedman test: χ² = {statistic:.2f}, {p_value(p)}."] * (not isnan(p))
        notes.append(
            f"Methods that share a letter are not shown to differ (Wilcoxon, Holm p ≥ {CHANCE}). "
            f"Nemenyi's critical difference is {ranks.critical_difference:.2f}."
        )
        if len(runs) < (least := ranks.least_sets):
            notes.append(f"So many methods cannot be told apart on fewer than {least} data sets.")
    return Listing(f"Ranks over {contest.title}{where}", headers, rows, notes)


def _pairs(contest: Contest, where: str) -> Listing:
    ranks, order = contest.ranks, contest.order
    rows = [
        [f"{place + 1} {contest.methods[method]}"]
        + [
            _cell(ranks.pairs[other, method]) if n < place else ""
            for n, other in enumerate(order[:-1])
        ]
        for place, method in enumerate(order)
    ]
    note = (
        "Signed-rank tests on the logarithms of the errors, with Holm's correction over all pairs."
    )
    headers = ["p against", *map(str, range(1, len(order)))]
    return Listing(f"Wilcoxon tests over {contest.title}{where}", headers, rows, [note])


def _cell(p: float) -> str:
    return "<.001" if p < 0.001 else f"{p:.3f}"
