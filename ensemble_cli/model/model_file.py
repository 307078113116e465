"""A model as one file. docs/models.md describes the format."""

from pathlib import Path
from typing import Any, BinaryIO

from ensemble_cli import archive
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.errors import InputError
from ensemble_cli.model import format_1
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.forecast import Uncertainty
from ensemble_cli.model.insight import Insight
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.likelihoods import LIKELIHOODS
from ensemble_cli.model.members import restored
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.model.preprocessing import Preprocessing
from ensemble_cli.model.soundness import checked
from ensemble_cli.model.spread import Spread

FORMAT = 2
MAX_BYTES = 2 << 30


def is_model(path: Path) -> bool:
    try:
        return "ensemble_model_format" in archive.header(path)
    except archive.DAMAGE:
        return False


def save_model(model: Model, file: BinaryIO) -> None:
    stored = {
        "ensemble_model_format": FORMAT,
        "about": model.about,
        "columns": list(map(vars, model.columns)),
        "predictors": list(map(_stored, model.predictors)),
    }
    archive.write(file, *archive.pack(stored))


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: no such model file. Make one with `ensemble fit`.")
    try:
        header, arrays = archive.load(path, MAX_BYTES)
        if (found := header["ensemble_model_format"]) <= FORMAT:
            stored = (format_1.migrated if found == 1 else archive.unpack)(header, arrays)
            return checked(_assemble(stored))
    except PermissionError:
        raise
    except (*archive.DAMAGE, IndexError, AttributeError, ArithmeticError) as error:
        raise InputError(
            f"{path} is damaged, or is not a model ({error}). Copy it again, or fit a new one."
        ) from None
    raise InputError(
        f"{path} has the newer model format {found}, and this release reads up to {FORMAT}. "
        "Upgrade ensemble."
    )


def _stored(predictor: Predictor) -> dict[str, Any]:
    ensemble, spread = predictor.ensemble, predictor.uncertainty.spread
    return {
        "target": predictor.target,
        "classes": predictor.classes,
        "about": predictor.about,
        "preprocessing": vars(predictor.preprocessing),
        "errors": vars(predictor.uncertainty.errors),
        "spread": spread and spread.stored(),
        "insight": predictor.insight and predictor.insight.stored(),
        "likelihood": {"type": ensemble.likelihood.tag, **vars(ensemble.likelihood)},
        "members": [member.stored() for member in ensemble.members],
        "weights": ensemble.weights,
        "combiner": ensemble.combiner,
    }


def _assemble(stored: dict[str, Any]) -> Model:
    columns: list[Any] = [
        {key: tuple(value) if isinstance(value, list) else value for key, value in column.items()}
        for column in stored["columns"]
    ]
    predictors = tuple(map(_predictor, stored["predictors"]))
    return Model(tuple(Column(**column) for column in columns), predictors, stored["about"])


def _predictor(stored: dict[str, Any]) -> Predictor:
    members = tuple(map(restored, stored["members"]))
    likelihood = LIKELIHOODS[stored["likelihood"].pop("type")](**stored["likelihood"])
    spread, insight = stored.get("spread"), stored.get("insight")
    return Predictor(
        stored["target"],
        tuple(stored["classes"]),
        Preprocessing(**stored["preprocessing"]),
        Ensemble(members, likelihood, stored["weights"], stored["combiner"]),
        stored["about"],
        Uncertainty(HeldOutErrors(**stored["errors"]), spread and Spread.from_stored(spread)),
        insight and Insight.from_stored(insight),
    )
