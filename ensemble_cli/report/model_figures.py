"""The figures of a model's page, from the summaries that it stores."""

from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.model.insight import LEVEL, Effect
from ensemble_cli.report.drawing import COLOURS, draw_confusion, shortened, wrapped
from ensemble_cli.report.formats import figure
from ensemble_cli.report.model_text import spelt

BLUE = COLOURS[1]
SHOWN_INPUTS, SHOWN_CLASSES = 15, 6
FIRST_DAY, LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date(20, 1, 1), date(9900, 1, 1)))


def _panel(height: float = 3.0) -> tuple[Figure, Axes]:
    made = Figure((4.4, height), layout="constrained")
    return made, made.subplots()


def _bars(names: list[str], lengths: Any, label: Callable[[float], str]) -> tuple[Figure, Axes]:
    made, axes = _panel(0.7 + 0.26 * len(names))
    bars = axes.barh(range(len(names)), lengths, 0.7, color=BLUE)
    axes.bar_label(bars, list(map(label, lengths)), padding=3, size=8)
    axes.set_yticks(range(len(names)), [shortened(name, 24) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=4)
    return made, axes


def importance(rises: dict[str, float], loss: str) -> Figure:
    names, values = list(rises)[:SHOWN_INPUTS], np.maximum([*rises.values()][:SHOWN_INPUTS], 0)
    made, axes = _bars(names, values, lambda value: figure(value, digits=2))
    axes.set(xlabel=f"rise in {loss}", xlim=(0, 1.22 * values.max() or 1))
    return made


def shown_classes(effects: tuple[Effect, ...]) -> list[int]:
    """The outputs to draw: of two classes the second, and of many those that move most."""
    moves = np.sum([np.ptp(each.predictions, axis=0) for each in effects], axis=0)
    return [1] if len(moves) == 2 else sorted(np.argsort(-moves)[:SHOWN_CLASSES].tolist())


def effect(
    column: Column, shown: Effect, outputs: dict[int, str], span: tuple[float, float], label: str
) -> Figure:
    """`outputs` names the curves, and `span` is that of the predictions' axis."""
    made, axes = _panel(3.0 + 0.2 * (len(outputs) > 1) * -(-len(outputs) // 3))
    blank, labelled = np.isnan(shown.places), column.labelled or column.kind == "yes/no"
    places = np.arange(len(blank)) if labelled else shown.places[~blank]
    lines = []
    for colour, output in zip(COLOURS[1:], outputs, strict=False):
        values = shown.predictions[:, output]
        if labelled:
            lines += axes.plot(values, places, "o", ms=6, color=colour)
            continue
        lines += axes.plot(places, values[~blank], "o-", color=colour)
        if blank.any():
            axes.axhline(values[blank][0], color=colour, ls=":", lw=1)
    if labelled:
        ticks = [spelt(column, place) or "(blank)" for place in shown.places.tolist()]
        axes.set_yticks(places, [shortened(tick, 20) for tick in ticks])
        axes.set(xlabel=label, xlim=span, ylim=(len(places) - 0.5, -0.5))
        axes.grid(axis="y", color="#e3e6ea")
    else:
        axes.set(ylabel=label, ylim=span, xlabel="dotted: when it is blank" * bool(blank.any()))
    axes.locator_params("x", nbins=5)
    if column.kind == "date" and places.min() > FIRST_DAY and places.max() < LAST_DAY:
        axes.xaxis.set_major_locator(days := AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(days))
    elif column.kind == "time":
        axes.set_xticks(np.linspace(0, 1, 5), [f"{hour:02}:00" for hour in range(0, 25, 6)])
    elif column.percent:
        axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    axes.set_title(wrapped(shortened(column.name, 80), 44), weight="bold")
    if len(outputs) > 1:
        legend = [shortened(name, 14) for name in outputs.values()]
        made.legend(lines, legend, loc="outside lower center", ncols=3, fontsize=8)
    return made


def agreement(bins: np.ndarray, target: str) -> Figure:
    (made, axes), (predicted, actual, low, high) = _panel(3.6), bins.T
    axes.vlines(predicted, low, high, color=BLUE, alpha=0.35, lw=4)
    axes.plot(predicted, actual, "o", color=BLUE)
    axes.plot(*[[bins.min(), bins.max()]] * 2, ":", color="black", lw=0.8)
    axes.set(xlabel=f"predicted {shortened(target, 30)}", ylabel=f"actual {shortened(target, 30)}")
    axes.locator_params(nbins=5)
    return made


def confusion(counts: np.ndarray, classes: tuple[str, ...]) -> Figure:
    made, axes = _panel(min(4.4, 2.9 + len(classes) / 6))
    draw_confusion(axes, counts, classes, numbered=8)
    return made


def calibration(bins: np.ndarray) -> Figure:
    made, axes = _panel(3.6)
    axes.plot([0, 1], [0, 1], ":", color="black", lw=0.8)
    axes.plot(*bins, "o-", color=BLUE)
    axes.set(xlabel="predicted probability", ylabel="how often it happened")
    return made


def coverage(bins: np.ndarray, classes: tuple[str, ...]) -> Figure:
    bins = bins[np.sort(np.argsort(bins[:, 2], kind="stable")[: 2 * SHOWN_INPUTS])]
    names = [
        classes[int(low)] if classes else f"{figure(low, digits=3)} to {figure(high, digits=3)}"
        for low, high in bins[:, :2]
    ]
    made, axes = _bars(names, bins[:, 2], lambda share: "")
    axes.bar_label(axes.containers[0], [f"{s:.0%}" for s in bins[:, 2]], label_type="center", c="w")  # type: ignore[arg-type]
    axes.axvline(LEVEL, color="black", ls=":", lw=1)
    axes.set(xlim=(0, 1), xlabel="rows covered", ylabel="actual class" if classes else "prediction")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
    sizes = axes.secondary_yaxis("right")
    sizes.set_yticks(range(len(bins)), [figure(size, digits=2) for size in bins[:, 3]])
    sizes.set_ylabel("set's size" if classes else "mean width")
    return made
