"""What `ensemble evaluate` says."""

from math import isnan
from typing import Any

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.analysis.evaluation import Evaluation
from ensemble_cli.model.metrics import METRICS
from ensemble_cli.model.model import Predictor
from ensemble_cli.report.formats import Listing, counted, figure, listed
from ensemble_cli.report.model_text import shown_metrics


def evaluation_listing(predictor: Predictor, found: Evaluation) -> Listing:
    def cells(name: str) -> list[str]:
        both = found.metrics[name], predictor.expected.get(name, float("nan"))
        return [METRICS[name].label, *(figure(each, METRICS[name].form) for each in both)]

    rows = list(map(cells, shown_metrics(found.metrics)))
    if not isnan(found.coverage):
        what = "set" if predictor.classes else "interval"
        rows.append([f"inside the {what}", f"{found.coverage:.1%}", f"{found.level:.1%}"])
        size = "classes in a set" if predictor.classes else "width of the interval"
        rows.append([f"mean {size}", figure(found.size), ""])
    title = f"{predictor.target}: {counted(found.rows, 'row')}"
    return Listing(title, ("", "these rows", "promised"), rows, ["", *verdict(predictor, found)])


def evaluation_json(predictor: Predictor, found: Evaluation) -> dict[str, Any]:
    return {
        "target": predictor.target,
        "rows": found.rows,
        **shown_metrics(found.metrics),
        "interval": found.level,
        "coverage": found.coverage,
        "set_size" if predictor.classes else "width": found.size,
        "expected": shown_metrics(predictor.expected),
        "p_error": found.p_loss,
        "p_coverage": found.p_coverage,
        "verdict": " ".join(verdict(predictor, found)),
    }


def verdict(predictor: Predictor, found: Evaluation) -> list[str]:
    said = []
    if isnan(found.p_loss):
        said.append("The model promised no error. To compare, fit it with calibrate=True.")
    else:
        name = "log_loss" if predictor.classes else "rmse"
        ratio = found.metrics[name] / predictor.expected[name]
        gap = f"{abs(ratio - 1):.0%} {'above' if ratio > 1 else 'below'}"
        gap = f"{ratio:,.1f} times" if ratio >= 2 else "about" if abs(ratio - 1) < 0.005 else gap
        said.append(f"The {METRICS[name].label} is {gap} what the model promised, ")
        if found.p_loss >= CHANCE:
            said[0] += f"which chance can explain with {counted(found.rows, 'row')}."
        elif found.culprits:
            lines = listed([f"line {line:,}" for line in found.culprits], "and")
            rest = found.loss_of_others ** (1 if predictor.classes else 0.5)
            said[0] += f"because of {lines} alone. On the other rows it is {figure(rest)}."
        elif ratio > 1:
            said[0] += (
                "which is more than chance: these rows differ from the training rows. Check "
                "their units, or fit again with rows like these."
            )
        else:
            said[0] += (
                "which is more than chance. The promise is a little cautious; but if the model "
                "was trained on these rows, the figures say nothing of new ones."
            )
    if not isnan(found.coverage):
        covers = f"The {'sets' if predictor.classes else 'intervals'} cover {found.coverage:.1%}"
        level = f"{100 * found.level:g}%"
        if found.coverage >= found.level:
            said.append(f"{covers}, and so keep the promise of {level}.")
        elif found.p_coverage >= CHANCE:
            said.append(f"{covers}, which is within chance of the promised {level}.")
        else:
            said.append(f"{covers}, which falls short of {level} by more than chance.")
    if found.strange:
        said.append(
            f"Counted as wrong: {counted(found.strange, 'row')} of a class new to the model."
        )
    return said
