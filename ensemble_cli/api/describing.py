"""What `ensemble fit` and `ensemble export` tell the user of a model."""

from collections import Counter
from collections.abc import Iterator

from ensemble_cli.model.likelihoods import Gaussian
from ensemble_cli.model.model import Model, Predictor

LISTED_LABELS = 12


def describe(model: Model) -> Iterator[str]:
    for predictor in model.predictors:
        about, members = predictor.about, predictor.ensemble.members
        kinds = Counter(member.noun for member in members)
        made_of = ", ".join(
            f"{count} {noun}{('es' if noun[-1] == 's' else 's') * (count > 1)}"
            for noun, count in kinds.items()
        )
        yield (
            f"{model.about['method']}: {made_of} with {sum(m.size for m in members):,} weights, "
            f"trained on {about['rows']:,} rows"
        )
        yield from _expected(predictor, model.about["config"]["max_members"])
        likelihood = predictor.ensemble.likelihood
        if isinstance(likelihood, Gaussian) and likelihood.low == 0:
            bound = "between 0 and 1" if likelihood.high == 1 else "at or above 0"
            yield (
                f"Predictions and intervals stay {bound}, as {predictor.target} did in training. "
                "--unbounded lifts that bound."
            )
        if about["diverged"]:
            yield f"{about['diverged']} networks diverged, and were left out"


def _expected(predictor: Predictor, cap: int | None) -> Iterator[str]:
    expected = predictor.about["expected"]
    loss, uncapped = expected[predictor.ensemble.likelihood.loss_name], expected["uncapped_loss"]
    if predictor.classes:
        figures = (
            "log loss {log_loss:.4g}, accuracy {accuracy:.3f}, balanced accuracy "
            "{balanced_accuracy:.3f}, AUC {auc:.3f}, Brier {brier:.4g}"
        )
        name, shown, guess = "log loss", loss, "each class's share"
    else:
        figures = "RMSE {rmse:.4g}, mean absolute error {mae:.4g}, R² {r2:.3f}"
        name, shown, uncapped, guess = "RMSE", loss**0.5, uncapped**0.5, "the mean"
    yield f"Expected error in {predictor.target}: {figures.format(**expected)}"
    yield f"  on {expected['rows']:,} rows that neither training nor selection saw"
    if cap and uncapped:
        yield (
            f"The cap of {cap} members costs {shown / uncapped - 1:+z.1%}: "
            f"without it the {name} is {uncapped:.4g}"
        )
    if loss >= expected["guessing_loss"]:
        yield f"This model does no better than predicting {guess}."


def describe_graph(model: Model) -> Iterator[str]:
    """How to feed the exported graph, and what comes out."""
    coding = {"number": "", "yes/no": ": yes = 1, no = 0", "date": ": days since 1970-01-01"}
    for column in model.columns:
        how = coding.get(column.kind, f": {_numbered(column.categories)}")
        yield f"  {column.name}{': 20% = 0.2' if column.percent else how}"
    yield "Its outputs:"
    for predictor in model.predictors:
        yield f"  {model.named('prediction', predictor)}"
        if predictor.classes:
            yield f"  {model.named('probabilities', predictor)}: {_numbered(predictor.classes)}"


def _numbered(labels: tuple[str, ...]) -> str:
    codes = ", ".join(f"{label} = {code}" for code, label in enumerate(labels[:LISTED_LABELS]))
    return codes + ", ... (all are in the file's metadata)" * (len(labels) > LISTED_LABELS)
