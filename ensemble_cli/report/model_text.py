"""What `fit`, `show` and `export` tell the user of a model."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.model.likelihoods import Gaussian
from ensemble_cli.model.metrics import METRICS
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.report.formats import Listing, counted, figure, listed

LISTED_LABELS, LISTED_LETTERS, TOP_INPUTS = 12, 80, 5
NOTABLE = 0.01
"""An input that moves the error by a smaller share is not among the top ones."""


def shown_metrics(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: metrics[name] for name in METRICS if name in metrics}


def _loss(predictor: Predictor) -> str:
    return "log_loss" if predictor.classes else "rmse"


def describe(model: Model) -> Iterator[str]:
    """What `fit` ends with. A figure is bound to its name by a no-break space."""
    for predictor in model.predictors:
        members, expected = predictor.ensemble.members, predictor.expected
        kinds = Counter(member.noun for member in members)
        yield (
            f"{model.about['method']}: {', '.join(counted(n, noun) for noun, n in kinds.items())} "
            f"with {sum(m.size for m in members):,} weights, trained on "
            f"{predictor.about['rows']:,} rows"
        )
        figures = (
            f"{METRICS[name].label} {figure(value, METRICS[name].form)}".replace(" ", "\xa0")
            for name, value in shown_metrics(expected).items()
            if np.isfinite(value)
        )
        yield f"Expected error in {predictor.target}: {', '.join(figures)}"
        yield f"  on {expected['rows']:,} rows that neither training nor selection saw"
        yield from _remarks(model, predictor)
        least, label = NOTABLE * expected[_loss(predictor)], METRICS[_loss(predictor)].label
        top = [
            f"{name}\xa0+{figure(rise, digits=3)}"
            for name, rise in model.importance(predictor).items()
            if rise > least
        ]
        if top and not _is_useless(predictor):
            yield f"Most important inputs ({label} when shuffled): {', '.join(top[:TOP_INPUTS])}"


def _is_useless(predictor: Predictor) -> bool:
    expected = predictor.expected
    return expected[predictor.ensemble.likelihood.loss_name] >= expected["guessing_loss"]


def _remarks(model: Model, predictor: Predictor) -> Iterator[str]:
    expected, likelihood = predictor.expected, predictor.ensemble.likelihood
    if (cap := model.about["config"]["max_members"]) and expected.get("uncapped_loss"):
        uncapped, name = (
            expected["uncapped_loss"] ** (1 if predictor.classes else 0.5),
            _loss(predictor),
        )
        yield (
            f"The cap of {counted(cap, 'member')} costs {expected[name] / uncapped - 1:+z.1%}: "
            f"without it the {METRICS[name].label} is {figure(uncapped)}"
        )
    if expected and _is_useless(predictor):
        guess = "each class's share" if predictor.classes else "the mean"
        yield f"This model does no better than predicting {guess}."
    if isinstance(likelihood, Gaussian) and likelihood.low == 0:
        bound = "between 0 and 1" if likelihood.high == 1 else "at or above 0"
        yield (
            f"Predictions and intervals stay {bound}, as {predictor.target} did in training. "
            "--unbounded lifts that bound."
        )
    if numbered := [f"'{column.name}'" for column in model.columns if column.numbers]:
        yield (
            f"The numbers in {listed(numbered, 'and')} act as labels, each with its own effect. "
            "If new rows will have other ones, --group gives the error to expect."
        )
    if predictor.about["diverged"]:
        yield f"{predictor.about['diverged']} networks diverged, and were left out"


def summary(predictor: Predictor) -> str:
    """How good the model is, in plain words."""
    expected, target = predictor.expected, predictor.target
    if not expected:
        return f"This model predicts {target}. To learn how well, fit it with calibrate=True."
    checks = predictor.insight.checks if predictor.insight else {}
    if predictor.classes:
        counts = checks["confusion"].sum(axis=1) if checks else np.array([np.nan])
        said = f"names the right {target} {expected['accuracy']:.1%} of the time"
        said += f", against {counts.max() / counts.sum():.1%} for the commonest class" * bool(
            checks
        )
    else:
        said = f"predicts {target} with a mean error of {figure(expected['mae'], digits=3)}"
        if expected["r2"] > 0:
            said += f", and explains {min(expected['r2'], 0.999):.1%} of its variance"
    useless = " That is no better than ignoring the inputs." * _is_useless(predictor)
    return f"On rows that it has not seen, this model {said}.{useless}"


def listings(model: Model, predictor: Predictor) -> list[Listing]:
    """The expected error, the inputs and the members."""
    rises, ensemble = model.importance(predictor), predictor.ensemble
    label, order = METRICS[_loss(predictor)].label, {name: n for n, name in enumerate(rises)}
    scale = figure(max(rises.values(), default=1), digits=3)
    form = f"z.{len(scale.partition('.')[2])}f" if "e" not in scale else ".2e"
    inputs = [
        (column.name, column.kind, _values(column), figure(rises.get(column.name, np.nan), form))
        for column in sorted(model.columns, key=lambda column: order.get(column.name, 0))
    ]
    note = f"importance: the rise in {label} on held-out rows when the column is shuffled"
    if not rises:
        note = "This model holds no importances. Fit it again with `ensemble fit` to get them."
    headers = ("column", "kind", "values in training", "importance")[: 3 + bool(rises)]
    nouns = np.array([member.noun for member in ensemble.members])
    sizes = np.array([member.size for member in ensemble.members])
    members = [
        (noun, f"{own.sum()}", f"{ensemble.weights[own].sum():.0%}", f"{sizes[own].sum():,}")
        for noun in dict.fromkeys(nouns.tolist())
        for own in [nouns == noun]
    ]
    metrics = [
        (METRICS[name].label, figure(value, METRICS[name].form))
        for name, value in shown_metrics(predictor.expected).items()
    ]
    about = [f"Classes: {', '.join(predictor.classes)}"] * bool(predictor.classes)
    title = f"Members: {model.about['method']}, trained on {predictor.about['rows']:,} rows"
    return [
        *[Listing(f"Expected error in {predictor.target}", ("metric", "held out"), metrics)]
        * bool(metrics),
        Listing("Inputs", headers, [row[: len(headers)] for row in inputs], [note]),
        Listing(
            title,
            ("kind", "members", "share", "weights"),
            members,
            [*about, *_remarks(model, predictor)],
        ),
    ]


def _values(column: Column) -> str:
    if column.empty:
        return "none"
    if column.kind == "category":
        letters = np.cumsum([len(label) for label in column.categories[:LISTED_LABELS]])
        shown = max(1, int((letters <= LISTED_LETTERS).sum()))
        more = len(column.categories) - shown
        said = ", ".join(column.categories[:shown]) + f" and {more:,} more" * (more > 0)
    else:
        ends = dict.fromkeys(str(spelt(column, end)) for end in (column.low, column.high))
        said = (", " if column.kind == "yes/no" else " to ").join(ends)
    said = f"{said} {column.unit}".rstrip() + ", as labels" * bool(column.numbers)
    return said + ", or blank" * column.gaps


def spelt(column: Column, value: float, plain: bool = False) -> Any:
    """A cell as the user would write it or, if `plain`, with a number left as one."""
    if np.isnan(value):
        return None
    if column.kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    if column.kind == "time":
        return "{:02}:{:02}".format(*divmod(round(1440 * value), 60))
    if column.kind != "number":
        return (column.categories or ("no", "yes"))[int(value)]
    if plain:
        return value
    if column.percent:
        return f"{100 * value:g}%"
    return f"{value:z.15g}" if value.is_integer() else figure(value, digits=7)


def model_json(model: Model, predictor: Predictor) -> dict[str, Any]:
    ensemble, effects = predictor.ensemble, {}
    for each in predictor.insight.effects if predictor.insight else ():
        column, means = model.columns[each.column], each.predictions
        effects[column.name] = {
            "values": [spelt(column, place, plain=True) for place in each.places.tolist()],
            "predictions": (means if predictor.classes else means[:, 0]).tolist(),
        }
    return {
        "target": predictor.target,
        "task": "classification" if predictor.classes else "regression",
        "classes": predictor.classes,
        "method": model.about["method"],
        "rows": predictor.about["rows"],
        "columns": [
            {"name": c.name, "kind": c.kind, "labels": c.categories} for c in model.columns
        ],
        "members": [
            {"kind": member.noun, "share": share, "weights": member.size}
            for member, share in zip(ensemble.members, ensemble.weights.tolist(), strict=True)
        ],
        "expected": shown_metrics(predictor.expected),
        "importance": model.importance(predictor),
        "effects": effects,
    }


def describe_graph(model: Model, level: float | None) -> Iterator[str]:
    """How to feed the exported graph, and what comes out."""
    coding = {"number": "", "yes/no": ": yes = 1, no = 0", "date": ": days since 1970-01-01"}
    coding["time"] = ": the fraction of the day, so noon = 0.5"
    for column in model.columns:
        how = coding.get(column.kind, f": {_numbered(column.categories)}")
        yield f"  {column.name}{': 20% = 0.2' if column.percent else how}"
    yield "Its outputs:"
    for predictor in model.predictors:
        yield f"  {model.named('prediction', predictor)}"
        if predictor.classes:
            yield f"  {model.named('probabilities', predictor)}: {_numbered(predictor.classes)}"
        if level is not None:
            names = ["set"] if predictor.classes else ["lower", "upper"]
            yield from (f"  {model.named(name, predictor)}" for name in names)


def _numbered(labels: tuple[str, ...]) -> str:
    codes = ", ".join(f"{label} = {code}" for code, label in enumerate(labels[:LISTED_LABELS]))
    return codes + ", ... (all are in the file's metadata)" * (len(labels) > LISTED_LABELS)
