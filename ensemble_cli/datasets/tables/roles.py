"""The columns that are about the rows themselves: their groups, times, folds and weights."""

import numpy as np
import pyarrow.compute as pc

from ensemble_cli.datasets.dataset import Kind
from ensemble_cli.datasets.tables.columns import kind_of, learn_column
from ensemble_cli.datasets.tables.dates import may_lack_years
from ensemble_cli.datasets.tables.labels import NUMBER, read_labels
from ensemble_cli.datasets.tables.table import Table, mask, matching, words
from ensemble_cli.errors import InputError

PERIOD = r"(?P<year>\d{4})[-_ ]?(?:q|w|h|m|kw)(?P<part>\d\d?)"
MAX_FOLDS = 1000
TRAINING, TESTING = ("train", "training"), ("test", "testing")


def read_groups(table: Table, index: int) -> np.ndarray:
    labels, codes = read_labels(table.cells[index])
    table.refuse(index, np.isnan(codes), "names no group. Fill it in, or delete the row.")
    regardless_of_case = np.unique([label.casefold() for label in labels], return_inverse=True)[1]
    return regardless_of_case[codes.astype(np.int64)]


def read_times(table: Table, index: int) -> np.ndarray:
    """Numbers that sort the rows, from numbers, dates, or periods such as 2024-Q1."""
    kind: Kind = found if (found := kind_of(table.cells[index])) in ("number", "time") else "date"
    if found == "category" and may_lack_years(text := words(table.cells[index])):
        table.refuse(index, mask(text.is_valid()), "may be a day or a month. Write its whole year.")
    if kind == "date" and matching(text := words(table.cells[index]), PERIOD).all():
        year, part = (
            each.cast("int64").to_numpy() for each in pc.extract_regex(text, PERIOD).flatten()
        )
        return 100 * year + part
    times = learn_column(table, index, kind, "--time (data.time) takes dates or numbers.")[1]
    table.refuse(index, np.isnan(times), "gives no time. Fill it in, or delete the row.")
    return times


def read_folds(table: Table, index: int) -> np.ndarray:
    """Each value is a fold, but `train` is never tested. Beside `test`, neither is any other."""
    labels, codes = read_labels(table.cells[index])
    table.refuse(index, np.isnan(codes), "names no fold. Fill it in, or delete the row.")
    keys = [float(each) if NUMBER.fullmatch(each) else each.casefold() for each in labels]
    tested = {*keys} & {*TESTING} or {*keys} - {*TRAINING, -1}
    if len({*keys}) < 2 or not 0 < len(tested) <= MAX_FOLDS:
        raise InputError(
            f"{table.source}: '{table.names[index]}' has {len({*keys}):,} values. To split "
            f"by it, give it train and test, or the names of 2 to {MAX_FOLDS:,} folds."
        )
    order = sorted(tested, key=lambda key: (isinstance(key, str), key))
    return np.array([order.index(key) if key in tested else -1 for key in keys])[codes.astype(int)]


def read_weights(table: Table, index: int) -> np.ndarray:
    column, weights = learn_column(table, index, "number", "--weight (data.weight) takes numbers.")
    absent = np.isnan(weights) | np.isin(weights, column.codes)
    table.refuse(index, absent, "gives no weight. Fill it in; 0 leaves the row out.")
    table.refuse(index, weights < 0, "is a negative weight. Correct it; 0 leaves the row out.")
    return weights
