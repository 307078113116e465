"""New rows are read as the training rows were."""

import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from tests.making import ROOT, flats, houses

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
NOISE = np.random.default_rng(0).normal(0, 0.1, 60)


def by_label(labels, effects):
    """A table whose target is an input, plus the effect of the label in `kind`."""
    kind, x = np.resize(np.array(labels, object), 60), flats().area
    return pd.DataFrame({"kind": kind, "x": x, "y": x + np.resize(effects, 60) + NOISE})


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("new.xlsx")


def test_a_blank_predicts_as_the_median_does_and_is_counted(program):
    program.fit(table := flats())
    done = program.predict(f"year,area\n,100\n{table.year.median()},100\n")
    blank, median = done.table.prediction
    assert blank == approx(median) and 400 < blank < 520
    assert "'year' is empty in 1 of 2 rows, first in line 2" in done.said


def test_one_blank_in_training_does_not_ruin_the_estimate(program):
    table = flats()
    table.loc[(table.year - table.year.median()).abs().idxmin(), "year"] = np.nan
    assert program.fit(table).figure("RMSE") < 2


@pytest.mark.parametrize("name", ["auto", "boosting"])
@pytest.mark.parametrize("column", ["sold", "garden"])
def test_a_model_of_the_first_format_is_mended_for_blanks(program, name, column):
    shutil.copy(FIXTURES / f"{name}.model", "m")
    rows = houses(200, seed=3).dropna()
    typical = {"sold": rows.sold.mean(), "garden": "no"}[column]
    blank, filled = (
        program.predict(rows.assign(**{column: value})).table.prediction
        for value in (None, typical)
    )
    assert (blank - filled).abs().mean() < 20  # the garden is worth 30, and the years 45
    assert (blank - rows.price.to_numpy()).abs().mean() < 30


def test_the_model_remembers_the_decimal_mark_until_the_file_or_a_flag_says_otherwise(program):
    rows = "".join(f"{n}.{n}50\t{n * 1100 + 50 + (-1) ** n}\n" for n in range(1, 10))
    program.fit("x\ty\n" + rows, "--decimal comma")
    assert program.predict("x\n4.450\n").table.prediction[0] == approx(4450, abs=2)
    assert program.predict("x\n4.450\n0.5\n").table.prediction[0] == approx(4.45, abs=2)
    assert program.predict("x\n4.450\n", "--decimal point").table.prediction[0] < 7


def test_the_model_remembers_the_order_of_dates(program):
    days = pd.date_range("2023-01-01", periods=12)
    table = pd.DataFrame({"day": days.strftime("%m/%d/%Y"), "y": np.arange(12.0) + NOISE[:12]})
    program.fit(table, "--dates month-first")
    assert program.predict("day\n01/05/2023\n").table.prediction[0] == approx(4, abs=0.2)
    assert program.predict("day\n05/01/2023\n13/01/2023\n").table.prediction[0] == approx(
        4, abs=0.2
    )


def test_a_percent_sign_that_comes_or_goes_is_refused_unless_the_numbers_are_fractions(program):
    table = flats().assign(area=lambda t: t.area / 4)  # 10 to 40
    program.fit(table)
    refused = program.predict("year,area\n1990,20%\n", status=2).said
    assert "line 2, column 'area': '20%' has a percent sign" in refused

    program.fit(table.assign(area=table.area.astype(str) + "%"))
    assert "trained on percentages" in program.predict("year,area\n1990,20\n", status=2).said
    expected = approx(3 * 90 + 2 * 80, abs=1)
    assert program.predict("year,area\n1990,0.2\n").table.prediction[0] == expected
    program.fit(table.assign(area=table.area / 100))
    assert program.predict("year,area\n1990,20%\n").table.prediction[0] == expected


def test_a_third_answer_to_yes_or_no_is_an_unseen_label(program):
    program.fit(by_label(["Y", "N"], [10, 0]))
    done = program.predict("kind,x\nY,50\nP,50\nN,50\n")
    assert done.table.prediction.tolist() == approx([60, 55, 50], abs=0.2)
    assert "'kind' is a category unseen in training in 1 of 3 rows" in done.said


@pytest.mark.parametrize(("tick", "no"), [("yes", "no"), ("x", "N"), (1, 0)])
def test_no_predicts_as_the_blanks_among_ticks_did(program, tick, no):
    program.fit(by_label([tick, None], [10, 0]))
    predicted = program.predict(f"kind,x\n{tick},50\n{no},50\n,50\n").table.prediction
    assert predicted.tolist() == approx([60, 50, 50], abs=0.2)


def test_codes_are_matched_whatever_a_program_did_to_their_type(program):
    program.fit(by_label(["01001", "40123456789", "77"], [10, 20, 0]), "--category kind")
    pd.DataFrame({"kind": [1001.0, 40123456789.0], "x": 50}).to_parquet("new.parquet")
    for done in (
        program("predict m new.parquet"),
        program.predict("kind,x\n1001,50\n4.0123456789E+10,50\n"),
    ):
        assert done.table.prediction.tolist() == approx([60, 70], abs=0.2) and not done.err


def test_labels_that_differ_in_case_and_in_their_targets_are_kept_apart(program):
    program.fit(by_label(["BB", "Bb", "bb"], [0, 5, 10]))
    predicted = program.predict("kind,x\nBB,50\nBb,50\nbb,50\n").table.prediction
    assert predicted.tolist() == approx([50, 55, 60], abs=0.2)


@pytest.mark.parametrize("respelt", [slice(1), slice(None, None, 4)], ids=["rare", "frequent"])
def test_labels_that_differ_only_in_case_give_the_clean_tables_model(program, respelt):
    table, new = by_label(["Leeds", "Hull"], [0, 5]), "kind,x\nLeeds,50\nleeds,50\nHULL,50\n"
    program.fit(table)
    clean = program.predict(new).table.prediction
    table.iloc[respelt, 0] = "leeds"
    program.fit(table)
    assert program.predict(new).table.prediction.tolist() == approx(clean.tolist())


def test_a_formula_with_no_value_is_refused_where_it_is_needed(program):
    program.fit(flats())
    workbook(rows=[["year", "area", "note"], [1990, 100, "=1+1"], [1990, "=50*2", "a"]])
    refused = program("predict m new.xlsx", status=2).said
    assert "row 3, column 'area': '=50*2' is a formula with no stored value" in refused
    assert "no stored value" in program("fit new.xlsx --target year --out m", status=2).said
    workbook(rows=[["year", "area", "note"], [1990, 100, "=1+1"], ["Total", "=SUM(B2:B2)"]])
    assert program("predict m new.xlsx").table.note.tolist() == ["'=1+1"]


def test_an_input_that_is_wholly_empty_is_named(program):
    program.fit(flats().mask(np.eye(60, 3, dtype=bool) & [True, False, False]))
    assert "'year' is empty in all 2 rows" in program.predict("year,area\n,50\n,60\n").said


def test_a_sheets_numbers_are_never_parsed_again(program):
    program.fit(flats().assign(area=lambda t: t.area / 100))
    workbook(rows=[["year", "area"], *([1990, x] for x in (1.111, 1.121, "1,5", 1.5))])
    predicted = program("predict m new.xlsx").table.prediction
    assert predicted.tolist() == approx([492.2, 494.2, 570, 570], abs=1)


def test_a_hidden_sheet_is_read_only_by_name(program):
    program.fit(flats())
    workbook(shown=[["year", "arae"], [1990, 50]], hidden=[["year", "area"], [1990, 100]])
    assert "sheet 'shown' has no column 'area'" in program("predict m new.xlsx", status=2).said
    assert program("predict m new.xlsx --sheet hidden").table.area.tolist() == [100]


def test_an_offset_from_utc_is_taken_the_way_people_write_it(program):
    hours = pd.date_range("2024-03-01", periods=20, freq="h")
    program.fit(pd.DataFrame({"at": hours, "y": np.arange(20.0) + NOISE[:20]}))
    zones = ["UTC+02:00", "GMT+0200", "GMT+2", "GMT+0200 (Eastern European Time)", "+02:00"]
    predicted = program.predict(pd.DataFrame({"at": [f"2024-03-01 10:00 {z}" for z in zones]}))
    assert predicted.table.prediction.tolist() == approx([8] * 5, abs=0.2)
