"""What a training table's columns become, and which tables are refused."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensemble_cli import EnsembleRegressor
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables import (
    MAX_COLUMNS,
    MAX_ROWS,
    frame_cases,
)
from ensemble_cli.errors import InputError
from tests.making import read_dataset

X, Y = np.random.default_rng(0).normal(size=(2, 30)).round(4)
ROWS = "1,4\n5,2\n3,9\n8,1\n2,7\n"


@pytest.fixture
def read(tmp_path):
    """Read a table of `a`, the given columns and the target `y`. None removes a column."""

    def read(columns, **options):
        columns = {name: v for name, v in ({"a": X, "y": Y} | columns).items() if v is not None}
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        return read_dataset(tmp_path / "table.csv", "y", **options)

    return read


def names(data):
    return [column.name for column in data.columns]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("who", [f"P-{i}" for i in range(30)], "an ID or free text"),
        ("n", range(1, 31), "counts the rows"),
        ("CustomerID", np.argsort(X) * 7 + 1000, "like an ID"),
        ("rownames", np.argsort(X) * 2, "like an ID"),
        ("blank", [None] * 30, "empty"),
        ("copy", Y, "copy of the target"),
        ("fahrenheit", 32 - 1.8 * Y, "copy of the target"),
    ],
)
def test_a_misleading_column_is_left_out_with_its_reason_unless_kept(read, name, values, reason):
    data = read({name: values})
    assert names(data) == ["a"]
    assert name in data.notes[0] and reason in data.notes[0]
    assert names(read({name: values}, keep=[name.upper()])) == ["a", name]


@pytest.mark.parametrize(
    "columns",
    [
        {"year": range(1990, 2020)},
        {"day": range(1, 31)},
        {"load": range(0, 300, 10)},
        {"acid": np.argsort(X)},
        {"a": None, "n": range(1, 31)},
        {"a": None, "line": 2 * Y},
    ],
    ids=lambda columns: list(columns)[-1],
)
def test_a_real_input_that_is_evenly_spaced_or_alone_is_used(read, columns):
    assert names(read(columns))[-1] == list(columns)[-1]


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (Y + X / 1000, "looks like a leak"),
        (np.exp(3 * Y), "looks like a leak"),
        ([0.3] * 30, "one value throughout"),
        (["1", "few", "many"] * 10, "mixes words with numbers"),
        (["5%", "7%"] * 15, "50% is 0.5"),
    ],
)
def test_a_doubtful_column_is_used_with_a_note(read, values, note):
    data = read({"b": values})
    assert names(data) == ["a", "b"]
    assert note in data.notes[0]


def test_many_constant_columns_share_one_note_and_bury_no_leak(read):
    data = read({f"c{n}": [0.3] * 30 for n in range(200)} | {"b": np.exp(3 * Y)})
    constant, leak = data.notes
    assert constant.startswith("200 inputs hold one value throughout: 'c0', 'c1',")
    assert constant.endswith("'c9', ...") and "'b'" in leak


def test_rows_with_no_target_are_dropped_and_counted(read):
    data = read({"n": range(30), "y": ["?", None, *Y[2:]]})
    assert_array_equal(data.inputs, X[2:, None])
    assert data.notes[0] == "Dropped 2 of 30 rows: no 'y'."


def test_an_unlabelled_totals_row_is_pointed_out(read):
    assert "line 31" in read({"y": [*range(29), sum(range(29))]}).notes[0]


def test_options_drop_a_column_and_make_numbers_categories(read):
    data = read({"zip": ["10", "9", "10.0", "x", None] * 6}, drop=[" A "], categories=["ZIP"])
    assert data.columns == (Column("zip", "category", ("10", "9", "x")),)
    assert_array_equal(data.inputs[:5, 0], [0, 1, 0, 2, np.nan])


def test_names_that_differ_only_in_case_are_separate_columns(read):
    assert names(read({"A": X**2}, drop=["a"])) == ["A"]


def test_the_group_is_no_input_and_the_time_is_one(read):
    data = read({"site": ["b", "a", " B"] * 10, "n": range(30)}, group="Site", time="n")
    assert names(data) == ["a", "n"]
    assert data.groups.tolist() == [1, 0, 1] * 10
    assert data.times.tolist() == list(range(30))
    data = read({"on": ["1970-01-03", "1970-01-02"] * 15}, time="on", drop=["on"])
    assert (names(data), data.times[:2].tolist()) == (["a"], [2, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "b"}, "line 3, column 'b': an empty cell .*no group"),
        ({"time": "b"}, "line 2, column 'b': 'p' .*takes dates or numbers"),
        ({"drop": ["y"]}, "'y' is the target"),
        ({"drop": ["a"], "keep": ["a"]}, "--drop and --keep"),
        ({"drop": ["a", "b"]}, "no input column"),
        ({"keep": ["aa"]}, "no column 'aa'. Did you mean 'a'"),
    ],
)
def test_an_option_that_cannot_be_met_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read({"b": ["p", None] * 15}, **options)


BAD_FILES = [
    ("", "is empty"),
    ("a,y\n", "has 0 rows"),
    ("a,y\n1,2\n", "has 1 row with"),
    ("a,y\n" + "1,2020-01-01\n2,2020-01-02\n" * 3, "target 'y' is a date column"),
    ("a,y\n" + "1,3\n2,3\n" * 3, "is 3 in every row"),
    ("a,yy\n" + ROWS, "no column 'y'. Did you mean 'yy'"),
    ("a,a,y\n" + "1,2,3\n" * 6, "columns 1 and 2 are both called 'a'"),
    (ROWS, "line 1 holds numbers where the header should be"),
    ("a,y\n" + ROWS + "1,inf\n", "line 7, column 'y': 'inf' is infinite"),
    ("a,y\n" + ROWS + "1,2,3\n", "line 7: the header names 2 columns, but this row has 3"),
    ("a,y\n1\n" + ROWS, "line 2: the header names 2 columns, but this row has 1"),
    ('a,y\n1,"2\n' + ROWS, "line 2: a quoted cell does not end"),
    ('Title\n\na,y\n"1\n",2\n\n3,\nten,4\n' + ROWS, "line 8, column 'a': 'ten' is not a number"),
    (
        "a,y\n"
        + ROWS.replace(",", " kg,") * 9
        + "3 lb,1\n" * 2
        + "".join(f"{n}.5 kg,1\n" for n in range(20)),
        "'3 lb' .*is not in kg",
    ),
    (gzip.compress(ROWS.encode() * 9, mtime=0), "Unpack it"),
    (b"PK\x03\x04 cut short", "damaged"),
    (b"PAR1 cut short", "damaged"),
    ("a,y\n" + "1,2\n" * (MAX_ROWS + 1), "limit for training is 2,000,000"),
    ("y" + ",a" * MAX_COLUMNS, "limit is 5,000"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[case[1] for case in BAD_FILES])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    path = tmp_path / "bad.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        read_dataset(path, "y")


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_dataset(tmp_path, "y")
    with pytest.raises(InputError, match="does not exist"):
        read_dataset(tmp_path / "absent.csv", "y")


def test_a_frames_dtypes_give_the_kinds():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], dtype="Int64"),
            "flag": pd.array([True, None], dtype="boolean"),
            "grade": pd.Categorical([7, 3]),
            "word": ["b", None],
            "mixed": [1, "2.5"],
            "when": pd.to_datetime(["1970-01-02 13:00+01:00", None]),
            "wait": pd.to_timedelta(["1.5s", None]),
        }
    )
    data = frame_cases(frame)
    kinds = ["number", "yes/no", "category", "category", "number", "date", "number"]
    assert [column.kind for column in data.columns] == kinds
    nan = np.nan
    assert_array_equal(data.inputs, [[1, 1, 1, 0, 1, 1.5, 1.5], [nan, nan, 0, nan, 2.5, nan, nan]])


def test_a_frame_loses_text_ids_but_no_numeric_column():
    frame = pd.DataFrame(
        {"id": range(30), "copy": Y, "blank": np.nan, "who": [*map(hex, range(30))]}
    )
    assert names(frame_cases(frame)) == ["id", "copy", "blank"]


@pytest.mark.parametrize("target", [Y[:5], np.full(30, np.nan), ["cat"] * 30])
def test_a_frames_target_must_be_one_finite_number_a_row(target):
    with pytest.raises(InputError, match="target"):
        EnsembleRegressor().fit(pd.DataFrame({"a": X}), target)
