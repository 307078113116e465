"""The reproduction's conclusion and tables, from the rows of its three CSV files."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, log10
from pathlib import Path

from ensemble_cli import files
from ensemble_cli.errors import InputError
from ensemble_cli.papers.verdicts import HEADLINE, PAPERS, QUANTITIES, RUINED
from ensemble_cli.report.formats import Listing, listed
from ensemble_cli.storage.run import Record, to_csv

FILES = ("reproduction", "claims", "readings")
RANGE = (
    "range: where one more rerun would fall 19 times in 20, from the reference's {} reruns. The "
    "paper agrees if its figure is in that range; the percentage is from the range's middle."
)


@dataclass(frozen=True)
class Findings:
    cells: Sequence[Record]
    claims: Sequence[Record]
    readings: Sequence[Record]

    @classmethod
    def stored(cls, root: Path) -> Findings | None:
        """Those that were written to `root`, if any."""
        if not (path := root / "reproduction.csv").exists():
            return None
        texts = ((root / f"{name}.csv").read_text(encoding="utf-8") for name in FILES)
        try:
            found = cls(*(list(csv.DictReader(text.splitlines())) for text in texts))
            found.details(), found.conclusion()
        except KeyError, TypeError, ValueError:
            raise InputError(f"{path} is damaged. Run `ensemble reproduce` again.") from None
        return found

    def write(self, out: Path) -> None:
        for name, rows in zip(FILES, (self.cells, self.claims, self.readings), strict=True):
            files.write(out / f"{name}.csv", to_csv(rows, list(rows[0])))

    def _of(self, paper: str, quantity: str) -> list[Record]:
        return [c for c in self.cells if (c["paper"], c["quantity"]) == (paper, quantity)]

    def conclusion(self) -> list[str]:
        """A sentence on the figures, and a few on each paper's claims."""
        # The paper has one column, which two readings are held against.
        errors = [c for p in PAPERS for c in self._of(p, "mse") if "stop" not in c["method"]]
        agreed = sum(cell["verdict"] == "agrees" for cell in errors)
        said = [f"{agreed} of {len(errors)} published errors agree with our reruns."]
        papers = {cell["paper"] for cell in errors}
        if "fu" in papers:
            said.append(
                f"{PAPERS['fu']}: clustering {self._beats('clustering', 'bagging')}. It "
                f"{self._beats('clustering', 'top-k')}. (top-k keeps as many networks, but simply "
                "the most accurate.)"
            )
        if "navone" in papers:
            said.append(
                f"{PAPERS['navone']}: sequential, which skips a candidate that does not help, "
                f"{self._beats('sequential', 'simple')}. The paper's text says to stop there, and "
                f"that version {self._beats('sequential-stop', 'simple')}. At its own size, "
                f"sequential {self._beats('sequential', 'top-k')}."
            )
        return said

    def _beats(self, method: str, against: str) -> str:
        claim = f"{method} beats {against}"
        own = [row for row in self.claims if row["claim"].removeprefix("control: ") == claim]
        found = [
            f"{verb} {against} on {listed(names, 'and')}"
            for verdict, verb in (("holds", "beats"), ("fails", "loses to"))
            if (names := [row["data"] for row in own if row["verdict"] == verdict])
        ]
        return " but ".join(found) or f"is not shown to beat {against} on any data set"

    def brief(self) -> list[Listing]:
        """Each paper's errors, with the sizes beside them."""
        tables = []
        for paper, authors in PAPERS.items():
            if cells := self._of(paper, "mse"):
                headers, rows = _cell_rows(cells)
                for row, size in zip(rows, self._of(paper, "members"), strict=True):
                    row.append(f"{size['published']} / {float(size['reference']):.2g}")
                tables.append(Listing(f"{authors}: test MSE", [*headers, "networks"], rows, keys=2))
        notes = [RANGE.format(self.cells[0]["reruns"]), "networks: in the paper / in the reruns"]
        notes += _ruined(self.cells)
        return [*tables[:-1], replace(tables[-1], notes=notes)]

    def details(self) -> list[Listing]:
        tables = []
        for paper, authors in PAPERS.items():
            for quantity, title in QUANTITIES.items():
                if cells := self._of(paper, quantity):
                    notes = [RANGE.format(cells[0]["reruns"]), *_ruined(cells)]
                    rows = _cell_rows(cells, mean=True)
                    tables.append(Listing(f"{authors}: {title}", *rows, notes, keys=2))
            titled = {"claims": self.claims, "test MSE under other readings": self.readings}
            for title, found in titled.items():
                if own := [row for row in found if row["paper"] == paper]:
                    headers = [name for name, cell in own[0].items() if name != "paper" and cell]
                    body = [[row[name] for name in headers] for row in own]
                    notes = [f"claim: {' beats '.join(HEADLINE[paper])}"] * (found is self.readings)
                    heading = f"{authors}: {title} (from the reference)"
                    tables.append(Listing(heading, headers, body, notes, keys=2))
        return tables


def _ruined(cells: Sequence[Record]) -> list[str]:
    return [
        f"{cell['dataset']}, {cell['method']}: the range leaves out {cell['ruined']} reruns with "
        f"over {RUINED} times the usual error; with those, it is {float(cell['reference']):.3g}."
        for cell in cells
        if int(cell.get("ruined", 0))
    ]


def _cell_rows(cells: Sequence[Record], mean: bool = False) -> tuple[list[str], list[list[str]]]:
    this_run = any(cell["measured"] != cell["reference"] for cell in cells)
    shown = {"this run": "measured"} if this_run else {}
    shown |= {"reruns": "reference"} if mean or not this_run else {}
    rows = []
    for cell in cells:
        digits = max(0, 2 - floor(log10(float(cell["reference"]))))
        digits = 1 if cell["quantity"] == "members" else digits
        figures = [f"{float(cell[name]):.{digits}f}" for name in shown.values()]
        agreed = cell["verdict"] == "agrees"
        verdict = "agrees" if agreed else f"differs {float(cell['percent']):+.0f}%"
        about = [cell["dataset"], cell["method"], cell["published"]]
        rows.append([*about, *figures, _range(cell, digits, agreed), verdict])
    return ["data", "method", "paper", *shown, "range", "verdict"], rows


def _range(cell: Record, digits: int, agreed: bool) -> str:
    """With as many digits as it takes for the verdict to follow from what is shown."""
    if "low" not in cell:  # written by the first release
        return ""
    for places in range(digits, digits + 6):
        low, high = (f"{max(float(cell[end]), 0):.{places}f}" for end in ("low", "high"))
        if (float(low) <= float(cell["published"]) <= float(high)) == agreed:
            break
    return f"{low}–{high}"
