"""Every prediction finds its row, and nothing of the user's is overwritten."""

import io
import shutil
import stat
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from ensemble_cli import EnsembleRegressor, InputError
from ensemble_cli.datasets.tables import layout
from tests.making import ENSEMBLE, ROOT, flats, posix_only

GAPPY = "year,area\n1990,50\n,\n\n1990,100\n,\n"


@pytest.fixture
def fitted(program):
    """A model of about 3 · (year - 1900) + 2 · area, with new rows beside it."""
    program.fit(flats(noise=0.1))
    program.save("year,area\n1990,50\n", "new.csv")
    return program


def test_the_files_own_columns_follow_as_they_were_typed(fitted):
    rows = "Prediction;year;area;code;note\n-5;1990;50,0;007;=1+1\n"
    rows += '+3;1990;100,0;-1,5 %;"a ""b"",\nc"\n'
    written = pd.read_csv(io.StringIO(fitted.predict(rows, "--interval 0.9").out), dtype=str)
    assert written.iloc[:, 3:].to_dict("list") == {
        "Prediction_input": ["-5", "+3"],
        "year": ["1990", "1990"],
        "area": ["50,0", "100,0"],
        "code": ["007", "-1,5 %"],
        "note": ["'=1+1", 'a "b",\nc'],
    }
    assert list(written)[:3] == ["prediction", "lower", "upper"]
    assert written.prediction.astype(float).tolist() == approx([370, 470], abs=0.2)


@pytest.mark.parametrize("text", ["=A1", "+A1", "-A1", "@SUM(1)", "-1+A1", "--A1", "\t=1"])
def test_a_formula_stays_text_in_a_cell_and_in_a_name(fitted, text):
    done = fitted.predict(pd.DataFrame({"year": [1990], "area": 50, text: text}))
    assert done.table.iloc[0, -1] == f"'{text}" and done.table.columns[-1].startswith("'")


@pytest.mark.parametrize("cells", [2, 1_000_000])
def test_empty_rows_are_counted_and_keep_their_place_when_bare(fitted, monkeypatch, cells):
    monkeypatch.setattr(layout, "CHUNK_CELLS", cells)
    done = fitted.predict(GAPPY)
    assert done.table.area.tolist() == [50, 100]
    assert "Skipped 3 empty rows, the first on line 3" in done.said
    bare = fitted.predict(GAPPY, "--bare").table
    assert list(bare) == ["prediction"]
    assert bare.prediction.tolist() == approx([370, np.nan, np.nan, 470], abs=0.2, nan_ok=True)


def test_a_row_of_error_cells_is_a_row_of_missing_values(fitted):
    book = openpyxl.Workbook()
    for row in (["year", "area"], ["#N/A", "#DIV/0!"], [1990, 50]):
        book.active.append(row)
    book.save("new.xlsx")
    typical, known = fitted("predict m new.xlsx").table.prediction
    assert typical == approx(flats().y.median(), rel=0.1) and known == approx(370, abs=0.2)


@pytest.mark.parametrize("cells", [6, 1_000_000])
def test_a_last_row_is_a_total_only_if_it_adds_up(fitted, monkeypatch, cells):
    monkeypatch.setattr(layout, "CHUNK_CELLS", cells)
    rows = "name,year,area\nShell,1990,50\nBP,1980,60\nEsso,1970,70\nAral,1960,80\n"
    firm = fitted.predict(rows + "Total,1990,100\n")
    assert firm.table.name.iloc[-1] == "Total" and "read as data" in firm.said
    total = fitted.predict(rows + "Total,,260\nAverage,1975,65\nSource: the firms\n")
    assert len(total.table) == 4
    assert all(f"Skipped line {line}" in total.said for line in (6, 7, 8))


def test_a_stored_prediction_can_be_traced_to_its_line(program):
    table = flats(30)
    table.loc[[0, 7], "y"] = np.nan
    for title, first in (("", 2), ("Flats\n\n", 4)):  # the same rows, so that units are reused
        program.save(title + table.to_csv(index=False), "t.csv")
        program("compare t.csv --target y --set methods=[linear]")
        stored = np.load("results/t/predictions.npz")
        assert stored["actual"].tolist() == table.y[stored["line"] - first].tolist()
        assert stored["actual"].tolist() == table.y.dropna().to_numpy()[stored["row"]].tolist()


WRITING = [
    "predict m new.csv --out",
    "fit train.csv --target y --method linear --out",
    "export m --onnx",
]


@pytest.mark.parametrize("command", WRITING)
def test_a_users_file_is_replaced_only_by_force(fitted, command):
    mine = Path(shutil.copy("train.csv", "mine.csv"))
    assert "--force" in fitted(f"{command} mine.csv", status=2).said
    assert mine.read_bytes() == Path("train.csv").read_bytes()
    fitted(f"{command} mine.csv --force")
    assert mine.read_bytes() != Path("train.csv").read_bytes()


@posix_only
@pytest.mark.parametrize("command", WRITING)
def test_an_empty_file_or_earlier_output_is_replaced_and_keeps_its_mode(fitted, command):
    (out := Path("out")).touch(0o600)
    for _ in range(2):
        fitted(f"{command} out")
        assert out.stat().st_size and stat.S_IMODE(out.stat().st_mode) == 0o600
    for other in set(WRITING) - {command}:
        fitted(f"{other} out", status=2)
    out.chmod(0o400)
    assert "read-only" in fitted(f"{command} out", status=2).said


def test_the_estimator_the_report_and_the_verdicts_spare_a_users_file_too(fitted):
    with pytest.raises(InputError, match="force=True"):
        EnsembleRegressor.load("m").save("train.csv")
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "run", "runs/run")
    for name in ("report.html", "claims.csv"):
        Path("runs", name).write_text("mine")
    assert "not a report" in fitted("report runs", status=2).said
    assert "claims.csv exists" in fitted("reproduce --out runs", status=2).said


@pytest.mark.parametrize("name", ["-", pytest.param("/dev/stdout", marks=posix_only)])
def test_standard_output_is_appended_to(fitted, name):
    (log := Path("log")).write_text("earlier\n")
    with log.open("a") as file:
        subprocess.run(
            [ENSEMBLE, "predict", "m", "new.csv", "--out", name], stdout=file, check=True
        )
    assert log.read_text().startswith("earlier\nprediction,") and not Path("-").exists()


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("xlsx", partial(pd.read_excel, engine="openpyxl")),
        ("parquet", pd.read_parquet),
        ("tsv", pd.read_table),
    ],
)
def test_the_outputs_name_decides_its_format(fitted, suffix, read):
    for _ in range(2):  # and it is known again as an earlier output
        fitted.predict("year,area,note\n1990,50,Ely\n", f"--out p.{suffix}")
    written = read(f"p.{suffix}")
    assert written.prediction[0] == approx(370, abs=0.2) and written.note[0] == "Ely"
    assert ".xlsx" in fitted("predict m new.csv --out p.xls", status=2).said


def test_a_sheet_gets_numbers_as_numbers_and_all_else_as_text(fitted):
    fitted.predict("year,area,a,b,c\n1990,50.5,=1+1,{=1},007\n", "--out p.xlsx")
    _, *cells = openpyxl.load_workbook("p.xlsx").active[2]
    assert [cell.value for cell in cells] == [1990, 50.5, "=1+1", "{=1}", "007"]
    assert [cell.data_type for cell in cells] == [*"nnsss"]
