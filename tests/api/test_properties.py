"""What holds for any table: columns far from 0, of every kind, with gaps and many labels."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ensemble_cli import EnsembleRegressor
from tests.making import frame_inputs, onnx_session

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
TRAINED, NEW = 400, 30


def make_column(kind, rng, count):
    """A column, and what it adds to the target."""
    if kind in ("number", "code"):
        z = rng.normal(size=count)
        cells = (rng.choice([-3000, 50, 1e6]) + rng.choice([0.5, 20]) * z).round(3)
        return np.where((rng.random(count) < 0.1) & (kind == "code"), -9_999_999, cells), z
    if kind == "date":
        hours = rng.integers(20_000, size=count)
        return pd.Timestamp("2015-01-01") + pd.to_timedelta(hours, "h"), hours / 10_000
    labels = {
        "yes/no": ["yes", "no"],
        "ticks": ["yes", None],
        "category": ["Ely", "York", "Łódź", "a, b"],
        "case": ["AA", "Aa", "Hull", "HULL"],
        "many": [f"shop {n}" for n in range(130)],
    }[kind]
    drawn = rng.integers(len(labels), size=count)
    effects = [0, 3, 1, 1] if kind == "case" else rng.normal(size=len(labels))
    return np.array(labels, object)[drawn], np.array(effects)[drawn]


@st.composite
def tables(draw):
    """Training inputs, their target, and new rows with blanks and unseen labels anywhere."""
    rng, count = np.random.default_rng(draw(st.integers(0, 2**32))), TRAINED + NEW
    kinds = ["number", "code", "date", "yes/no", "ticks", "category", "case", "many"]
    kinds = ["number", *draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5))]
    frame, y = pd.DataFrame(), rng.normal(draw(st.sampled_from([0, 100])), 0.3, count)
    for index, kind in enumerate(kinds):
        cells, effect = make_column(kind, rng, count)
        gaps = np.r_[np.full(TRAINED, draw(st.sampled_from([0, 0, 0.1]))), np.full(NEW, 0.2)]
        column = pd.Series(cells).mask(rng.random(count) < gaps)
        if kind in ("yes/no", "category", "many"):
            column.iloc[-1] = "unheard of"
        frame[f"{kind} {index}"], y = column, y + effect
    new = frame[TRAINED:].dropna(how="all").reset_index(drop=True)
    return frame[:TRAINED], y[:TRAINED], new


def fitted(x, y, method="linear"):
    settings = {"training.epochs": 3, "network.hidden": [3]}
    return EnsembleRegressor(method, members=2, settings=settings).fit(x, y)


@in_one_folder
@given(tables(), st.randoms(), st.sampled_from(["csv", "german", "xlsx", "parquet"]))
def test_a_prediction_depends_on_its_row_alone(program, table, random, saved_as):
    x, y, new = table
    fitted(x, y, "bagging").save("m")
    whole = program.predict(new).table.prediction
    rows = random.sample(range(len(new)), random.randint(1, len(new)))
    some = new.iloc[rows, random.sample(range(new.shape[1]), new.shape[1])]
    {
        "csv": lambda: some.to_csv("some", index=False, sep="\t"),
        "german": lambda: some.to_csv("some", index=False, sep=";", decimal=","),
        "xlsx": lambda: some.to_excel(Path("some").open("wb"), index=False),  # noqa: SIM115
        "parquet": lambda: some.to_parquet("some"),
    }[saved_as]()
    done = program("predict m some" + " --decimal comma" * (saved_as == "german"))
    assert_allclose(done.table.prediction, whole[rows], rtol=1e-9, atol=1e-9)


@given(tables(), st.sampled_from([-1e4, 0, 7.5, 1e7]), st.sampled_from([-2, 1e-3, 1, 1e5]))
def test_shifting_or_rescaling_an_input_changes_no_prediction(table, shift, factor):
    x, y, new = table

    def moved(frame):
        return frame.assign(**{"number 0": (frame["number 0"] + shift) * factor})

    assert_allclose(fitted(moved(x), y).predict(moved(new)), fitted(x, y).predict(new), atol=1e-3)


@given(tables(), st.sampled_from(["linear", "bagging"]))
def test_a_blank_in_a_column_that_had_none_predicts_as_the_median(table, method):
    x, y, new = table
    model = fitted(x, y, method)
    for name in x.columns[x.notna().all()]:
        if name.startswith(("number", "date")):
            blank, median = (new.assign(**{name: value}) for value in (None, x[name].median()))
            assert_allclose(model.predict(blank), model.predict(median), atol=1e-7)


@in_one_folder
@given(tables(), st.sampled_from(["linear", "boosting"]))
def test_the_command_the_estimator_and_onnx_agree(program, table, method):
    x, y, new = table
    program.fit(x.assign(y=y), "--set members=2 --set training.epochs=3", method)
    command = program.predict(new).table.prediction
    estimator = EnsembleRegressor.load("m")
    assert_allclose(estimator.predict(new), command, atol=1e-9)
    assert_allclose(estimator.predict(pd.read_csv(io.StringIO(new.to_csv()))), command, atol=1e-9)

    program("export m --onnx m.onnx")
    inputs = frame_inputs(new, estimator.model_.columns)
    (exported,) = onnx_session("m.onnx").run(None, {"inputs": inputs})
    assert_allclose(exported, command, atol=1e-6)
    if method == "linear":  # and they learn alike, too
        assert_allclose(fitted(x, y).predict(new), command, atol=1e-4)
