"""Finished units on disk, each in a file named by its key. A damaged one counts as missing."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ensemble_cli import archive
from ensemble_cli.analysis.outcome import Outcome
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import Trained
from ensemble_cli.process import interrupts_delayed

KEY = re.compile(r"[0-9a-f]{16,}")


@dataclass(frozen=True)
class UnitCache:
    folder: Path

    def save_outcomes(self, key: str, outcomes: list[Outcome]) -> None:
        self._save(key, list(map(vars, outcomes)))

    def outcomes(self, key: str) -> list[Outcome] | None:
        stored = self._load(key)
        return stored and [Outcome(**each) for each in stored]

    def save_pools(self, key: str, pools: list[Trained]) -> None:
        self._save(key, [[path and path.stored() for path in pool] for pool in pools])

    def pools(self, key: str) -> list[Trained] | None:
        stored = self._load(key)
        return stored and [[path and Network.from_stored(path) for path in pool] for pool in stored]

    def keep_only(self, keys: Container[str]) -> None:
        """Delete the other units, and no file that is not one."""
        for path in self.folder.glob("*.npz"):
            if KEY.fullmatch(path.stem) and path.stem not in keys:
                path.unlink()

    def _save(self, key: str, content: Any) -> None:
        packed = archive.pack({"key": key, "content": content})
        with interrupts_delayed():  # a zip file that is cut short may print a traceback
            archive.save(self.folder / f"{key}.npz", *packed)

    def _load(self, key: str) -> Any:
        try:
            stored = archive.unpack(*archive.load(self.folder / f"{key}.npz"))
            return stored["content"] if stored["key"] == key else None
        except archive.DAMAGE:
            return None
