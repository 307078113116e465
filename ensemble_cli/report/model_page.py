"""One HTML page about a model, to send to a colleague. It needs no network."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from ensemble_cli.model.insight import LEVEL, Insight
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.report import model_figures as draw
from ensemble_cli.report import model_text
from ensemble_cli.report.drawing import saved, shortened, styled
from ensemble_cli.report.html import rendered

KIND = "model"
Part = tuple[str, str, list[tuple[str, Figure]]]
"""A heading, what to know of its figures, and each figure with its caption."""


def model_page(model: Model, name: str) -> bytes:
    sections = []
    with styled():
        for predictor in model.predictors:
            parts = _parts(model, predictor, predictor.insight) if predictor.insight else iter(())
            sections.append({
                "target": predictor.target,
                "summary": model_text.summary(predictor),
                "parts": [
                    (heading, text, [(caption, saved(each, "svg")) for caption, each in figures])
                    for heading, text, figures in parts
                ],
                "tables": model_text.listings(model, predictor),
            })  # fmt: skip
    return rendered(KIND, title=name, sections=sections)


def _parts(model: Model, predictor: Predictor, insight: Insight) -> Iterator[Part]:
    rises, classes, checks = model.importance(predictor), predictor.classes, insight.checks
    loss = "log loss" if classes else "RMSE"
    yield (
        "Which inputs matter",
        f"How much the {loss} on held-out rows rises when one column is shuffled. Two columns "
        "that say the same thing can share the credit.",
        [("", draw.importance(rises, loss))],
    )
    if insight.effects:
        yield (
            "What each main input does",
            "The mean prediction as one column changes, while the others stay as they are. It "
            "shows what the model does, which need not be cause and effect. Each panel has its own "
            "scale, and a category shows its commonest labels.",
            list(_effects(model, predictor, insight)),
        )
    if "agreement" in checks:
        yield (
            "Predicted against actual",
            "Held-out rows, in groups of like prediction. A dot is a group's mean, and its bar "
            "spans the middle 80% of the actual values. On the dotted line, the two agree.",
            [("", draw.agreement(checks["agreement"], predictor.target))],
        )
    if "confusion" in checks:
        yield (
            "Confusion and calibration",
            "Both are measured on held-out rows.",
            [
                ("Where each class's rows went.", draw.confusion(checks["confusion"], classes)),
                (
                    "On the dotted line, what is given a probability of 0.7 happens 7 times in 10.",
                    draw.calibration(checks["calibration"]),
                ),
            ],
        )
    if "coverage" in checks:
        what = "set of classes" if classes else "interval"
        yield (
            "Coverage",
            f"How often the {LEVEL:.0%} {what} held the truth on held-out rows. It is made to "
            "reach the dotted line over all rows together, so look for a bar that falls short.",
            [("", draw.coverage(checks["coverage"], classes))],
        )


def _effects(model: Model, predictor: Predictor, insight: Insight) -> Iterator[tuple[str, Figure]]:
    names = predictor.classes or (predictor.target,)
    outputs = {each: names[each] for each in draw.shown_classes(insight.effects)}
    curves = [each.predictions[:, list(outputs)] for each in insight.effects]
    least = np.ptp(np.concatenate(curves)) / 4  # so that a slight effect looks slight
    label = shortened(names[-1], 24)
    if predictor.classes:
        label = "probability" if len(names) > 2 else f"probability of {label}"
    for each, own in zip(insight.effects, curves, strict=True):
        middle, half = (own.min() + own.max()) / 2, 0.56 * max(np.ptp(own), least) or 1
        low = max(middle - half, -0.04 * half) if predictor.classes else middle - half
        yield (
            "",
            draw.effect(model.columns[each.column], each, outputs, (low, low + 2 * half), label),
        )
