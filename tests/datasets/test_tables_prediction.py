"""New rows are coded as a trained model's columns say."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensemble_cli.datasets.dataset import UNSEEN, Column
from ensemble_cli.datasets.tables import layout, sources
from ensemble_cli.errors import InputError
from tests.making import frame_inputs, read_inputs

SIZE, BRAND = Column("size"), Column("brand", "category", ("Shell", "Total"))


@pytest.fixture
def read(tmp_path):
    def read(text, *columns):
        (tmp_path / "new.csv").write_text(text)
        return np.vstack(list(read_inputs(tmp_path / "new.csv", columns)))

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_CELLS", 40)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 40)


def test_columns_are_matched_by_name_and_rows_with_no_inputs_are_kept(read):
    inputs = read("who,BRAND,Size\nAnn,shell,2\nBo,,\nCy,Esso,3\n", SIZE, BRAND)
    assert_array_equal(inputs, [[2, 0], [np.nan, np.nan], [3, UNSEEN]])


def test_a_space_in_a_name_matches_an_underscore(read):
    assert read("Fly Ash,age\n3,4\n", Column("fly_ash")).tolist() == [[3]]


def test_one_row_and_one_column_are_enough(read):
    assert read("size\n1,5", SIZE).tolist() == [[1.5]]


def test_a_last_row_whose_category_is_total_is_no_totals_row(read):
    assert read("brand,size\nShell,1\nShell,2\nTotal,3\n", BRAND).tolist() == [[0], [0], [1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,flag\n1,no\n", "no column 'brand'"),
        ("size,other\n1,2\n", "needs: 'brand', 'flag'"),
        ("size,brand,flag\n", "no rows"),
        ("size,size,brand,flag\n1,2,Shell,no\n", "both called 'size'"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, SIZE, BRAND, Column("flag", "yes/no"))


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_a_long_file_comes_in_chunks_and_in_order(tmp_path, small_chunks, writer):
    getattr(pd.DataFrame({"size": range(205), "other": "x"}), writer)(tmp_path / "new", index=False)
    chunks = list(read_inputs(tmp_path / "new", [SIZE]))
    assert max(map(len, chunks)) <= 30
    assert np.vstack(chunks).ravel().tolist() == list(range(205))


def test_a_column_is_spelt_one_way_in_every_chunk(read, small_chunks):
    start = "size;other\n0,5;x\n" + "1.234;x\n" * 200
    assert read(start, SIZE)[-1] == 1234
    with pytest.raises(InputError, match=r"line 203.*needs a decimal point"):
        read(start + "0.5;x\n", SIZE)


def test_a_frame_is_coded_like_a_file_whatever_its_dtypes():
    frame = pd.DataFrame({"Zip": [10.0, 11.0, None], "flag": [1, 0, 1], "size": ["2", None, "3"]})
    columns = [SIZE, Column("flag", "yes/no"), Column("zip", "category", ("10", "9"))]
    expected = [[2, 1, 0], [np.nan, 0, UNSEEN], [3, 1, np.nan]]
    assert_array_equal(frame_inputs(frame, columns), expected)
