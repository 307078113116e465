"""The figures that are drawn from a run's stored predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import Figure

from ensemble_cli.model.likelihoods import class_metrics
from ensemble_cli.report.drawing import draw_confusion, wrapped
from ensemble_cli.report.subject import Subject

MOST_POINTS = 5000


def predicted_against_actual(subject: Subject) -> Figure | None:
    if not (methods := subject.predictions("mse")):
        return None
    figure, panels, letters = subject.panels("predicted against actual", len(methods))
    actual = _tested(subject)[0]
    margin = 0.1 * (np.ptp(actual) or abs(actual[0]) or 1)
    span = actual.min() - margin, actual.max() + margin
    for (label, predicted), axes in zip(methods.items(), panels, strict=True):
        inside = (span[0] <= predicted) & (predicted <= span[1])
        _cloud(axes, actual[inside], predicted[inside], span, subject.styles[label]["color"])
        axes.plot(span, span, color="black", linewidth=0.6)
        beyond = "" if inside.all() else f"\n({np.sum(~inside):,} off the scale)"
        axes.set(title=wrapped(label, letters) + beyond, xlim=span, ylim=span, aspect=1)
        axes.locator_params(nbins=3)
    target = str(subject.run.record["data"]["target"])
    figure.supxlabel(wrapped(f"actual {target}", 80))
    figure.supylabel(wrapped(f"predicted {target}", int(11 * figure.get_figheight())))
    return figure


def confusion(subject: Subject) -> Figure | None:
    if not (methods := subject.predictions("log_loss")):
        return None
    best = min(methods, key=subject.summary.log_loss.get)
    (actual, weights), classes = _tested(subject), subject.run.record["data"]["classes"]
    height = min(6.5, 3.5 + len(classes) / 4)
    figure, ((axes,),) = subject.figure(f"confusion matrix of {best}", height)
    draw_confusion(axes, class_metrics.confusion(methods[best], actual, weights), classes, 15)
    return figure


def roc_curves(subject: Subject) -> Figure | None:
    if not (methods := subject.predictions("log_loss")):
        return None
    (actual, weights), classes = _tested(subject), subject.run.record["data"]["classes"]
    if len(present := np.unique(actual).astype(int)) < 2:
        return None
    which = f"for '{classes[1]}'" if len(classes) == 2 else "each class against the rest, averaged"
    figure, axes = _unit_square(subject, f"ROC, {which}")
    rates = np.linspace(0, 1, 501)
    for label, predicted in methods.items():
        hits = [
            np.interp(rates, *class_metrics.roc(predicted[:, each], actual == each, weights))
            for each in present[len(classes) == 2 :]
        ]
        style: dict[str, Any] = subject.styles[label] | {"markevery": [10, 40, 100, 200]}
        axes.plot(rates, np.mean(hits, axis=0), label=wrapped(label), **style)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return _with_legend(figure, axes)


def calibration(subject: Subject) -> Figure | None:
    if not (methods := subject.predictions("log_loss")):
        return None
    (actual, weights), classes = _tested(subject), subject.run.record["data"]["classes"]
    which = f"for '{classes[1]}'" if len(classes) == 2 else "all classes together"
    figure, axes = _unit_square(subject, f"calibration, {which}")
    for label, predicted in methods.items():
        curve = class_metrics.calibration(predicted, actual, weights)
        axes.plot(*curve, label=wrapped(label), **subject.styles[label])
    axes.set(xlabel="predicted probability", ylabel="how often it happened")
    return _with_legend(figure, axes)


def _tested(subject: Subject) -> tuple[np.ndarray, np.ndarray]:
    """The tested rows' targets and weights."""
    assert subject.stored is not None
    actual = subject.stored["actual"]
    return actual, subject.stored.get("weight", np.ones(len(actual)))


def _unit_square(subject: Subject, title: str) -> tuple[Figure, Axes]:
    figure, ((axes,),) = subject.figure(title, max(4.6, 1.2 + 0.2 * len(subject.styles)))
    axes.plot([0, 1], [0, 1], ":", color="black", linewidth=0.8)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, axes


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    lines = list(axes.lines)[1:]  # given by hand, since a label that starts with _ would be hidden
    axes.legend(
        lines, [str(line.get_label()) for line in lines], loc="upper left", bbox_to_anchor=(1, 1)
    )
    return figure


def _cloud(axes: Axes, x: np.ndarray, y: np.ndarray, span: Any, colour: str) -> None:
    """Points, or for many rows their density, which still shows every outlier."""
    if len(x) <= MOST_POINTS:
        size, alpha = (3.2, 0.7) if len(x) < 500 else (2.2, 0.35)
        axes.plot(x, y, "o", color=colour, ms=size, mew=0, alpha=alpha, rasterized=True)
        return
    counts = np.histogram2d(y, x, 90, [span, span])[0]
    shades = LinearSegmentedColormap.from_list("", [to_rgba(colour, a) for a in (0.25, 1)], 16)
    axes.imshow(counts, shades, LogNorm(1), origin="lower", extent=span * 2, interpolation="none")
