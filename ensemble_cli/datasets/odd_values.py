"""Numbers that are not measurements: codes for a missing value, and wild cells.

Either kind lies beyond a gap that dwarfs the rest of its column. The heavier the rest's own
tail, the wider the gap must be, because heavy tails are data.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_cli.datasets.dataset import Cases, Target, without_codes

MIN_ROWS = 8
NINES = re.compile(r"-?99+(\.9+)?|-9(\.9+)?")
NINES_EXCESS = 3
"""A number such as 999 is a likelier code than others, so it need not lie as far out."""
SPOILT_SHARE = 0.05
KEEP = "--missing none (data.missing) keeps such numbers."


def declared_codes(marks: Sequence[str]) -> tuple[float, ...]:
    """Those of the user's marks for a missing cell that are numbers."""
    plain = (mark.replace("−", "-").replace(",", ".") for mark in marks)
    return tuple(float(m) for m in plain if re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d\d?)?", m))


def few(rows: int) -> int:
    """The most cells of a column that can be slips. More are a part of the data."""
    return min(max(3, rows // 100), rows // MIN_ROWS)


@dataclass(frozen=True)
class Bulk:
    """A column's distinct values, in order, without the ones that are in doubt."""

    values: np.ndarray

    def at(self, share: float) -> float:
        place, part = divmod(share * (len(self.values) - 1), 1)
        return float(np.interp(part, [0, 1], self.values[int(place) :][:2][[0, -1]]))

    def reach(self, upward: bool) -> float:
        """How far the values go from their middle: all on this side, or most on the other."""
        low, high = (self.at(0.05), self.at(1)) if upward else (self.at(0), self.at(0.95))
        return max(high - self.at(0.5), self.at(0.5) - low)

    def excess(self, value: float) -> float:
        """How many times as far out as the bulk `value` lies."""
        return abs(value - self.at(0.5)) / self.reach(value > self.values[-1])

    def is_wild(self, value: float) -> bool:
        tail = 2 * self.reach(value > self.values[-1]) / (self.at(0.75) - self.at(0.25))
        return self.excess(value) > max(4 + 40 / len(self.values), tail)

    def shuns(self, code: float) -> bool:
        """Whether a likely code is out of place here: far out, or the only negative value."""
        return code < 0 <= self.values[0] or (
            not self.values[0] <= code <= self.values[-1] and self.excess(code) > NINES_EXCESS
        )

    def is_code(self, value: float, count: int) -> bool:
        if NINES.fullmatch(f"{value:.12g}"):
            return self.shuns(value)
        # A heap at 0 is nearly always real: no garage, no rain, no claim.
        if count < 3 or value == 0 or value % 1 or len(self.values) < 5:
            return False
        low = self.values[0]
        apart = low - value > max(self.at(0.1) - low, 5 * (self.values[1] - low))
        return self.is_wild(value) or (value < 0 <= low and apart)


def find_odd(cells: np.ndarray) -> tuple[list[float], list[float]]:
    """A column's codes, and its wild values."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    most, codes, wild = few(int(counts.sum())), list[float](), list[float]()
    while most and len(values) > 2:
        ends = [
            end
            for end in (0, -1)
            if Bulk(values[:-1] if end else values[1:]).is_code(values[end], counts[end])
        ]
        if odd := ends[:1]:
            codes.append(float(values[ends[0]]))
        elif odd := _wild_end(values, counts, most - len(wild)):
            wild += values[odd].tolist()
        else:
            break
        values, counts = np.delete(values, odd), np.delete(counts, odd)
    return codes, wild


def _wild_end(values: np.ndarray, counts: np.ndarray, most: int) -> list[int]:
    """The positions of the values beyond a wild gap, at whichever end has one."""
    outermost = np.arange(min(most + 1, len(values)))
    for order in (outermost, len(values) - 1 - outermost):
        distance = np.abs(values[order] - values[len(values) // 2])
        for last in np.flatnonzero(distance[:-1] > 2 * distance[1:])[::-1]:
            beyond = order[: last + 1]
            if counts[beyond].sum() > most or len(values) - len(beyond) < 2:
                continue
            if Bulk(np.delete(values, beyond)).is_wild(values[order[last]]):
                return beyond.tolist()
    return []


def screened(
    cases: Cases, targets: Sequence[Target], trusted: Sequence[str], line_word: str
) -> tuple[Cases, list[Target]]:
    """With the odd values of numeric columns named, and made missing cells, also in new rows.

    A row with a rare one among its inputs is spoilt: it would teach little, and its error would
    mislead.
    """
    assert cases.lines is not None
    lines, rows = cases.lines, len(cases.inputs)
    numeric = {
        c.name: x for c, x in zip(cases.columns, cases.inputs.T, strict=True) if c.kind == "number"
    }
    # Targets go by number, since from Python one may have an input's name.
    named: dict[str | int, np.ndarray] = {k: x for k, x in numeric.items() if k not in trusted}
    named |= {n: t.values for n, t in enumerate(targets) if not t.classes and t.name not in trusted}
    odd = _odd_values(named)

    def note(name: str, cells: np.ndarray, hit: np.ndarray, effect: str) -> list[str]:
        listed = ", ".join(f"{value:.12g}" for value in np.unique(cells[hit])[:5])
        first = f"{line_word} {lines[hit.argmax()]}"
        where = f"{hit.sum():,} rows, first in {first}" if hit.sum() > 1 else first
        return [f"'{name}' is {listed} in {where}, far from its other values. {effect}"] * bool(
            listed
        )

    columns, notes, spoilt = list(cases.columns), list[str](), np.zeros(rows, bool)
    for index, column in enumerate(cases.columns):
        if codes := odd.get(column.name):
            columns[index] = replace(column, codes=(*column.codes, *codes))
            hit = np.isin(cases.inputs[:, index], codes)
            spoilt |= hit & (hit.sum() <= few(rows))
            notes += note(column.name, cases.inputs[:, index], hit, "Read as missing.")
    if 0 < spoilt.sum() <= max(few(rows), SPOILT_SHARE * rows):
        listed = ", ".join(map(str, lines[spoilt][:5])) + ", ..." * int(spoilt.sum() > 5)
        notes.append(f"Neither trained on nor tested, for a wild input: {line_word} {listed}.")
        cases = replace(cases, spoilt=spoilt)
    notes[-1:] = [f"{last} {KEEP}" for last in notes[-1:]]

    kept = list(targets)
    for index, target in enumerate(targets):
        hit = np.isin(target.values, odd.get(index, []))
        said = note(target.name, target.values, hit, f"Left out, as rows without it are. {KEEP}")
        values = np.where(hit, np.nan, target.values)
        kept[index] = replace(target, values=values, notes=(*target.notes, *said))
    inputs = without_codes(columns, cases.inputs)
    return replace(cases, columns=tuple(columns), inputs=inputs, notes=(*cases.notes, *notes)), kept


def _odd_values(columns: dict[str | int, np.ndarray]) -> dict[str | int, list[float]]:
    """Each column's own, and the codes of the others that would be out of place in it."""
    found = {key: find_odd(cells) for key, cells in columns.items()}
    odd = {key: {*codes, *wild} for key, (codes, wild) in found.items()}
    if shared := {code for codes, _ in found.values() for code in codes}:
        for key, cells in columns.items():
            bulk = Bulk(np.setdiff1d(cells[~np.isnan(cells)], [*odd[key], *shared]))
            odd[key] |= {code for code in shared if len(bulk.values) > 1 and bulk.shuns(code)}
    return {key: sorted(values) for key, values in odd.items()}
