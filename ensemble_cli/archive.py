"""The binary form of models and stored work: a NumPy .npz with a JSON header, and no pickle."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from ensemble_cli.files import replacing

ARRAY = "$array"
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


def pack(tree: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Split lists and dicts of values and arrays into a header, and one array for each type."""
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)
    lengths, packed = Counter[str](), dict[int, Any]()

    def walk(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: walk(value) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return list(map(walk, node))
        if not isinstance(node, np.ndarray):
            return node.item() if isinstance(node, np.generic) else node
        if id(node) not in packed:  # an array that is shared is stored once
            name = node.dtype.name
            packed[id(node)] = {ARRAY: name, "start": lengths[name], "shape": node.shape}
            pieces[name].append(node.ravel())
            lengths[name] += node.size
        return packed[id(node)]

    return walk(tree), {name: np.concatenate(arrays) for name, arrays in pieces.items()}


def unpack(header: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(header, list):
        return [unpack(node, arrays) for node in header]
    if not isinstance(header, dict):
        return header
    if ARRAY not in header:
        return {key: unpack(node, arrays) for key, node in header.items()}
    start, shape = header["start"], header["shape"]
    return arrays[header[ARRAY]][start : start + prod(shape)].reshape(shape)
