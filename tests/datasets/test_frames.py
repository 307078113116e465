"""The quick ways through a DataFrame, against the table reader that they go around."""

import numpy as np
import pandas as pd
import pytest

from ensemble_cli import InputError
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables import Spelling, frame_inputs, frame_table, inputs_of

LABELS = ("01001", "2.5", "3", "Oak", "true", "x y")
COLUMNS = (
    Column("c"), Column("c", marks=("3",), codes=(3,)), Column("c", percent=True, low=0, high=1),
    Column("c", "category", LABELS), Column("c", "category", LABELS, marks=("oak",)),
    Column("c", "yes/no"), Column("c", "date"), Column("c", low=np.inf, high=-np.inf),
)  # fmt: skip
WORDS = ["Oak", " oak", "x  y", "3.0", "1001", "", "N/A", "YES", "off", "none", "new", None]
SERIES = (
    *(pd.Series(WORDS, dtype=dtype) for dtype in (object, "string", "category")),
    *(pd.Series([0, 1, 3, 101], dtype=dtype) for dtype in (int, "uint8", "category", object)),
    *(pd.Series([1, 2.5, 3, 0.1, None], dtype=dtype) for dtype in (float, "float32", "Float64")),
    *(pd.Series([True, False], dtype=dtype) for dtype in (bool, object, "boolean", "category")),
    pd.Series([3, None], dtype="Int64"), pd.Series([2**60 + 1, 1001]), pd.Series([1, np.inf]),
    pd.Series(["1.5", "2"]), pd.Series(pd.to_datetime(["2020-01-02", None])),
    pd.Series(pd.to_timedelta([3, 1], "s")),
)  # fmt: skip


def outcome(read):
    try:
        return np.nan_to_num(read(), nan=-77).tolist()
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("column", COLUMNS, ids=range(len(COLUMNS)))
@pytest.mark.parametrize("other", [0.5, "Oak"])
def test_every_sort_of_cell_is_read_or_refused_as_in_a_table(column, other):
    beside = Column("d") if other == 0.5 else Column("d", "category", LABELS)
    for series in SERIES:
        frame = pd.DataFrame({"d": other, "c": series})
        for rows in (frame[:6], frame[-6:], pd.concat([frame] * 5)):
            both = column, beside
            quick = outcome(lambda: frame_inputs(rows, both))  # noqa: B023
            slow = outcome(lambda: inputs_of(frame_table(rows, Spelling()), both))  # noqa: B023
            assert quick == slow, series
