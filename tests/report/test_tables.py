import io
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from ensemble_cli.errors import InputError
from ensemble_cli.report.folder import show
from ensemble_cli.report.formats import Listing, render
from ensemble_cli.storage.run import find_runs
from tests.report.stored_runs import AWKWARD, store_run

FIFTEEN = [f"negative-correlation-{number}" for number in range(15)]


def rows(text, first):
    """The cells of each line of a text table that begins with `first`."""
    return [re.split("  +", line) for line in text.splitlines() if line.startswith(f"{first}  ")]


def test_the_best_method_and_those_not_shown_to_differ_from_it_are_marked(tmp_path):
    p = {("far", "best"): 0.049, ("best", "near"): 0.05, ("far", "near"): 0.9}
    text = show([store_run(tmp_path, "a", {"far": 4.0, "best": 1.0, "near": 2.25}, p=p)], "text")
    assert rows(text, "best")[0] == ["best", "1.000 ± 0.100 *", "1.000", "0.900", "4.0"]
    assert rows(text, "near")[0][1] == "2.250 ± 0.225 †"
    assert rows(text, "far")[0][1] == "4.000 ± 0.400"
    assert rows(text, "best")[1] == ["best", "1.000", "0.500", "0.125", "0.250", "1.500", "0.500"]


def test_one_fold_has_no_test_no_spread_and_no_variance(tmp_path):
    text = show([store_run(tmp_path, "a", {"x": 1.0, "y": 2.0}, folds=1, repeats=1)], "text")
    assert "One fold allows no test" in text
    assert "raise protocol.repeats" in text
    assert not re.search("nan|±|†|bias²", text)


def test_real_data_does_not_claim_to_tell_bias_from_noise(tmp_path):
    text = show([store_run(tmp_path, "a", {"x": 1.0}, generated=False)], "markdown")
    assert "| method | error | bias² + noise | variance between repeats | member error |" in text


def test_diverged_members_and_the_cost_of_a_cap_appear_only_where_there_are_any(tmp_path):
    capped = store_run(tmp_path, "a", {"x": 4.0}, summary={"diverged": 3, "uncapped_rmse": 1.6})
    assert rows(show([capped], "text"), "x")[0][-3:] == ["3", "1.600", "+25.0%"]
    assert not re.search("diverged|cap", show([store_run(tmp_path, "b", {"x": 4.0})], "text"))


@pytest.mark.parametrize(
    ("error", "shown"),
    [(0.0025, "0.002500 ± 0.000250"), (1e12, "1.000e+12 ± 1.000e+11"), (1e-12, "1.000e-12 ± 1.0")],
)
def test_text_fits_80_columns_and_keeps_every_number_and_name(tmp_path, error, shown):
    errors = {label: error * (1 + index) for index, label in enumerate(FIFTEEN)}
    names = [f"friedman1-members={size},network.activation=logistic,seed=0" for size in (5, 10)]
    text = show([store_run(tmp_path, name, errors) for name in names], "text")
    assert max(map(len, text.splitlines())) <= 80
    assert shown in text
    side_by_side = text[text.index("Test MSE of 2 runs") : text.index("Ranks over")]
    assert all(label in side_by_side for label in FIFTEEN)
    assert len(re.findall(r"\d [*†]", side_by_side)) == 30


def test_an_infinite_error_spoils_no_other_number(tmp_path):
    text = show([store_run(tmp_path, "a", {"wild": float("inf"), "x": 1.0}, p=0.01)], "text")
    assert rows(text, "x")[0][1] == "1.000 ± 0.100 *"


def test_ranks_are_means_over_runs_of_the_shared_methods_and_ties_share_a_rank(tmp_path):
    first = store_run(tmp_path, "a", {"x": 1.0, "y": 2.0, "z": 3.0, "only": 0.5})
    second = store_run(tmp_path, "b", {"x": 7.0, "y": 5.0, "z": 7.0})
    ranks = show([first, second], "text").split("Ranks over 2 runs")[1]
    assert re.findall(r"^(\w+)  +([\d.]+)", ranks, re.M) == [
        ("y", "1.50"), ("x", "1.75"), ("z", "2.75"),
    ]  # fmt: skip


def test_runs_are_compared_only_within_their_folder(tmp_path):
    for folder, name in (("papers", "a"), ("papers", "b"), (".", "mine")):
        store_run(tmp_path / folder, name, {"x": 1.0})
    text = show(find_runs(tmp_path), "text", tmp_path)
    assert text.startswith("mine: ")
    assert re.findall("Test MSE of .*", text) == ["Test MSE of 2 runs in papers/"]


def test_an_unfinished_run_has_no_numbers_and_says_how_to_go_on(tmp_path):
    run = store_run(tmp_path, "half done", {})
    text = show([run], "text")
    assert rows(text, "half done") == [["half done", "unfinished"]]
    assert f"ensemble run '{run.folder}/config.yaml' --out {tmp_path}\n" in text
    assert "MSE" not in text


def test_an_edited_table_is_refused(tmp_path):
    run = store_run(tmp_path, "a", {"x": 1.0})
    (run.folder / "summary.csv").write_text("dataset,method,mse\na,x,0.1\n")
    with pytest.raises(InputError, match="has changed"):
        show([run], "text")


def test_csv_is_one_table_at_full_precision_that_no_spreadsheet_runs(tmp_path):
    runs = [store_run(tmp_path, "=1+1", {"-x": 1 / 3, "y": 2.0}), store_run(tmp_path, "b", {})]
    text = show(runs, "csv", tmp_path)
    table = pd.read_csv(io.StringIO(text))
    assert list(table.columns[:6]) == ["dataset", "method", "mse", "mse_sd", "rmse", "members"]
    assert f"\n'=1+1,'-x,{1 / 3!r}," in text
    assert list(table.mark[:2]) == ["best", "not shown to differ"]
    assert list(table.status) == ["finished", "finished", "unfinished"]
    assert (table.folder[2], table.variance[1]) == ("b", 0.5)


def test_names_stay_literal_in_text_and_markdown(tmp_path):
    run = store_run(tmp_path, AWKWARD[0], dict.fromkeys(AWKWARD, 1.0))
    text = show([run], "text")
    assert all(rows(text, name) for name in AWKWARD)
    tokens = MarkdownIt().enable("table").parse(show([run], "markdown"))
    inlines = [token.children for token in tokens if token.type == "inline"]
    plain = [parts[0].content for parts in inlines if [part.type for part in parts] == ["text"]]
    assert plain[0].startswith(f"{AWKWARD[0]}: ")
    assert set(AWKWARD) <= set(plain)


def test_control_characters_are_spelt_out():
    text = render([Listing("\x1b[31m", ["name"], [["a\nb"]])], "text")
    assert text == "\\x1b[31m\n\nname\n----\na\\nb\n"


def test_text_is_aligned_left_and_wraps_while_numbers_are_aligned_right():
    table = Listing(
        "", ["name", "mse", "why"], [["a", "-1.5", "word " * 20], ["日本", "10.25", "b"]]
    )
    lines = render([table], "text").splitlines()
    assert lines[2:] == [
        "a      -1.5  " + " ".join(["word"] * 13),
        "             " + " ".join(["word"] * 7),
        "日本  10.25  b",
    ]


def test_tables_share_one_csv_in_which_negative_numbers_stay_numbers():
    tables = [Listing("t", ["a", "b"], [["-x", "-1.50"]]), Listing("u", ["a", "c"], [["y", "2"]])]
    assert render(tables, "csv") == "table,a,b,c\nt,'-x,-1.50,\nu,y,,2\n"


def test_latex_sets_powers_of_ten_and_minus_signs():
    text = render([Listing("t", ["run", "mse"], [["1e5", "-1.5e-07"]])], "latex")
    assert r"1e5 & $-$1.5$\times10^{-7}$ \\" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_without_packages_and_fits_the_page(tmp_path):
    labels = [*AWKWARD, 'Größe "é" α', "日本", *FIFTEEN[:6]]
    errors = {label: 1e12 * (1 + index) for index, label in enumerate(labels)}
    runs = [store_run(tmp_path, name, errors) for name in (*AWKWARD, "half-done")]
    sweep = [f"friedman1-members={size},network.activation=logistic,seed=0" for size in range(40)]
    runs += [store_run(tmp_path / "sweep", name, {"x": 1.0, "y": 2.0}) for name in sweep]
    body = show(runs, "latex", tmp_path)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "t.tex").write_text(source, "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)
    assert r"\textless{}b\textgreater{}a\_b \& 50\%\textless{}/b\textgreater{}" in body


def test_showing_tables_loads_no_heavy_library(tmp_path):
    store_run(tmp_path, "a", {"x": 1.0})
    script = """
import sys, pathlib
from ensemble_cli.storage.run import find_runs
from ensemble_cli.report.folder import show
show(find_runs(pathlib.Path()), "text")
print(*{"numpy", "pandas", "scipy", "matplotlib", "pydantic", "jinja2"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b""
