from dataclasses import replace

import numpy as np
import pytest

from ensemble_cli import EnsembleRegressor, InputError, archive
from ensemble_cli.model.forecast import Uncertainty
from ensemble_cli.model.intervals import HeldOutErrors
from ensemble_cli.model.members.network import ACTIVATIONS
from ensemble_cli.model.model_file import load_model, save_model
from ensemble_cli.model.onnx_graph import to_onnx
from tests.making import ROOT, frame_inputs, houses, onnx_session

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"


def assert_onnx_agrees(model):
    frame = houses(300, seed=5)
    frame.loc[:5, "town"], frame.loc[4:9, "town"], frame.loc[8:12, "sold"] = "Rome", None, None
    inputs = frame_inputs(frame, model.columns)
    (theirs,) = onnx_session(to_onnx(model)).run(None, {"inputs": inputs})
    np.testing.assert_allclose(
        theirs, model.predict(inputs)[0][:, 0], atol=1e-6 * frame.price.std(), rtol=0
    )


@pytest.mark.parametrize("name", ["auto", "boosting"])
def test_onnx_runtime_agrees_on_a_mean_and_on_a_weighted_median(name):
    assert_onnx_agrees(load_model(FIXTURES / f"{name}.model"))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_onnx_runtime_agrees_for_every_activation(activation):
    frame = houses()
    network = {"hidden": [4, 3], "activation": activation, "ramps": 3}
    settings = {"network": network, "training": {"trainer": "adam", "epochs": 5}}
    fitted = EnsembleRegressor("bagging", members=2, settings=settings).fit(
        frame.drop(columns="price"), frame.price
    )
    assert_onnx_agrees(fitted.model_)


def test_any_damage_to_a_model_file_is_refused_or_harmless(tmp_path):
    whole, rng = (FIXTURES / "boosting.model").read_bytes(), np.random.default_rng(0)
    model = load_model(FIXTURES / "boosting.model")
    inputs, refused = frame_inputs(houses(20), model.columns), 0
    for trial in range(300):
        content = bytearray(whole[: rng.integers(1, len(whole))] if trial % 10 == 0 else whole)
        content[rng.integers(len(content))] ^= int(rng.integers(1, 256))
        (tmp_path / "m").write_bytes(content)
        try:
            np.testing.assert_array_equal(
                load_model(tmp_path / "m").predict(inputs), model.predict(inputs)
            )
        except InputError:
            refused += 1
    assert refused > 150


def test_a_model_of_a_newer_format_is_refused(tmp_path):
    header, arrays = archive.load(FIXTURES / "auto.model")
    archive.save(tmp_path / "m", header | {"ensemble_model_format": 99}, arrays)
    with pytest.raises(InputError, match="newer model format 99"):
        load_model(tmp_path / "m")


def test_a_model_file_does_not_grow_with_the_training_rows(tmp_path):
    model = load_model(FIXTURES / "boosting.model")
    with (tmp_path / "m").open("wb") as file:
        errors = Uncertainty(HeldOutErrors.of(np.arange(1e6), np.ones(10**6), 10**6))
        predictor = replace(model.predictors[0], uncertainty=errors)
        save_model(replace(model, predictors=(predictor,)), file)
    assert (tmp_path / "m").stat().st_size < 40_000
    bounds = load_model(tmp_path / "m").predictors[0].uncertainty.z_bounds(0.9)
    assert bounds == pytest.approx([-9e5, 9e5], rel=1e-3)


def test_the_interval_is_the_conformal_quantile_and_groups_count_once():
    errors = np.arange(19.0, 0, -1)
    apart, grouped = (Uncertainty(HeldOutErrors.of(errors, np.ones(19), n)) for n in (19, 4))
    assert [apart.z_bounds(level)[1] for level in (0.5, 0.9, 0.95)] == [10, 18, 19]
    with pytest.raises(InputError, match="at least 9"):
        grouped.z_bounds(0.9)
