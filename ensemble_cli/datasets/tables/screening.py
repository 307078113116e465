"""Spot the columns that should not be learnt from, or not without a word to the user."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_cli.datasets.dataset import Column, Dataset, Target

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|idx)|id[ _.-].*|index|row|row.?(no|num|number|names?)|no\.?|nr\.?|#"
    r"|unnamed: \d+)|.*[a-z]I[dD]"
)
MEASURE_NAME = re.compile(
    r"(?i)(.*[ _.-])?(x\d*|t|time|second|minute|hour|day|week|month|quarter|year|period|step|age"
    r"|dose|depth|distance|size|cycle|epoch)s?([ _.(-].*)?"
)
LEAK_CORRELATION = 0.999
SAMPLE_ROWS, NAMED = 5_000, 10
JOINT_LEAK = 1e-4
"""The share of the target's variance that a sum or product of a few inputs may leave."""
JOINT_INPUTS, ROWS_FOR_EACH = 4, 5
IF_UNKNOWN = "If it is not known when predicting, leave it out with --drop (data.drop)."


def why_unusable(column: Column, values: np.ndarray) -> str | None:
    """Why nothing can be learnt from a column, if so."""
    count, labels = int(np.isfinite(values).sum()), len(column.categories)
    if not count:
        return "it is empty"
    if labels == count >= 5 or (labels > 20 and 2 * labels >= count):
        return f"it looks like an ID or free text ({labels:,} labels in {count:,} rows)"
    return None


def why_misleading(
    column: Column, values: np.ndarray, targets: Sequence[Target], positions: np.ndarray
) -> str | None:
    """Why a column would flatter a model, if so. `positions` count the file's rows."""
    for target in targets:
        if target.classes:
            if _decides(values, target.values) and _decides(target.values, values):
                return "it is a copy of the target, under other labels"
        elif column.kind == "number" and _is_copy(values, target.values):
            return "it is a copy of the target, up to scale and offset"
    if column.kind == "number" and (values == np.round(values)).all():
        steps = values - positions
        if steps[0] in (0, 1) and np.ptp(steps) == 0 and not MEASURE_NAME.fullmatch(column.name):
            return "it counts the rows"
        if ID_NAME.fullmatch(column.name) and 2 * len(np.unique(values)) > len(values):
            return "it numbers the rows, like an ID"
    return None


def _is_copy(values: np.ndarray, target: np.ndarray) -> bool:
    step = len(values) // SAMPLE_ROWS + 1
    plainly_not = 0 < _correlation(values[::step], target[::step]) < LEAK_CORRELATION
    return not plainly_not and _correlation(values, target) > 1 - 1e-14


def _decides(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each value of `first` goes with one of `second`, in too many rows for chance."""
    pairs = pd.DataFrame({"first": first, "second": second}).dropna()
    values, majority = pairs["first"].nunique(), max(pairs["second"].value_counts(), default=0)
    telling = len(pairs) >= ROWS_FOR_EACH * values and len(pairs) - majority >= ROWS_FOR_EACH
    return telling and len(pairs.drop_duplicates()) == values


def cautions(dataset: Dataset) -> list[str]:
    """What the user should know of the inputs that are used."""
    constant, doubts = [], []
    for column, cells in zip(dataset.columns, dataset.inputs.T, strict=True):
        present = cells[np.isfinite(cells)]
        if len(present) and present.min() == present.max():
            constant.append(column.name)
        else:
            doubts.append(_doubt(column, cells, dataset))
    joint = None if dataset.classes else _joint_leak(dataset)
    return list(filter(None, [_constant(constant), *doubts, joint]))


def _constant(names: Sequence[str]) -> str | None:
    """One note for them all, since a wide table may have hundreds, which would bury a leak."""
    if len(names) < 2:
        return f"'{names[0]}' holds one value throughout." if names else None
    first = ", ".join(f"'{name}'" for name in names[:NAMED]) + ", ..." * (len(names) > NAMED)
    return f"{len(names):,} inputs hold one value throughout: {first}"


def _doubt(column: Column, values: np.ndarray, dataset: Dataset) -> str | None:
    if column.kind == "category":
        numbers = [label for label in column.categories if re.fullmatch(r"-?[\d.,]+", label)]
        if 0 < len(numbers) < len(column.categories):
            return f"'{column.name}' mixes words with numbers, and is read as categories."
        by_case = Counter(label.casefold() for label in column.categories)
        if alike := [label for label in column.categories if by_case[label.casefold()] > 1]:
            return (
                f"'{column.name}' has labels that differ only in case ({', '.join(alike[:6])}). "
                "They are kept apart where their targets differ, and merged otherwise."
            )
    step = len(values) // SAMPLE_ROWS + 1
    pairs = pd.DataFrame({"input": values[::step], "target": dataset.target[::step]}).dropna()
    if dataset.classes:
        leaks = _decides(*pairs.to_numpy().T)
    else:
        likeness = (_correlation(*each.to_numpy().T) for each in (pairs, pairs.rank()))
        leaks = column.kind != "category" and max(likeness) > LEAK_CORRELATION
    if leaks:
        return (
            f"'{column.name}' follows the target almost perfectly, which looks like a leak. "
            f"{IF_UNKNOWN}"
        )
    return None


def _joint_leak(dataset: Dataset) -> str | None:
    """A caution if a few inputs give the target away, by a weighted sum or by a product."""
    step = len(dataset.target) // SAMPLE_ROWS + 1
    numeric = np.flatnonzero([column.kind == "number" for column in dataset.columns])
    inputs, target = dataset.inputs[::step, numeric], dataset.target[::step]
    with np.errstate(all="ignore"):
        logs = (np.log(np.where(each > 0, each, np.nan)) for each in (inputs, target))
        for how, (x, y) in (("sum", (inputs, target)), ("product", logs)):
            if found := _giveaway(x[np.isfinite(y)], y[np.isfinite(y)]):
                names = [f"'{dataset.columns[index].name}'" for index in sorted(numeric[found])]
                return (
                    f"The target is almost exactly a {how} of {', '.join(names[:-1])} and "
                    f"{names[-1]}, which looks like a leak. {IF_UNKNOWN.replace('it is', 'one is')}"
                )
    return None


def _giveaway(inputs: np.ndarray, target: np.ndarray) -> list[int]:
    """The fewest inputs that explain the target: the best pair, and then greedily more."""
    most = min(JOINT_INPUTS, inputs.shape[1], len(target) // ROWS_FOR_EACH)
    if most < 2:
        return []
    whole = np.column_stack([inputs, target])
    centred = np.nan_to_num(whole - np.nansum(whole, axis=0) / np.isfinite(whole).sum(axis=0))
    units = np.nan_to_num(centred / np.linalg.norm(centred, axis=0))
    between, along = units[:, :-1].T @ units[:, :-1], units[:, -1] @ units[:, :-1]
    # What each input adds to each other: its part that the other does not share.
    pairs = along[:, None] ** 2 + (along - between * along[:, None]) ** 2 / (1 + 1e-12 - between**2)
    chosen = list(map(int, np.unravel_index(pairs.argmax(), pairs.shape)))
    if _unexplained(whole[:, [np.abs(along).argmax(), -1]]) < 1 - LEAK_CORRELATION**2:
        return []  # one input is enough, and has a caution of its own
    if _unexplained(whole[:, [*chosen, -1]]) < JOINT_LEAK:
        return chosen
    while len(chosen) < most:
        basis = np.linalg.qr(units[:, chosen])[0]
        rest = units - basis @ (basis.T @ units)
        gains = (rest[:, -1] @ rest[:, :-1]) ** 2 / (1e-12 + (rest[:, :-1] ** 2).sum(axis=0))
        chosen.append(int(gains.argmax()))
        if _unexplained(whole[:, [*chosen, -1]]) < JOINT_LEAK:
            return chosen
    return []


def _unexplained(table: np.ndarray) -> float:
    """The share of the last column's variance that the others leave, on the complete rows."""
    table = table[np.isfinite(table).all(axis=1)]
    if len(np.unique(table, axis=0)) < ROWS_FOR_EACH * (table.shape[1] - 1):
        return 1.0
    table = np.nan_to_num((table - table.mean(axis=0)) / table.std(axis=0))
    fitted = table[:, :-1] @ np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    return float(np.mean((table[:, -1] - fitted) ** 2)) if table[:, -1].any() else 1.0


def _correlation(values: np.ndarray, target: np.ndarray) -> float:
    """Pearson's, without its sign, over the rows that have a value; 0 if those are too few."""
    present = np.isfinite(values + target)
    if present.sum() < 5:
        return 0.0
    with np.errstate(all="ignore"):
        x, y = (side[present] - side[present].mean() for side in (values, target))
        return float(np.nan_to_num(abs((x * y).sum()) / np.sqrt((x * x).sum() * (y * y).sum())))
