"""Numbers that are not measurements: codes for a missing value, and wild cells.

Either kind lies beyond a gap that dwarfs the rest of its column. The heavier the rest's own
tail, the wider the gap must be, because heavy tails are data.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_cli.datasets.dataset import Dataset, without_codes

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
        return float(
            np.interp(share * (len(self.values) - 1), np.arange(len(self.values)), self.values)
        )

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
            end for end in (0, -1) if Bulk(np.delete(values, end)).is_code(values[end], counts[end])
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
    for order in (np.arange(len(values)), np.arange(len(values))[::-1]):
        distance = np.abs(values[order[: most + 1]] - values[len(values) // 2])
        for last in np.flatnonzero(distance[:-1] > 2 * distance[1:])[::-1]:
            beyond = order[: last + 1]
            if counts[beyond].sum() > most or len(values) - len(beyond) < 2:
                continue
            if Bulk(np.delete(values, beyond)).is_wild(values[order[last]]):
                return beyond.tolist()
    return []


def screened(dataset: Dataset, trusted: Sequence[str], line_word: str) -> Dataset:
    """`dataset` with the odd values of its numeric columns named, and made harmless.

    They become missing cells, also in new rows. A row goes if that was its target. A row with a
    rare one among its inputs is spoilt: it would teach little, and its error would mislead.
    """
    assert dataset.lines is not None
    numeric = {
        index: (column.name, dataset.inputs[:, index])
        for index, column in enumerate(dataset.columns)
        if column.kind == "number"
    } | {-1: (dataset.target_name, dataset.target)}
    numeric = {index: each for index, each in numeric.items() if each[0] not in trusted}
    found = {index: find_odd(cells) for index, (_, cells) in numeric.items()}
    if not any(codes or wild for codes, wild in found.values()):
        return dataset
    table_codes = sorted({code for codes, _ in found.values() for code in codes})

    rows = len(dataset.target)
    columns, notes = list(dataset.columns), list(dataset.notes)
    kept, spoilt, named = np.ones(rows, bool), np.zeros(rows, bool), []
    for index, (name, cells) in numeric.items():
        odd = {*found[index][0], *found[index][1]}
        bulk = Bulk(np.setdiff1d(cells[~np.isnan(cells)], [*odd, *table_codes]))
        odd |= {code for code in table_codes if len(bulk.values) > 1 and bulk.shuns(code)}
        hit = np.isin(cells, list(odd))
        if index < 0:
            kept = ~hit
        else:
            columns[index] = replace(columns[index], codes=(*columns[index].codes, *sorted(odd)))
            spoilt |= hit & (hit.sum() <= few(rows))
        if hit.any():
            listed = ", ".join(f"{value:.12g}" for value in np.unique(cells[hit])[:5])
            first = f"{line_word} {dataset.lines[hit.argmax()]}"
            where = f"{hit.sum():,} rows, first in {first}" if hit.sum() > 1 else first
            effect = "Left out, as rows without a target are" if index < 0 else "Read as missing"
            named.append(f"'{name}' is {listed} in {where}, far from its other values. {effect}.")
    if not 0 < spoilt.sum() <= max(few(rows), SPOILT_SHARE * rows):
        spoilt[:] = False
    else:
        lines = ", ".join(map(str, dataset.lines[spoilt][:5])) + ", ..." * int(spoilt.sum() > 5)
        named.append(f"Neither trained on nor tested, for a wild input: {line_word} {lines}.")
    named[-1] += f" {KEEP}"
    inputs = without_codes(columns, dataset.inputs)
    return replace(
        dataset, columns=tuple(columns), inputs=inputs, spoilt=spoilt, notes=(*notes, *named)
    ).where(kept)
