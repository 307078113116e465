from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.metrics import log_loss

from tests.making import plants


def predictions(count=1500, offset=0.0):
    """`a` and `b` err apart, `twin` as `a` does, and `poor` a lot."""
    y, a, b, c, d = np.random.default_rng(0).normal(size=(5, count)) * [[5], [1], [1.4], [0.3], [4]]
    models = {"poor": y + a + d, "a": y + a, "twin": y + 1.1 * a + c, "b": y + b}
    return pd.DataFrame(models | {"y": y}) + offset


def selected(program, table, options="", status=0):
    program.save(table, "t.csv")
    return program(f"select t.csv --target y {options}", status)


def stored(name):
    return pd.read_csv(f"results/t-select/{name}.csv").set_index("method")


def kept(method):
    return stored("weights").loc[[method]].set_index("model").weight


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_weights_are_the_optimum_and_the_gain_is_stated(program, offset):
    table = predictions(offset=offset).assign(fold=np.arange(1500) % 5, name="x")
    printed = selected(program, table.rename_axis("id").reset_index())
    errors = table[["a", "b"]].sub(table.y, axis=0)
    best = minimize(lambda w: np.mean((errors @ [w[0], 1 - w[0]]) ** 2), [0.5])
    assert kept("stacking")["a"] == pytest.approx(best.x[0], abs=0.03)
    assert set(kept("sequential").index) == {"a", "b"}
    assert set(kept("clustering").index) == {"a"}  # any second cluster would be `poor`
    assert list(kept("top-k").index) == list(kept("best-one").index) == ["a"]
    mse = stored("summary").mse
    assert mse["stacking"] == pytest.approx(best.fun, rel=0.02)
    assert mse["best-one"] == pytest.approx(np.mean(errors.a**2), rel=1e-3)
    average = table.iloc[:, :4].mean(axis=1)
    assert mse["bagging"] == pytest.approx(np.mean((average - table.y) ** 2), rel=1e-3)
    assert "of 4 models" in printed.out and "Against the best one alone" in printed.out
    assert all(f"Left out '{name}'" in printed.err for name in ("id", "fold", "name"))
    assert max(map(len, printed.out.splitlines())) <= 80


def test_choosing_among_equals_earns_no_credit(program):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(8):
        models = pd.DataFrame(rng.normal(size=(60, 100))).add_prefix("m")
        table = models.assign(y=rng.normal(0, 0.01, 60))
        selected(program, table, "--set 'methods=[{method: top-k, size: 1}]'")
        ratios.append([stored("summary").mse["top-k"], (models**2).mean().min()])
    cross_validated, in_sample = np.mean(ratios, axis=0)
    assert cross_validated > 0.85 and in_sample < 0.7


def test_the_order_of_the_columns_changes_nothing_and_the_cap_holds(program):
    found = []
    for table in (predictions(300), predictions(300).iloc[:, ::-1]):
        selected(program, table)
        found.append(stored("weights"))
    pd.testing.assert_frame_equal(*found, atol=1e-6)
    assert "Keep 1 of 4" in selected(program, table, "--max-members 1").out
    assert "up to date" in program("run results/t-select/config.yaml").err
    program("report results")
    assert Path("results/report.html").exists()


@pytest.mark.parametrize("shape", ["second", "first", "each", "three"])
def test_probabilities_are_averaged_as_they_stand(program, shape):
    labels = ("ash", "elm", "oak")[: 2 + (shape == "three")]
    table, truth = plants(800, labels=labels)
    noisy = truth * np.exp(np.random.default_rng(1).normal(size=(3, *truth.shape)))
    noisy /= noisy.sum(axis=2, keepdims=True)
    if shape in ("first", "second"):
        columns = {f"m{n}": own[:, int(shape == "second")] for n, own in enumerate(noisy)}
    else:
        columns = {f"m{n}_{c}": noisy[n, :, k] for k, c in enumerate(labels) for n in range(3)}
    selected(program, pd.DataFrame(columns).assign(y=table.y))
    loss = stored("summary").log_loss
    assert loss["bagging"] == pytest.approx(log_loss(table.y, noisy.mean(axis=0)), rel=1e-4)
    assert loss["stacking"] < loss["best-one"] and set(kept("bagging").index) == {"m0", "m1", "m2"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(a=t.a.mask(t.index == 3)), "", "line 5: 'a' is empty"),
        (lambda t: t[["a", "y"]], "", "one model only"),
        (lambda t: t.assign(y=np.where(t.y > 0, "p", "q")), "", "is no probability"),
        (lambda t: (t.abs() % 1).assign(y=[*"pqr"] * 20), "", "a column for each class"),
        (lambda t: t, "--set methods=[boosting]", "trains its own models"),
    ],
)
def test_what_is_no_table_of_predictions_is_refused(program, change, options, message):
    assert message in selected(program, change(predictions(60)), options, 2).said
