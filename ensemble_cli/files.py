"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ensemble_cli.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once all of it is written."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:100]}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work is done, a file that must not or cannot be written."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    stream = output.exists() and not output.is_file()
    if not folder.is_dir() or not (os.access(folder, os.W_OK) or stream):
        raise InputError(f"{output} cannot be written, since {folder} is no folder to write in.")
    for source in inputs:
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is an input of this command. Write to another file.")
