"""Writing a run's folder, so that a stop at any moment loses nothing and misleads nobody."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ensemble_cli import archive, files
from ensemble_cli.errors import InputError
from ensemble_cli.storage.run import (
    CONFIG,
    EARLIER,
    FIGURES,
    FORMAT,
    PREDICTIONS,
    RECORD,
    TABLES,
    WEIGHTS,
    NewerFormat,
    Run,
    checksum,
)

RESULTS = (*(f"{name}.csv" for name in (*TABLES, WEIGHTS)), PREDICTIONS)


@dataclass(frozen=True)
class RunWriter:
    path: Path

    @contextmanager
    def locked(self, note: Callable[[str], None]) -> Iterator[None]:
        """The system releases the lock if its holder dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            note(f"Waiting for another run that is writing to {self.path}")
            lock.acquire()
        try:
            for leftover in self.path.rglob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def _run(self) -> Run | None:
        try:
            return Run.open(self.path)
        except NewerFormat:
            raise
        except InputError, FileNotFoundError:
            return None

    def holds(self, key: str) -> bool:
        """Whether this very run is here, finished and intact."""
        run = self._run()
        if run is None or not run.finished or run.record["key"] != key:
            return False
        try:
            return all(run.content(name) for name in {CONFIG, PREDICTIONS, *run.record["files"]})
        except InputError:
            return False

    def begin(self, config: str, record: Mapping[str, Any]) -> Path | None:
        """Mark the run as unfinished. Return where the earlier results went, if there were any."""
        run, kept = self._run(), None
        present = [name for name in (RECORD, CONFIG, *RESULTS) if (self.path / name).exists()]
        resumed = run and not run.finished and present == [RECORD, CONFIG]
        if present and not (resumed and _unedited(run)):
            stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S.%f")
            copying, kept = self.path / EARLIER / f"{stamp}.copying", self.path / EARLIER / stamp
            copying.mkdir(parents=True)
            for name in present:
                shutil.copy2(self.path / name, copying)
            copying.rename(kept)
            if run and (self.path / FIGURES).is_dir():
                (self.path / FIGURES).rename(kept / FIGURES)
        self._record(record, "unfinished", {CONFIG: checksum(config.encode())})
        files.write(self.path / CONFIG, config)
        for name in RESULTS:
            (self.path / name).unlink(missing_ok=True)
        return kept

    def finish(
        self, tables: Mapping[str, str], predictions: tuple[Any, Any], record: Mapping[str, Any]
    ) -> None:
        """The record goes last, so it never vouches for a file that is not there."""
        for name, text in tables.items():
            files.write(self.path / f"{name}.csv", text)
        archive.save(self.path / PREDICTIONS, *predictions)
        names = (CONFIG, *(f"{name}.csv" for name in tables), PREDICTIONS)
        sums = {name: checksum((self.path / name).read_bytes()) for name in names}
        self._record(record, "finished", sums)

    def _record(self, record: Mapping[str, Any], status: str, sums: dict[str, str]) -> None:
        whole = {"format": FORMAT, "status": status, **record, "files": sums}
        files.write(self.path / RECORD, json.dumps(whole, indent=1) + "\n")


def copy_small_files(run: Run, folder: Path) -> None:
    """Copy a run without its curves, predictions and units: small enough to commit."""
    sums = {k: v for k, v in run.record["files"].items() if k not in ("curves.csv", PREDICTIONS)}
    for name in sums:
        files.write(folder / name, run.content(name))
    files.write(folder / RECORD, json.dumps(run.record | {"files": sums}, indent=1) + "\n")


def _unedited(run: Run | None) -> bool:
    try:
        return bool(run and run.content(CONFIG))
    except InputError:
        return False
