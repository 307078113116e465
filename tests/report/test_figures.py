from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from ensemble_cli.methods.registry import METHODS
from ensemble_cli.report.figures import FIGURES, write_figures
from ensemble_cli.report.subject import Subject, mean_curve, styles
from tests.report.stored_runs import AWKWARD, store_run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def curves(labels):
    return [
        (0, fold, label, size, 1 / size, 2 / size + fold)
        for label in labels
        for fold in range(2)
        for size in range(1, 3 + fold)
    ]


def texts(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).findall(".//{*}text")]


def test_a_fold_that_stops_early_stays_in_the_mean():
    table = pd.DataFrame(
        {"repeat": 0, "fold": [0, 1, 1, 1], "members": [1, 1, 2, 3], "test": [1, 9, 7, 5]}
    )
    assert mean_curve(table, "test").to_dict() == {1: 5, 2: 4, 3: 3}


def test_a_method_keeps_its_look_across_runs_and_no_two_labels_share_one():
    alone = styles({"simple": "bagging"})
    many = styles({"a": "sequential", "b": "sequential", "bagging": "bagging"})
    assert alone["simple"] == many["bagging"]
    assert len({style["color"] for style in many.values()}) == 3


def test_all_five_figures_show_names_literally(tmp_path):
    kinds = dict(zip(AWKWARD, ["clustering", "sequential", *["bagging"] * 5], strict=True))
    actual = np.linspace(0, 1, 20)
    run = store_run(
        tmp_path, "$a_$ 日本", dict.fromkeys(kinds, 1.0), kinds=kinds, curves=curves(kinds),
        target="$\\bad$", arrays={"actual": actual, "predicted": np.tile(actual, (7, 1))},
    )  # fmt: skip
    paths = write_figures(run, tmp_path / "figures")
    assert [p.name for p in paths] == [
        f"{n}.{kind}" for n in list(FIGURES)[:5] for kind in ("svg", "png")
    ]
    shown = {path.stem: texts(path) for path in paths[::2]}
    for name in ("error-by-size", "bias-variance", "predicted-against-actual"):
        assert {*AWKWARD} <= {*shown[name]}
    assert "$a_$ 日本: error by number of clusters" in shown["error-by-clusters"]
    assert "$x^2$" in shown["error-as-members-join"]
    assert "actual $\\bad$" in shown["predicted-against-actual"]


def test_figures_are_the_same_bytes_whatever_the_matplotlib_settings(tmp_path):
    run = store_run(tmp_path, "a", {"x": 1.0})
    first = [path.read_bytes() for path in write_figures(run, tmp_path / "first")]
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        second = [path.read_bytes() for path in write_figures(run, tmp_path / "second")]
        assert matplotlib.rcParams["font.size"] == 30
    assert len(first) == 2
    assert first == second


def test_figures_that_no_longer_apply_are_removed(tmp_path):
    for name in ("bias-variance.svg", "mine.svg"):
        (tmp_path / name).touch()
    assert write_figures(store_run(tmp_path, "a", {"x": 1.0}, repeats=1), tmp_path) == []
    assert [path.name for path in tmp_path.glob("*.svg")] == ["mine.svg"]


def test_a_negative_bias_is_drawn_left_of_zero_and_hides_no_variance(tmp_path):
    run = store_run(tmp_path, "a", {"x": 1.0}, terms={"bias2": -0.1, "variance": 0.4})
    bars = FIGURES["bias-variance"](Subject.of(run)).axes[0].patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == [(0, -0.1), (0, 0.4)]


def test_a_poor_baseline_does_not_flatten_the_curves(tmp_path):
    run = store_run(tmp_path, "a", {"x": 1.5, "linear": 900.0}, curves=curves("x"))
    axes = FIGURES["error-by-size"](Subject.of(run)).axes[0]
    assert axes.get_ylim()[1] < 3
    assert axes.get_legend().texts[1].get_text() == "linear\n(off the scale: 900)"


def test_many_rows_make_small_files_and_wild_predictions_are_counted(tmp_path):
    actual, noise = np.random.default_rng(0).normal(size=(2, 300_000))
    predicted = 0.8 * actual + 0.1 * noise
    predicted[:2] = 1e9, np.nan
    arrays = {"actual": actual, "predicted": predicted[None]}
    svg, png = write_figures(
        store_run(tmp_path, "a", {"x": 1.0}, repeats=1, arrays=arrays), tmp_path
    )
    assert svg.stat().st_size + png.stat().st_size < 100_000
    assert "(2 off the scale)" in texts(svg)


def test_every_method_has_a_colour_that_can_be_told_from_the_others():
    looks = styles({name: name for name in METHODS} | {"mine": "from a plug-in", "again": "auto"})
    rgb = np.array([to_rgb(look["color"]) for look in looks.values()]) ** 2.2
    # Oklab (Ottosson 2020), in which 0.02 can just be seen side by side.
    cones = rgb @ [[0.4122, 0.2119, 0.0883], [0.5363, 0.6807, 0.2817], [0.0514, 0.1074, 0.63]]
    lab = np.cbrt(cones) @ [
        [0.2105, 1.978, 0.0259],
        [0.7936, -2.4286, 0.7828],
        [-0.0041, 0.4506, -0.8087],
    ]
    assert pdist(lab).min() > 0.1
