"""Spot the columns that should not be learnt from, or not without a word to the user."""

import re

import numpy as np
import pandas as pd

from ensemble_cli.datasets.dataset import Column

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|idx)|id[ _.-].*|index|row|row.?(no|num|number)|no\.?|nr\.?|#|unnamed: \d+)"
    r"|.*[a-z]I[dD]"
)
MEASURE_NAME = re.compile(
    r"(?i)(.*[ _.-])?(x\d*|t|time|second|minute|hour|day|week|month|quarter|year|period|step|age"
    r"|dose|depth|distance|size|cycle|epoch)s?([ _.(-].*)?"
)
LEAK_CORRELATION = 0.999
SAMPLE_ROWS = 5_000


def why_unusable(column: Column, values: np.ndarray) -> str | None:
    """Why nothing can be learnt from a column, if so."""
    count, labels = int(np.isfinite(values).sum()), len(column.categories)
    if not count:
        return "it is empty"
    if labels == count >= 5 or (labels > 20 and 2 * labels >= count):
        return f"it looks like an ID or free text ({labels:,} labels in {count:,} rows)"
    return None


def why_misleading(
    column: Column, values: np.ndarray, target: np.ndarray, positions: np.ndarray
) -> str | None:
    """Why a numeric column would flatter a model, if so. `positions` count the file's rows."""
    if column.kind != "number":
        return None
    if _correlation(values, target) > 1 - 1e-14:
        return "it is a copy of the target, up to scale and offset"
    if (values == np.round(values)).all():
        steps = values - positions
        if steps[0] in (0, 1) and np.ptp(steps) == 0 and not MEASURE_NAME.fullmatch(column.name):
            return "it counts the rows"
        if ID_NAME.fullmatch(column.name) and len(np.unique(values)) == len(values):
            return "it numbers the rows, like an ID"
    return None


def doubt(column: Column, values: np.ndarray, target: np.ndarray) -> str | None:
    """What the user should know of a column that is used, if anything."""
    present = values[np.isfinite(values)]
    if len(present) and present.min() == present.max():
        return f"'{column.name}' holds one value throughout."
    if column.kind == "category":
        numbers = [label for label in column.categories if re.fullmatch(r"-?[\d.,]+", label)]
        if 0 < len(numbers) < len(column.categories):
            return f"'{column.name}' mixes words with numbers, and is read as categories."
        return None
    step = len(values) // SAMPLE_ROWS + 1
    pairs = pd.DataFrame({"input": values[::step], "target": target[::step]})
    ranks = pairs.dropna().rank().to_numpy().T
    if max(_correlation(*pairs.to_numpy().T), _correlation(*ranks)) > LEAK_CORRELATION:
        return (
            f"'{column.name}' follows the target almost perfectly, which looks like a leak. If it "
            "is not known when predicting, leave it out with --drop (data.drop)."
        )
    return None


def _correlation(values: np.ndarray, target: np.ndarray) -> float:
    """Pearson's, without its sign, over the rows that have a value; 0 if those are too few."""
    present = np.isfinite(values)
    if present.sum() < 5:
        return 0.0
    with np.errstate(all="ignore"):
        x, y = (side[present] - side[present].mean() for side in (values, target))
        return float(np.nan_to_num(abs((x * y).sum()) / np.sqrt((x * x).sum() * (y * y).sum())))
