"""A run's folder: its format, and reading it. docs/results.md describes the files."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ensemble_cli.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
RECORD, CONFIG, PREDICTIONS = "run.json", "config.yaml", "predictions.npz"
TABLES = ("summary", "folds", "bias_variance", "comparisons", "curves")
CLASS_METRICS = ("log_loss", "accuracy", "balanced_accuracy", "auc", "brier")
WEIGHTS = "weights"
"""A further table, of a run that selects among the user's models."""
UNITS, FIGURES, EARLIER = "units", "figures", ".earlier"

Record = dict[str, Any]
"""A row of one of the TABLES, by column."""

_TEXT_COLUMNS = ("dataset", "method", "against", "stopped", "model")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def folder_name(name: str) -> str:
    """A run's name, made safe as one folder on any system. Altered names stay distinct."""
    safe = re.sub(r"[^\w.,=+ -]", "_", name).strip(". ").encode()[:150].decode(errors="ignore")
    safe = re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", safe)  # devices on Windows
    return name if safe == name else f"{safe}-{sha256(name.encode()).hexdigest()[:6]}"


def to_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """NaN becomes an empty cell, and text that a spreadsheet would run gets an apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) else value
        return "" if value != value else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Run:
    """A stored run. `record` is its run.json."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Run:
        path = folder / RECORD
        try:
            record = json.loads(path.read_bytes())
            newer = record["format"] > FORMAT
            if not newer and not record.keys() >= {"name", "status", "key", "files"}:
                raise KeyError
        except ValueError, KeyError, TypeError, RecursionError:
            raise InputError(f"{path} is damaged. Run its config again to rewrite it.") from None
        if newer:
            raise NewerFormat(f"{path} has the newer format {record['format']}. Upgrade ensemble.")
        return cls(folder, record)

    @property
    def name(self) -> str:
        return self.record["name"]

    @property
    def loss(self) -> str:
        """The column that ranks the methods. Format 1 knew only the squared error."""
        return self.record.get("loss", "mse")

    @property
    def point(self) -> dict[str, str]:
        """The values that a sweep or a list of data sets gave it, by key."""
        return self.record.get("point", {})

    @property
    def finished(self) -> bool:
        return self.record["status"] == "finished"

    def content(self, file: str) -> bytes:
        """One of the run's files, if it is still as it was written."""
        path = self.folder / file
        content = path.read_bytes() if path.is_file() else b""
        if checksum(content) != self.record["files"].get(file):
            raise InputError(
                f"{path} is missing, or has changed since it was written. "
                "Run its config again to restore it."
            )
        return content

    def table(self, name: str) -> pd.DataFrame:
        """One of TABLES."""
        import pandas as pd

        def text(cell: str) -> str:
            return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

        return pd.read_csv(
            io.BytesIO(self.content(f"{name}.csv")),
            converters=dict.fromkeys(_TEXT_COLUMNS, text),
            keep_default_na=False,
            na_values=[""],
        )

    def predictions(self) -> dict[str, Any] | None:
        """The arrays and header of predictions.npz, unless it was left out of committed results."""
        from ensemble_cli import archive

        if not (self.folder / PREDICTIONS).exists():
            return None
        self.content(PREDICTIONS)
        header, arrays = archive.load(self.folder / PREDICTIONS)
        return header | arrays


class NewerFormat(InputError):
    pass


def find_runs(root: Path) -> list[Run]:
    """Every run at any depth below `root`, outside hidden folders. Committed runs come last."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the folder that `run` wrote, like results.")
    folders = []
    for folder, below, files in os.walk(root):
        below[:] = [name for name in below if not name.startswith(".")]
        if RECORD in files and CONFIG in files:
            folders.append(Path(folder))
            below[:] = [name for name in below if name != UNITS]
    if not folders:
        raise InputError(f"{root} holds no runs. Make one with `ensemble run friedman1`.")
    runs = [Run.open(folder) for folder in sorted(folders, key=_natural_order)]
    return sorted(runs, key=lambda run: PREDICTIONS not in run.record["files"] and run.finished)


def _natural_order(folder: Path) -> tuple[int, Path, list[Any]]:
    pieces = re.split(r"([0-9]+)", folder.name)
    return len(folder.parts), folder.parent, [int(p) if n % 2 else p for n, p in enumerate(pieces)]
