"""The figures that are drawn from a run's stored predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import Figure

from ensemble_cli.model.likelihoods.class_metrics import roc
from ensemble_cli.report.escaping import visible
from ensemble_cli.report.subject import Subject, wrapped

MOST_POINTS = 5000
NAMED_CLASSES, NUMBERED_CELLS = 40, 15
BINS, LEAST_IN_BIN = 10, 5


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
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (actual.astype(int), methods[best].argmax(axis=1)), weights)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    figure, ((axes,),) = subject.figure(
        f"confusion matrix of {best}", min(6.5, 3.5 + len(classes) / 4)
    )
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the actual class", shrink=0.7)
    for (row, column), share in np.ndenumerate(shares if len(classes) <= NUMBERED_CELLS else []):
        if counts[row, column]:
            text = f"{share:.0%}" if share >= 0.005 else "<1%"
            axes.text(
                column, row, text, ha="center", va="center", size=8, c="w" if share > 0.6 else "k"
            )
    if len(classes) <= NAMED_CLASSES:
        names = [visible(name if len(name) <= 20 else f"{name[:19]}…") for name in classes]
        axes.set_yticks(range(len(classes)), names)
        axes.set_xticks(range(len(classes)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel="predicted class", ylabel="actual class")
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
            np.interp(rates, *roc(predicted[:, each], actual == each, weights))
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
    shown = np.arange(len(classes))[len(classes) == 2 :]
    which = f"for '{classes[1]}'" if len(classes) == 2 else "all classes together"
    figure, axes = _unit_square(subject, f"calibration, {which}")
    happened, weights = (actual[:, None] == shown).ravel(), np.repeat(weights, len(shown))
    for label, predicted in methods.items():
        stated = predicted[:, shown].ravel()
        bins = np.minimum(stated * BINS, BINS - 1).astype(int)
        full = np.bincount(bins) >= min(LEAST_IN_BIN, len(bins) / BINS)
        total, *sums = (np.bincount(bins, weights * each)[full] for each in (1, stated, happened))
        axes.plot(*(each / total for each in sums), label=wrapped(label), **subject.styles[label])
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
