"""The binary form of models and stored work: a NumPy .npz with a JSON header, and no pickle."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from ensemble_cli.files import replacing

DAMAGE = (
    BadZipFile, EOFError, KeyError, MemoryError, OSError, RuntimeError, SyntaxError, TokenError,
    TypeError, ValueError, zlib.error,
)  # fmt: skip
"""What reading a damaged archive can raise. Every entry has a checksum, so none goes unseen."""


def save(path: Path, header: Any, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as file:
        write(file, header, arrays)


def write(file: BinaryIO, header: Any, arrays: Mapping[str, np.ndarray]) -> None:
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with ZipFile(file, "w") as archive:
        for name, array in {"header": text, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def header(path: Path) -> Any:
    with ZipFile(path) as archive, archive.open("header.npy") as entry:
        return json.loads(np.lib.format.read_array(entry).tobytes())


def load(path: Path, limit: float = np.inf) -> tuple[Any, dict[str, np.ndarray]]:
    """The header and the arrays, unless they unpack to more than `limit` bytes."""
    arrays = {}
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limit:
            raise ValueError(f"it unpacks to more than {limit:,.0f} bytes")
        for name in archive.namelist():
            with archive.open(name) as entry:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(entry)
                if entry.read(1):  # reading to the end is what verifies the checksum
                    raise ValueError(f"{name} is longer than it says")
    return json.loads(arrays.pop("header").tobytes()), arrays
