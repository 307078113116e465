"""A run's figures, as SVG and PNG. docs/results.md says what each one shows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter, MaxNLocator

from ensemble_cli import files
from ensemble_cli.report import prediction_figures
from ensemble_cli.report.drawing import saved, styled, wrapped
from ensemble_cli.report.subject import Subject, mean_curve
from ensemble_cli.report.tables import term_labels
from ensemble_cli.storage.run import Run


def write_figures(run: Run, folder: Path) -> list[Path]:
    """Write the figures that apply to this run, and remove earlier ones that no longer do."""
    subject, written = Subject.of(run) if run.finished else None, []
    with styled():
        for name, draw in FIGURES.items():
            figure = draw(subject) if subject else None
            for kind in ("svg", "png"):
                path = folder / f"{name}.{kind}"
                if figure is None:
                    path.unlink(missing_ok=True)
                else:
                    files.write(path, saved(figure, kind))
                    written.append(path)
    return written


def _scale(axes: Axes) -> None:
    """Whole numbers of members, and a logarithmic error if a straight scale would hide most."""
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))
    if 0 < 20 * axes.dataLim.ymin < axes.dataLim.ymax < np.inf:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
        axes.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))


def _validation_and_test(axes: Axes, curves: pd.DataFrame, style: dict[str, Any]) -> None:
    axes.plot(mean_curve(curves, "test"), label="test", **style)
    axes.plot(mean_curve(curves, "validation"), "--", mfc="white", label="validation", **style)


def _clusters(subject: Subject) -> Figure | None:
    if not (labels := [label for label in subject.labels("clustering") if label in subject.curves]):
        return None
    figure, grid = subject.figure("error by number of clusters", 0.6 + 3 * len(labels), len(labels))
    for label, axes in zip(labels, grid.flat, strict=True):
        _validation_and_test(axes, subject.curves[label], subject.styles[label])
        for other in subject.labels("bagging")[:1]:
            line = {"color": subject.styles[other]["color"], "label": f"test, {wrapped(other)}"}
            axes.axhline(subject.summary[subject.run.loss][other], linestyle=":", **line)
        axes.set(
            title=wrapped(label, 70), xlabel="clusters", ylabel=f"{subject.loss}, mean over folds"
        )
        axes.legend()
        _scale(axes)
    return figure


def _sequential(subject: Subject) -> Figure | None:
    if not (labels := [label for label in subject.labels("sequential") if label in subject.curves]):
        return None
    folds = subject.curves[labels[0]].groupby(["repeat", "fold"]).ngroups
    shape = len(labels), 3 if folds > 1 else 1
    figure, grid = subject.figure("error as members join", 0.8 + 2.5 * len(labels), *shape)
    for label, row in zip(labels, grid, strict=True):
        curves = subject.curves[label]
        panels = [(f"mean of {folds} folds", curves)] * (folds > 1)
        panels += [(f"repeat {r}, fold {f}", c) for (r, f), c in curves.groupby(["repeat", "fold"])]
        for (title, shown), axes in zip(panels, row, strict=False):
            _validation_and_test(axes, shown, subject.styles[label])
            axes.set(title=f"{wrapped(label)}\n{title}", xlabel="members")
            _scale(axes)
        row[0].set_ylabel(subject.loss)
        row[0].legend(row[0].lines, ["test", "validation\n(all training rows)"], fontsize=8)
    return figure


def _size(subject: Subject) -> Figure | None:
    if not subject.curves:
        return None
    names = [wrapped(label) for label in subject.styles]
    height = 1.2 + 0.2 * (len(names) + "".join(names).count("\n"))
    figure, ((axes,),) = subject.figure("test error by ensemble size", max(4, height))
    means = {label: mean_curve(curves, "test") for label, curves in subject.curves.items()}
    ceiling = 2 * max(curve.max() for curve in means.values())
    handles = []
    for index, (label, style) in enumerate(subject.styles.items()):
        members, mse = subject.summary.loc[label, ["members", subject.run.loss]]
        if label in means:
            axes.plot(means[label], color=style["color"])
        elif mse <= ceiling:
            axes.axhline(mse, color=style["color"], linestyle=":", linewidth=1)
        else:  # a poor baseline would flatten every curve
            names[index] += f"\n(off the scale: {mse:.4g})"
            mse = np.nan
        line = "-" if label in means else ":"
        handles += axes.plot(members, mse, ls=line, ms=7, mew=0, zorder=3, **style)
    axes.set(xlabel="members, at most (markers: the ensembles chosen)")
    axes.set(ylabel=f"test {subject.loss}, mean over all folds")
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1))
    _scale(axes)
    return figure


def _bias_variance(subject: Subject) -> Figure | None:
    terms = subject.run.table("bias_variance")
    terms = terms[np.isfinite(terms.bias2 + terms.variance)]
    if terms.empty:
        return None
    names, places = list(map(wrapped, terms.method)), np.arange(len(terms))
    height = 1.5 + len(terms) * (0.3 + 0.14 * max(name.count("\n") for name in names))
    figure, ((axes,),) = subject.figure("bias and variance", height)
    colours = [subject.styles[label]["color"] for label in terms.method]
    pale = [to_rgba(colour, 0.25) for colour in colours]
    axes.barh(places, terms.bias2, 0.65, color=colours, edgecolor=colours)
    # A negative bias² points left from zero, where the variance does not hide it.
    axes.barh(places, terms.variance, 0.65, terms.bias2.clip(0), color=pale, edgecolor=colours)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(places, names)
    axes.invert_yaxis()
    noise = terms.noise.iloc[0]
    whole = "MSE" if subject.run.loss == "mse" else "Brier score"
    axes.set_xlabel(whole if np.isnan(noise) else f"MSE above the noise of {noise:.4g}")
    keys = [Patch(facecolor=to_rgba("#555555", alpha), edgecolor="#555555") for alpha in (1, 0.25)]
    figure.legend(keys, term_labels(subject.run), loc="outside lower center", ncols=2)
    return figure


FIGURES: dict[str, Callable[[Subject], Figure | None]] = {
    "error-by-size": _size,
    "bias-variance": _bias_variance,
    "error-by-clusters": _clusters,
    "error-as-members-join": _sequential,
    "predicted-against-actual": prediction_figures.predicted_against_actual,
    "confusion": prediction_figures.confusion,
    "roc": prediction_figures.roc_curves,
    "calibration": prediction_figures.calibration,
}
