"""A model as one file. docs/models.md describes the format."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ensemble_cli import archive
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.errors import InputError
from ensemble_cli.model import format_1
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network, Ramps, Shape
from ensemble_cli.model.model import Calibration, Model
from ensemble_cli.model.preprocessing import Preprocessing

FORMAT = 2
MAX_BYTES = 2 << 30


def is_model(path: Path) -> bool:
    try:
        return "ensemble_model_format" in archive.header(path)
    except archive.DAMAGE:
        return False


def save_model(model: Model, file: BinaryIO) -> None:
    members = model.ensemble.members
    embeddings = list(dict.fromkeys(member.ramps for member in members if member.ramps))
    arrays = {f"preprocessing.{k}": np.asarray(v) for k, v in vars(model.preprocessing).items()}
    arrays |= {f"member{n}": member.weights for n, member in enumerate(members)}
    for n, ramps in enumerate(embeddings):
        arrays |= {f"ramps{n}.{name}": array for name, array in vars(ramps).items()}
    arrays |= {
        "weights": model.ensemble.weights,
        "extent": np.array([(column.low, column.high) for column in model.columns]).T,
        "errors": model.calibration.errors,
    }
    header = {
        "ensemble_model_format": FORMAT,
        "about": model.about,
        "columns": [
            {key: value for key, value in vars(column).items() if key not in ("low", "high")}
            for column in model.columns
        ],
        "combiner": model.ensemble.combiner,
        "independent": model.calibration.independent,
        "members": [
            {**asdict(member.shape), "ramps": member.ramps and embeddings.index(member.ramps)}
            for member in members
        ],
    }
    archive.write(file, header, arrays)


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: no such model file. Make one with `ensemble fit`.")
    try:
        header, arrays = archive.load(path, MAX_BYTES)
        if (found := header["ensemble_model_format"]) <= FORMAT:
            model = _assemble(header, arrays)
            model = format_1.mended(model) if found == 1 else model
            if not np.isfinite(model.predict(np.full((1, len(model.columns)), np.nan))).all():
                raise ValueError("its weights are not finite")
            return model
    except PermissionError:
        raise
    except (*archive.DAMAGE, IndexError) as error:
        raise InputError(
            f"{path} is damaged, or is not a model ({error}). Copy it again, or fit a new one."
        ) from None
    raise InputError(
        f"{path} has the newer model format {found}, and this release reads up to {FORMAT}. "
        "Upgrade ensemble."
    )


def _assemble(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    def group(prefix: str) -> dict[str, Any]:
        named = ((name.partition("."), array) for name, array in arrays.items())
        return {name: array[()] for (head, _, name), array in named if head == prefix}

    used = {member["ramps"] for member in header["members"]} - {None}
    embeddings = {n: Ramps(**group(f"ramps{n}")) for n in used}
    members = tuple(
        Network(
            Shape(member["inputs"], tuple(member["hidden"]), member["activation"]),
            arrays[f"member{n}"],
            embeddings.get(member["ramps"]),
        )
        for n, member in enumerate(header["members"])
    )
    columns = []
    for stored, (low, high) in zip(header["columns"], arrays["extent"].T.tolist(), strict=True):
        fields: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        columns.append(Column(**fields, low=low, high=high))
    return Model(
        tuple(columns),
        Preprocessing(**group("preprocessing")),
        Ensemble(members, arrays["weights"], header["combiner"]),
        Calibration(arrays["errors"], header["independent"]),
        header["about"],
    )
