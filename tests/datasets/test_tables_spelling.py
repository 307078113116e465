"""However a table is saved, it reads as the clean file does or is refused with the cause."""

import csv
import datetime
import io
import random
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensemble_cli.datasets.dataset import Column
from ensemble_cli.datasets.tables import Spelling
from ensemble_cli.errors import InputError
from tests.making import read_dataset, read_inputs

NAN = np.nan
CLEAN = """sold,city,garden,area,price
2024-01-31,Zürich,yes,1200.5,10
2024-02-01,São Paulo,no,,20.25
1970-01-02,Zürich,no,80,15
2024-02-03,NA,yes,0.1,40
2024-02-04,,,-7,31
"""
COLUMNS = (
    Column("sold", "date"),
    Column("city", "category", ("NA", "São Paulo", "Zürich")),
    Column("garden", "yes/no"),
    Column("area"),
)
INPUTS = [
    [19753, 2, 1, 1200.5],
    [19754, 1, 0, NAN],
    [1, 2, 0, 80],
    [19756, 0, 1, 0.1],
    [19757, NAN, NAN, -7],
]
RESPELT = {
    "clean": CLEAN,
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "french": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u202f200"),
    "currency": CLEAN.replace("1200.5", '"$1,200.50"').replace("-7", "($7)"),
    "dashes below the header": CLEAN.replace("price\n", "price\n-,-,-,-,-\n"),
    "comment": ("# 1 °C\n" + CLEAN).encode("cp1252"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Sales, by price\nTarget,price\n\n" + CLEAN,
    "separator line": "sep=|\n" + CLEAN.replace(",", "|"),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n  \n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "trailing commas below the header": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "missing marks": CLEAN.replace(",,,", ",?,NA,").replace(",,", ",#DIV/0!,"),
    "footer": CLEAN + "Total,,,1273.6,116.25\nSource: the land registry\n",
    "label case": CLEAN.replace("Zürich,no", " ZÜRICH ,FALSE"),
    "date spellings": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1 Feb 2024"),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Read `cells` as a column of one kind, beside another column."""

    def read(cells, kind="number", separator=";", beside="a", **spelling):
        rows = [f'"{cell}"{separator}{beside}' for cell in cells]
        path = save("\n".join([f"x{separator}other", *rows]))
        return next(read_inputs(path, [Column("x", kind)], Spelling(**spelling)))[:, 0].tolist()

    return read


def assert_clean(path, **options):
    spelling = Spelling(**options)
    data = read_dataset(path, " PRICE", spelling=spelling)
    assert data.columns == COLUMNS
    assert_array_equal(data.inputs, INPUTS)
    assert data.target.tolist() == [10, 20.25, 15, 40, 31]
    assert_array_equal(np.vstack(list(read_inputs(path, COLUMNS, spelling))), INPUTS)


@pytest.mark.parametrize("name", RESPELT)
def test_a_respelt_file_reads_as_the_clean_one(save, name):
    assert_clean(save(RESPELT[name]))


def typed_frame():
    options = {"keep_default_na": False, "na_values": [""], "parse_dates": ["sold"]}
    return pd.read_csv(io.StringIO(CLEAN), **options)


def test_parquet_reads_as_the_clean_file_without_its_index(tmp_path):
    typed_frame().set_axis([7, 3, 9, 1, 2]).to_parquet(tmp_path / "table.parquet")
    assert_clean(tmp_path / "table.parquet")


def test_the_sheet_that_holds_the_table_is_found_and_two_are_ambiguous(tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["houses"]}).to_excel(book, sheet_name="Notes")
        typed_frame().to_excel(book, sheet_name="Sales", startrow=2, startcol=1, index=False)
    assert_clean(path)
    assert_clean(path, decimal="comma")

    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book["Sales"])["E5"] = "big"
    book.save(path)
    with pytest.raises(InputError, match=r"Sales, Sales Copy.*--sheet"):
        read_dataset(path, "price")
    assert_clean(path, sheet="sales")
    with pytest.raises(InputError, match="sheet 'Sales Copy', row 5, column 'area': 'big'"):
        read_dataset(path, "price", spelling=Spelling(sheet="Sales Copy"))
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_dataset(path, "price", spelling=Spelling(sheet="Sale"))


def test_aligned_columns_under_a_numpy_header_are_read(save):
    path = save("# a b y\n" + "".join(f"  {i * i:5.1f} \t{i % 2}   {i} \n" for i in range(6)))
    assert read_dataset(path, "y").inputs[3].tolist() == [9, 1]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["0,234", "1,234"], [0.234, 1.234]),
        (["1'234.5", "12,34,567", "−2", "+3", "1E3"], [1234.5, 1234567, -2, 3, 1000]),
        (["5.6%", "0", "-12 %"], [0.056, 0, -0.12]),
        (["1.200,50 €", "-€3", "EUR 4"], [1200.5, -3, 4]),
    ],
)
def test_a_column_shows_how_its_numbers_are_spelt(read, cells, values):
    assert read(cells) == values


def test_an_unclear_decimal_mark_is_settled_by_other_columns_or_the_user_or_refused(read):
    assert read(["1.234"], beside="0,5") == [1234]
    assert read(["1.234"], beside="0.5") == [1.234]
    assert read(["1.234"], separator=",") == [1.234]
    assert read(["1.234"], decimal="comma") == [1234]
    with pytest.raises(InputError, match=r"line 3, column 'x': '1\.234' is ambiguous.*--decimal"):
        read(["7", "1.234"])
    with pytest.raises(InputError, match="'1,234' is ambiguous"):
        read(["1,234"], separator=",")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3,5"], "line 4.*'3,5' needs a decimal comma"),
        (["5%", "7"], "line 3.*no percent sign"),
        (["5", "7k"], "line 3.*'7k' is not a number"),
        (["5", "1,2,3"], "line 3.*is not a number"),
        (["5", "-inf"], "line 3.*infinite"),
        (["5", "1e999"], "line 3.*infinite"),
    ],
)
def test_a_number_that_breaks_with_its_column_is_refused(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 18:00",
        "2024-01-31T19:00:00+01:00",
        "2024/1/31 18:00:00",
        "31.01.2024 18:00",
        "31-01-24 18:00",
        "1/31/2024 6:00 PM",
        "31-Jan-24 18:00",
        "Wednesday, January 31, 2024 18:00",
    ],
)
def test_a_moment_is_days_since_1970_however_it_is_spelt(read, cell):
    assert read([cell], "date") == [19753.75]


def test_an_unclear_date_order_is_settled_by_other_dates_or_the_user_or_refused(read):
    assert read(["01/02/1970", "13/01/1970"], "date") == [31, 12]
    assert read(["01/02/1970"], "date", beside="1/13/1970") == [1]
    assert read(["01/02/1970"], "date", dates="month-first") == [1]
    assert read(["01.02.1970"], "date") == [31]
    with pytest.raises(InputError, match=r"line 2.*'01/02/1970' is ambiguous.*--dates"):
        read(["01/02/1970"], "date")


@pytest.mark.parametrize("cell", ["01/13/2024", "01/13/2024 6:00 PM", "2023-02-29", "45322", "now"])
def test_a_cell_that_is_no_date_in_its_columns_order_is_refused(read, cell):
    with pytest.raises(InputError, match=r"line 4.*is not a date"):
        read(["13/01/2024", "14/01/2024", cell], "date")


@pytest.mark.parametrize("seed", range(25))
def test_a_random_table_respelt_at_random_reads_back_equal(save, seed):
    rng = random.Random(seed)
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    number = rng.choice(["{!r}", "{:,}", "{:.17e}", "€{:,.2f}"])
    date = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"])
    truth, missing = rng.choice([("no", "yes"), ("FALSE", "TRUE")]), rng.choice(["", "?", "NA"])
    labels = ["a; b", 'c, "d"', "Émile"]
    rows, expected = [["when", "label", "flag", "x", "y"]], []
    for row in range(30):
        day, x, y = rng.randrange(20000), rng.randrange(-(10**8), 10**8) / 100, rng.random()
        x = NAN if row % 7 == 0 else x
        expected.append([day, row % 3, row % 2, x, y])
        when = (datetime.date(1970, 1, 1) + datetime.timedelta(day)).strftime(date)
        cell = missing if np.isnan(x) else number.format(x).translate(marks)
        rows.append([when, labels[row % 3], truth[row % 2], cell, repr(y).translate(marks)])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    ).writerows(rng.choice([[], [["A title"], []]]) + rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    data = read_dataset(save(text.getvalue().encode(encoding)), "y")
    assert_array_equal(np.column_stack([data.inputs, data.target]), expected)
    assert data.columns[1].categories == tuple(labels)


def test_reading_imports_no_training_library(save):
    code = (
        "import pathlib, sys; from ensemble_cli.datasets.tables import read_datasets;"
        "read_datasets(pathlib.Path(sys.argv[1]), ['price']);"
        "print({'torch', 'numba', 'sklearn', 'scipy'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", code, save(CLEAN)], text=True)
    assert output.strip() == "set()"
