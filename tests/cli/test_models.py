import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ensemble_cli import archive
from tests.making import ROOT, ensemble, houses

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
MODEL, ROWS = FIXTURES / "auto.model", FIXTURES / "rows.csv"


def predicted(*arguments, **options):
    return pd.read_csv(io.StringIO(ensemble("predict", *arguments, "--bare", **options).stdout))


@pytest.mark.parametrize(
    "name", ["format-1/auto", "format-1/boosting", "format-2/auto", "format-2/small"]
)
def test_a_stored_model_of_any_format_still_predicts_the_same(name):
    path = FIXTURES.parent / name
    now = predicted(path.with_suffix(".model"), path.with_name("rows.csv"), "--interval", 0.9)
    pd.testing.assert_frame_equal(now, pd.read_csv(path.with_suffix(".csv")), rtol=1e-9)


def test_fit_tells_what_it_understood_and_its_estimate_holds_on_new_rows(tmp_path):
    frame = houses(200).assign(ref=lambda f: [f"h{n}" for n in f.index])
    frame.loc[5, "price"] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    options = "--method", "sequential", "--max-members", 3
    done = ensemble("fit", "t.csv", "--target", "Price", "--out", "m", *options, cwd=tmp_path)
    for fact in (
        "199 rows",
        "category: town (3 labels)",
        "date: sold",
        "Left out 'ref'",
        "Dropped 1 of 200",
    ):
        assert fact in done.stderr
    assert "cap of 3 members costs" in done.stdout
    (header,) = archive.header(tmp_path / "m")["predictors"]
    assert len(header["members"]) <= 3

    (new := houses(2000, seed=1)).to_csv(tmp_path / "new.csv", index=False)
    ensemble("predict", "m", "new.csv", "--interval", 0.9, "--out", "p.csv", cwd=tmp_path)
    bounds = pd.read_csv(tmp_path / "p.csv")
    assert 0.85 < new.price.between(bounds.lower, bounds.upper).mean() < 0.97
    error = np.mean(np.abs(bounds.prediction - new.price))
    assert error == pytest.approx(header["about"]["expected"]["mae"], rel=0.35)


def test_compare_by_time_runs_every_method_and_saves_its_config(tmp_path):
    houses(70).to_csv(tmp_path / "t.csv", index=False)
    shown = ensemble(
        "compare",
        "t.csv",
        "--target",
        "price",
        "--time",
        "sold",
        "--set",
        "members=3",
        "--set",
        "protocol.folds=2",
        cwd=tmp_path,
    )
    assert set(shown.stdout.split()) >= {"auto", "bagging", "linear", "gradient-boosting"}
    assert "up to date" in ensemble("run", "results/t/config.yaml", cwd=tmp_path).stderr


def test_columns_are_matched_by_name_and_strange_rows_are_noted(tmp_path):
    frame = pd.read_csv(ROWS, keep_default_na=False)
    frame.iloc[:, ::-1].assign(extra=1).to_csv(tmp_path / "moved.csv", index=False)
    pd.testing.assert_frame_equal(predicted(MODEL, tmp_path / "moved.csv"), predicted(MODEL, ROWS))

    frame.assign(town="Rome", area=9000).to_csv(tmp_path / "strange.csv", index=False)
    done = ensemble("predict", MODEL, tmp_path / "strange.csv")
    assert "'town' is a category unseen" in done.stderr and "'area' is far outside" in done.stderr
    assert np.isfinite(pd.read_csv(io.StringIO(done.stdout)).prediction).sum() == len(frame)

    frame.drop(columns="garden").to_csv(tmp_path / "short.csv", index=False)
    refused = ensemble("predict", MODEL, tmp_path / "short.csv", status=2)
    assert "garden" in refused.stderr and not refused.stdout


def loaded_by(*arguments):
    lines = ensemble(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.split("|")[-1].strip().split(".")[0] for line in lines}


def test_predict_loads_no_training_library():
    loaded = loaded_by("predict", MODEL, ROWS)
    assert "numpy" in loaded and not loaded & {"torch", "numba", "sklearn", "scipy"}


def test_fit_loads_neither_torch_nor_scikit_learn(tmp_path):
    houses()[:40].to_csv(table := tmp_path / "houses.csv", index=False)
    loaded = loaded_by("fit", table, "--target", "price", "--out", tmp_path / "m")
    assert "numba" in loaded and not loaded & {"torch", "sklearn"}


def test_a_missing_extra_is_named_with_its_install_command(tmp_path):
    code = "import sys; sys.modules['onnx'] = None; import ensemble_cli.cli.main as m; m.main()"
    command = [sys.executable, "-c", code, "export", MODEL, "--onnx", tmp_path / "m.onnx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "pip install onnx" in done.stderr
    assert not list(tmp_path.iterdir())


def test_an_interval_that_six_rows_cannot_support_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.5,2\n2,3.5\n3,5\n4,9\n5,9.5\n7,13\n")
    ensemble("fit", "t.csv", "--target", "y", "--out", "m", "--method", "linear", cwd=tmp_path)
    refused = ensemble("predict", "m", "t.csv", "--interval", 0.95, cwd=tmp_path, status=2)
    assert "at least 19" in refused.stderr and "had 6" in refused.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit rows.csv --target price --out rows.csv", "is an input"),
        ("predict m rows.csv --out rows.csv", "is an input"),
        ("predict m rows.csv --out ./m", "is an input"),
        ("export m --onnx m", "is an input"),
        ("fit rows.csv --target price --out rows.csv/m", "cannot be written"),
        ("fit rows.csv --target prize --out new", "Did you mean 'price'"),
        ("fit rows.csv --target town --task regression --out new", "needs a column of numbers"),
        ("fit rows.csv --target price --out new --method gradient-boosting", "only for comparison"),
        ("fit rows.csv --target price --out new --group town --time sold", "not both"),
        ("predict rows.csv rows.csv", "is not a model"),
        ("predict m rows.csv --interval 90", "such as 0.9"),
    ],
)
def test_bad_input_exits_2_and_changes_no_file(tmp_path, arguments, message):
    shutil.copy(MODEL, tmp_path / "m"), shutil.copy(ROWS, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in ensemble(*arguments.split(), cwd=tmp_path, status=2).stderr
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
