"""Files as people publish them."""

import io
import json
import shlex
from datetime import timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ensemble_cli.datasets.tables import Spelling
from ensemble_cli.errors import InputError
from tests.making import ensemble, flats, plants, read_dataset

TOWNS = {
    "cp1250": ("cena", "Łódź", "Wrocław"),
    "cp1251": ("цена", "Москва", "Омск"),
    "gbk": ("价格", "北京", "上海"),
}


def read(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_dataset(tmp_path / name, options.pop("target", "y"), **options)


def column(tmp_path, cells, name="x"):
    rows = "".join(f"{cell};{n % 4};{n * n % 7}\n" for n, cell in enumerate(cells))
    return read(tmp_path, f"{name};other;y\n{rows}")


def test_a_file_with_no_header_is_refused_with_the_option_that_reads_it(program):
    table = flats().assign(sort=["a", "b"] * 30)[["sort", "y", "year", "area"]]
    program.save(table.to_csv(index=False, header=False), "t.data")
    for target in ("price", table.y[0], table.area[7]):
        assert "--no-header" in program(f"fit t.data --target {target} --out m", 2).err
    fitted = program("fit t.data --target column_2 --out m --no-header --method linear")
    assert "60 rows" in fitted.err and fitted.figure("RMSE") < 1.3
    for new in (table, table.drop(columns="y")):
        found = program.predict(new.to_csv(index=False, header=False)).table
        np.testing.assert_allclose(found.prediction, table.y, atol=4)
    assert "needs 4 or 3" in program.predict("a,1950\n", status=2).err
    assert json.loads(program("evaluate m t.data --format json").out)["rows"] == 60


@pytest.mark.parametrize("names", [range(3), range(2019, 2022), np.linspace(850, 1050, 7)])
def test_numbers_in_order_are_still_names(tmp_path, names):
    table = pd.DataFrame(np.random.default_rng(0).random((20, len(names))), columns=names)
    assert len(read(tmp_path, table.to_csv(index=False), target=str(names[-1])).target) == 20


@pytest.mark.parametrize(("separator", "name"), [(" ", '"car {}"'), ("\t", "{}"), (";", '"{}"')])
def test_r_names_no_column_for_its_row_names(tmp_path, separator, name):
    rows = [separator.join([name.format(n + 1), str(n % 3), str(n * n)]) for n in range(8)]
    data = read(tmp_path, "\n".join([f'"x"{separator}"y"', *rows]))
    assert data.inputs[:, 0].tolist() == [n % 3 for n in range(8)] and data.target[-1] == 49


def test_a_decimal_comma_is_not_taken_for_row_names(tmp_path):
    with pytest.raises(InputError, match="this row has 3"):
        read(tmp_path, "x,y\n" + "".join(f"{3 * n},{n},5\n" for n in range(8)))


def test_arff_keeps_its_declared_kinds(tmp_path):
    head = (
        "% made by hand\n" * 150
        + "@RELATION r\n@attribute 'the size' real\n@attribute code {1,2}\n"
    )
    head += "@attribute town {'São Paulo',Ely}\n@attribute y {0,1}\n\n@data\n"
    data = read(tmp_path, head + "1.5,1,'São Paulo',0\n?,2,Ely,0\n3,?,Ely,1\n" * 3, "t.txt")
    assert [each.categories for each in data.columns] == [(), ("1", "2"), ("Ely", "São Paulo")]
    np.testing.assert_array_equal(data.inputs[:3], [[1.5, 0, 1], [np.nan, 1, 0], [3, np.nan, 0]])
    assert data.classes == ("0", "1")
    with pytest.raises(InputError, match="cannot be read as ARFF"):
        read(tmp_path, head + "1,2,Rome,0\n", "t.arff")


def test_a_compact_date_is_a_date(tmp_path):
    data = column(tmp_path, [f"197001{day:02}T120000" for day in range(1, 9)])
    assert data.columns[0].kind == "date" and data.inputs[:2, 0].tolist() == [0.5, 1.5]


@pytest.mark.parametrize("form", ["%H:%M:%S", "%H:%M", "%H.%M.%S", "%I:%M %p"])
def test_a_time_of_day_is_a_fraction_of_the_day(tmp_path, form):
    times = pd.date_range("2024-01-01", periods=32, freq="45min")
    data = column(tmp_path, times.strftime(form))
    assert data.columns[0].kind == "time"
    np.testing.assert_allclose(data.inputs[:, 0], np.arange(32) / 32)


def test_a_time_of_day_wraps_around_midnight_and_a_dotted_date_stays_one(program, tmp_path):
    times = pd.date_range("2024-01-01", periods=96, freq="15min")
    program.fit(
        pd.DataFrame({"t": times.strftime("%H:%M"), "y": np.cos(np.arange(96) * np.pi / 48)})
    )
    found = program.predict("t\n23:59\n0:01\n12:00 pm\n").table.prediction
    np.testing.assert_allclose(found, [1, 1, -1], atol=0.01)
    assert "00:00 to 23:45" in program("show m").out and program("show m --html m.html")
    assert column(tmp_path, [f"{d:02}.03.12" for d in range(1, 20)]).columns[0].kind == "date"


@pytest.mark.parametrize(
    "spell",
    [
        lambda s: str(timedelta(seconds=s)),
        lambda s: str(pd.Timedelta(seconds=s)),
        lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
        lambda s: f"{s // 60}:{s % 60:02}",
        lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
        lambda s: f"{s / 3600} Hours" if s % 2 else f"{s / 60} mins",
    ],
)
def test_a_length_of_time_is_its_seconds(tmp_path, spell):
    seconds = 4545 * np.arange(40)
    data = column(tmp_path, [*map(spell, seconds.tolist()), "NA"])
    np.testing.assert_allclose(data.inputs[:, 0], [*seconds, np.nan])
    assert "read as seconds" in " ".join(data.notes)


def test_lengths_of_time_are_alike_in_every_format_and_as_a_target(program):
    hours = np.arange(-5, 55)
    table = pd.DataFrame(
        {"wait": pd.to_timedelta(hours, "h"), "y": [f"0:{hour + 5:02}:30" for hour in hours]}
    )
    table.to_parquet("new.parquet")
    book = openpyxl.Workbook()
    for row in [["wait"], *([timedelta(hours=hour)] for hour in range(1, 55))]:
        book.active.append(row)
    book.save("new.xlsx")
    program.fit(table)
    for name in ("train.csv", "new.parquet", "new.xlsx"):
        found = program(f"predict m {name}").table.prediction
        np.testing.assert_allclose(found, 60 * hours[-len(found) :] + 330, atol=0.1)
    assert json.loads(program("evaluate m train.csv --format json").out)["rmse"] < 0.1
    assert "'90' is no length of time" in program.predict("wait\n90\n", status=2).err


@pytest.mark.parametrize("form", ["%b-%y", "%m/%Y", "%Y %b", "%YQ%q", "%Y-Q%q", "Q%q %Y"])
def test_a_month_or_a_quarter_is_its_first_day(tmp_path, form):
    periods = pd.period_range("1995", periods=90, freq="Q" if "%q" in form else "M")
    data = column(tmp_path, periods.strftime(form))
    assert data.columns[0].kind == "date"
    np.testing.assert_array_equal(data.inputs[:, 0], (periods.start_time - pd.Timestamp(0)).days)


def test_days_without_a_year_and_seasons_are_not_taken_for_months(tmp_path):
    days = pd.date_range("2024-01-01", periods=60).strftime("%b-%d")
    seasons = [f"{year}/{(year + 1) % 100:02}" for year in range(2005, 2015)]
    for cells in (days, days[20:40], seasons):
        assert column(tmp_path, [*cells] * 3).columns[0].kind == "category"
    text = "day,x,y\n" + "".join(f"{day},{n % 3},{n}\n" for n, day in enumerate(days[20:40]))
    with pytest.raises(InputError, match=r"'Jan-21' .*may be a day or a month"):
        read(tmp_path, text, time="day")
    assert column(tmp_path, ["Jan-24", "Feb-24", "Mar-24"] * 3).columns[0].kind == "date"


def test_an_amount_of_money_may_count_thousands_and_millions(tmp_path):
    cells = ["€110.5M", "€565K", "€0", "-$1.2 bn", "Rs. 1,28,000", "$3 million"]
    found = column(tmp_path, cells).inputs[:, 0]
    assert sorted(found) == [-1.2e9, 0, 128_000, 565_000, 3e6, 110.5e6]
    with pytest.raises(InputError, match=r"€1,234M.* is ambiguous"):
        column(tmp_path, ["€1,234M", "€5M"] * 5)


def test_one_unit_makes_a_number_which_new_rows_may_leave_bare(program):
    table = flats()
    power = [f"{area} bhp" if n % 5 else str(area) for n, area in enumerate(table.area)]
    assert "in bhp" in program.fit(table.assign(area=power)).err
    found = program.predict("year,area\n2000,100 BHP\n2000,100bhp\n2000,100\n2000,bhp\n").table
    np.testing.assert_allclose(found.prediction[:3], 500, atol=1)
    assert "'75 kW' is not in bhp" in program.predict("year,area\n2000,75 kW\n", status=2).err


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1 year", "2 years", "3 years"] * 5, "number"),
        (["< 1 year", "2 years", "10+ years", "3 years", "4 years"] * 5, "category"),
        (["1st", "2nd", "3rd"] * 5, "category"),
        (["50:50", "60:40", "70:30"] * 5, "category"),
        (["0", "1", "2", "3+"] * 5, "category"),
        (["2", "3", "4", "5more"] * 5, "category"),
        (["1", "2", "3", "4", ">4", "never"] * 5, "category"),
        (["1", "2", "3", "4", "O"] * 5, "'O' .*is not a number"),
        (["1.5", "2", "3", "<1"] * 5, "'<1' .*is not a number"),
        ([*map(str, range(5, 60)), "<5"], "'<5' .*is not a number"),
        ([f"{row}{seat}" for row in range(1, 9) for seat in "ABCD"] * 3, "category"),
        ([f"{n}.5 {'kmpl' if n % 4 else 'km/kg'}" for n in range(40)], "is not in kmpl"),
        ([f"{n}{'k' * (n % 3 == 0)}" for n in range(40)], "'0k' .*is not a number"),
    ],
)
def test_units_are_told_from_labels_and_mixed_ones_are_refused(tmp_path, cells, kind):
    if kind in ("number", "category"):
        assert column(tmp_path, cells).columns[0].kind == kind
    else:
        with pytest.raises(InputError, match=kind):
            column(tmp_path, cells)


def test_one_run_names_every_bad_column_and_a_command_that_gets_past_them(program):
    table = flats().assign(
        fuel=[f"{n} {'kg' if n % 3 else 'lb'}" for n in range(60)],
        due=["01/02/2024", "03/04/2024"] * 30,
        rooms=[*range(59), "to be fixed"],
    )
    said = program.fit(table, status=2).err
    assert all(f"column '{name}'" in said for name in ("fuel", "due", "rooms"))
    _, *command = shlex.split(said.splitlines()[-1])
    assert "date: due" in program(shlex.join(command)).err and Path("m").exists()


@pytest.mark.parametrize("encoding", TOWNS)
def test_another_code_page_is_refused_until_named_and_then_remembered(program, encoding):
    target, *towns = TOWNS[encoding]
    table = pd.DataFrame({"town": towns * 10, "x": np.arange(20) % 3, target: [10, 50] * 10})
    Path("t.csv").write_bytes(table.to_csv(index=False).encode(encoding))
    fit = f"fit t.csv --target {target} --out m --method linear"
    assert "--encoding" in program(fit, 2).err
    assert "is no encoding" in program(f"{fit} --encoding rot13", 2).err
    program(f"{fit} --encoding {encoding}")
    for found in (program("predict m t.csv").table, program.predict(table).table):
        np.testing.assert_allclose(found.prediction, table[target], atol=0.01)
        assert found.town.tolist() == towns * 10


def test_western_text_needs_no_option(tmp_path):
    labels = ["¿Qué?", "São João", "Þórshöfn", "créée", "µg/m³", "£m", "„Größe“", "œuvre…", "Ääniä"]
    text = "x,y\n" + "".join(f"{label},{n}\n" for n, label in enumerate(labels * 3))
    assert set(read(tmp_path, text.encode("cp1252")).columns[0].categories) == set(labels)


def test_an_id_with_a_few_repeats_is_left_out(tmp_path):
    ids = np.random.default_rng(0).integers(10**9, 10**10, 30).tolist()
    assert "Left out 'id'" in " ".join(column(tmp_path, ids + ids[:3], "id").notes)


def test_a_huge_cell_in_a_dropped_column_is_read(tmp_path):
    text = flats().assign(note="x" * 200_000).to_csv(index=False)
    assert len(read(tmp_path, text, drop=["note"]).target) == 60


@pytest.mark.parametrize(
    ("cell", "refused"), [("XFD1", False), ("F9000", False), ("BZ1048576", True)]
)
def test_a_stray_space_in_a_workbook_is_ignored_or_named(tmp_path, cell, refused):
    flats().to_excel(path := tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.active[cell] = " "
    book.save(path)
    if refused:
        with pytest.raises(InputError, match=f"cell {cell} holds something"):
            read_dataset(path, "y")
    else:
        assert read_dataset(path, "y").inputs.shape == (60, 2)


def test_a_pipe_gets_utf_8_whatever_the_system_prefers(tmp_path):
    flats().rename(columns={"y": "цена"}).to_csv(tmp_path / "t.csv", index=False)
    options = "fit", "t.csv", "--target", "цена", "--out", "m", "--method", "linear"
    assert "цена" in ensemble(*options, cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"}).stdout


def resaved(table):
    """File names and contents: the same table, as programs in several countries save it."""
    options = {
        "semicolon": {"sep": ";", "decimal": ",", "lineterminator": "\r\n"},
        "quoted": {"quoting": 1},
        "tabs": {"sep": "\t"},
    }
    for name, own in options.items():
        for encoding in ("utf-8-sig", "utf-16", "cp1252"):
            yield f"{name}-{encoding}.csv", table.to_csv(index=False, **own).encode(encoding)
    yield (
        "titled.csv",
        f"Survey of 2024\n\n{table.rename(columns=str.upper).to_csv()}\n,,,\n".encode(),
    )
    for name, frame in {"typed": table, "text": table.astype(str)}.items():
        frame.to_excel(content := io.BytesIO(), index=False, startrow=2, startcol=1)
        yield f"{name}.xlsx", content.getvalue()


@pytest.mark.parametrize(
    "table", [flats().round(2).assign(town=["Zürich", "Ely"] * 30), plants(80)[0]]
)
def test_however_it_is_saved_a_table_is_fitted_predicted_and_evaluated_alike(program, table):
    found = []
    for name, content in [("clean.csv", table.to_csv(index=False).encode()), *resaved(table)]:
        Path(name).write_bytes(content)
        program(f"fit {name} --target y --out m --method linear")
        scores = json.loads(program(f"evaluate m {name} --format json").out)
        found.append((program(f"predict m {name} --bare").out, scores["rows"], scores["expected"]))
    assert all(each == found[0] for each in found)


def test_a_title_above_rows_with_no_header_is_skipped(tmp_path):
    text = "Readings\n" + flats().to_csv(index=False, header=False)
    assert (
        len(read(tmp_path, text, target="column_3", spelling=Spelling(header=False)).target) == 60
    )
