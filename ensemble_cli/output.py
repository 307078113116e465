"""A file that the user names for a command to write. Nothing of the user's is replaced unasked."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, TextIO

from ensemble_cli import files
from ensemble_cli.errors import InputError

STANDARD = Path("-")


@dataclass(frozen=True)
class Output:
    path: Path
    what: str  # what the command writes, such as "a model"
    is_earlier: Callable[[Path], bool]  # whether a file is one of those
    force: bool = False
    forcing: str = "--force"

    @property
    def is_standard(self) -> bool:
        """Whether this is standard output, by any name. Opening it anew would empty a log."""
        with suppress(OSError):
            return self.path == STANDARD or os.path.samestat(self.path.stat(), os.fstat(1))
        return False

    @property
    def messages(self) -> TextIO:
        """Where to talk to the user without spoiling the output."""
        return sys.stderr if self.is_standard else sys.stdout

    def check(self, *inputs: Path) -> None:
        """Refuse a file that must not or cannot be written. Call it before any work is done."""
        if self.is_standard and not any(map(self._is, inputs)):
            return
        files.check_output(self.path, *inputs)
        if self.force or not self.path.is_file():
            return
        status = self.path.stat()
        if not (status.st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            fault = "is read-only"
        elif status.st_size and not self.is_earlier(self.path):
            fault = f"exists, and is not {self.what}"
        else:
            return
        raise InputError(
            f"{self.path} {fault}. It was left as it is: choose another name, or give "
            f"{self.forcing} to replace it."
        )

    def _is(self, other: Path) -> bool:
        return self.path != STANDARD and other.exists() and self.path.samefile(other)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Nothing comes out until all is written, so a late error leaves no partial answer."""
        self.check()
        if not self.is_standard and (self.path.is_file() or not self.path.exists()):
            with files.replacing(self.path) as file:
                yield file
            return
        spool: Any
        with SpooledTemporaryFile(1 << 24) as spool:
            yield spool
            spool.seek(0)
            if self.is_standard:
                shutil.copyfileobj(spool, sys.stdout.buffer)
                return
            with self.path.open("wb") as file:  # a pipe or a device cannot be replaced
                shutil.copyfileobj(spool, file)
