"""The labels of a category: telling them apart in training, and finding them again in new rows."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pyarrow as pa

from ensemble_cli.datasets.dataset import UNSEEN
from ensemble_cli.datasets.tables.table import NO_LABEL, tidy

AS_FLOAT = re.compile(r"-?\d+\.0|-?\d(\.\d+)?e\+\d\d?")
NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d\d?)?")
MIDNIGHT = re.compile(r"[ t]00:00:00(\.0+)?$")


def read_labels(cells: pa.Array) -> tuple[tuple[str, ...], np.ndarray]:
    """A column's labels, sorted regardless of case, and each cell's index in them or NaN.

    A rare spelling joins the commonest that differs from it only in case. Frequent ones stay
    apart, commonest first, until the training rows show whether case matters.
    """
    spellings, indices = _spellings(cells)
    counts, totals = Counter[str](), Counter[str]()
    for spelling, count in zip(spellings, np.bincount(indices).tolist(), strict=True):
        counts[spelling] += count
        totals[spelling.casefold()] += count
    commonest: dict[str, str] = {}
    label_of = {}
    for spelling, count in counts.most_common():
        if (key := spelling.casefold()) not in NO_LABEL:
            frequent = count >= 10 or count >= max(3, totals[key] / 20)
            usual = commonest.setdefault(key, spelling)
            label_of[spelling] = spelling if frequent else usual
    labels = sorted(dict.fromkeys(label_of.values()), key=str.casefold)
    code = {label: index for index, label in enumerate(labels)}
    codes = np.array([code.get(label_of.get(each, ""), np.nan) for each in spellings], float)
    return tuple(labels), codes[indices]


def read_words(cells: pa.Array, code: Callable[[str], float]) -> np.ndarray:
    """The `code` of each cell's spelling, which is asked for once."""
    spellings, indices = _spellings(cells)
    return np.array(list(map(code, spellings)), float)[indices]


@lru_cache(maxsize=256)
def label_reader(labels: tuple[str, ...]) -> Callable[[str], float]:
    """What finds a spelling in `labels`: as it is, or else in another case, or else by value."""
    last_first = list(enumerate(labels))[::-1]
    keys: list[Callable[[str], object]] = [str, str.casefold, _value]
    lookups = [(key, {key(label): code for code, label in last_first}) for key in keys]

    def code(spelling: str) -> float:
        if spelling.casefold() in NO_LABEL:
            return np.nan
        for key, known in lookups:
            if (found := known.get(key(spelling))) is not None:
                return found
        return UNSEEN

    return code


def _value(label: str) -> object:
    """What is left of a code or a day once a program has typed it: 01001 is 1001."""
    label = MIDNIGHT.sub("", label.casefold())
    return Decimal(label) if NUMBER.fullmatch(label) else label


def _spellings(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct cells as tidy text, and each cell's index among them."""
    coded = cells.cast(pa.large_string()).fill_null("").dictionary_encode()
    return list(map(spelling_of, coded.dictionary.to_pylist())), coded.indices.to_numpy()


def spelling_of(text: str) -> str:
    # A whole number gains '.0' or an exponent in any tool that holds its column as floats.
    text = tidy(text)
    return f"{Decimal(text):f}".removesuffix(".0") if AS_FLOAT.fullmatch(text) else text
