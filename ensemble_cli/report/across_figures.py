"""Figures of a folder's runs: critical differences, and error against a swept value."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ensemble_cli.report.across import DATA, Contest, contests
from ensemble_cli.report.drawing import shortened, wrapped
from ensemble_cli.report.subject import styles
from ensemble_cli.report.tables import Scores, loss_label
from ensemble_cli.storage.run import folder_name

MOST_FIGURES = 12
RANKED = (
    "Mean ranks, the best on the left. A thick line joins methods that are not shown to differ "
    "(Wilcoxon–Holm); CD is Nemenyi's critical difference."
)


def across_figures(group: Sequence[Scores]) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's file name, its caption and itself."""
    for contest in [each for each in contests(group) if each.testable][:MOST_FIGURES]:
        name = "-".join(filter(None, ["critical-difference", contest.setting.replace(" ", "")]))
        yield folder_name(name), RANKED, critical_difference(contest)
    for key in dict.fromkeys(key for each in group for key in each.run.point if key != DATA):
        runs = [each for each in group if key in each.run.point]
        yield folder_name(f"error-by-{key}-swept"), f"Test error against {key}.", _swept(runs, key)


def critical_difference(contest: Contest) -> Figure:
    ranks, order, count = contest.ranks, contest.order, len(contest.order)
    groups = [group for group in ranks.groups if len(group) > 1]
    top, half = 0.8 + 0.45 * len(groups), -(-count // 2)
    figure = Figure((7, 1.35 + 0.22 * (top + half)), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(wrapped(f"Mean rank over {contest.title}", 70))
    left, right = 1 - 0.04 * count, count * 1.04
    for place, method in enumerate(order):
        rank, name = ranks.means[method], shortened(contest.methods[method], 28)
        first, depth = place < half, top + min(place, count - 1 - place)
        axes.plot(
            [rank, rank, left if first else right], [0, depth, depth], color="#555555", lw=0.9
        )
        text = f"{name} \xa0{rank:.2f}\xa0" if first else f"\xa0{rank:.2f}\xa0 {name}"
        axes.text(
            left if first else right, depth, text, ha="right" if first else "left", va="center"
        )
    for level, group in enumerate(groups):
        ends = ranks.means[[group[0], group[-1]]] + np.array([-0.006, 0.006]) * count
        axes.plot(ends, [0.55 + 0.45 * level] * 2, color="#0072B2", lw=4, solid_capstyle="round")
    reach = min(ranks.critical_difference, count - 1)
    axes.plot([1, 1 + reach], [-1.6, -1.6], "|-", color="black", lw=1, ms=6)
    axes.text(1 + reach / 2, -1.85, f"CD = {ranks.critical_difference:.2f}", ha="center", size=8)
    axes.set(xlim=(left, right), ylim=(top + half - 0.4, -2.6), yticks=[])
    axes.set_xticks(range(1, count + 1, count // 20 + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, position=("data", 0), bounds=(1, count))
    return figure


def _swept(runs: Sequence[Scores], key: str) -> Figure:
    """A panel for each setting of the other keys. Data sets are averaged, geometrically."""
    panels: dict[str, dict[str, list[Scores]]] = {}
    for scores in runs:
        point = scores.run.point
        others = ", ".join(f"{k}={v}" for k, v in point.items() if k not in (key, DATA))
        panels.setdefault(others, {}).setdefault(point[key], []).append(scores)
    shown, looks = list(panels.items())[:MOST_FIGURES], styles(_kinds(runs))
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure = Figure((7, max(1.2 + 0.2 * len(looks), 1.4 + 2.2 * rows)), layout="constrained")
    grid, lines = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel(), {}
    for axes, (title, by_value) in zip(grid, shown, strict=False):
        values, places = _axis(list(by_value))
        for label, look in looks.items():
            errors = [_typical(by_value[value], label) for value in values]
            (lines[label],) = axes.plot(places, errors, **look)
        if min(places) > 0 and max(places) >= 8 * min(places):
            axes.set_xscale("log")
        axes.set_xticks([], minor=True)
        step = len(values) // (12 // columns + 1) + 1
        axes.set_xticks(places[::step], [wrapped(value, 12) for value in values[::step]])
        axes.set(title=wrapped(title, 60 // columns), xlabel=wrapped(key, 40))
    for axes in grid[len(shown) :]:
        axes.remove()
    sets = len({scores.run.point.get(DATA) for scores in runs})
    label = f"test {loss_label(*(scores.run for scores in runs))}"
    figure.supylabel(label + f", geometric mean of {sets} data sets" * (sets > 1))
    figure.legend(lines.values(), list(map(wrapped, lines)), loc="outside right center")
    return figure


def _kinds(runs: Sequence[Scores]) -> dict[str, str]:
    return {label: kind for each in runs for label, kind in each.run.record["methods"].items()}


def _axis(values: list[str]) -> tuple[list[str], list[Any]]:
    """The values in order, and where each stands: as a number, if all are."""
    try:
        values = sorted(values, key=float)
        if np.isfinite(numbers := list(map(float, values))).all():
            return values, numbers
    except ValueError:
        pass
    return values, list(range(len(values)))


def _typical(runs: Sequence[Scores], label: str) -> float:
    errors = [each.methods.get(label, {}).get(each.run.loss, np.nan) for each in runs]
    return float(np.exp(np.log(np.maximum(errors, 1e-300)).mean()))
