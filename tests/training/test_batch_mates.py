"""A network trains as well alone as in any batch."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ensemble_cli.training.batching import train
from ensemble_cli.training.settings import Adam, Backprop, Bayesian, LevenbergMarquardt
from tests.making import make_fold, make_rows

LENGTHS = st.lists(st.integers(30, 9000), min_size=2, max_size=3)


def requests_of(training, lengths):
    folds = [make_fold(make_rows(n, seed=n), training, 1, "none", seed=n) for n in lengths]
    return [fold.pool_requests[0] for fold in folds]


def predictions(network):
    return network.at(-1).predict(make_rows(500, seed=1).inputs)


@pytest.mark.parametrize("trainer", [LevenbergMarquardt, Bayesian])
@settings(max_examples=8)
@given(LENGTHS)
@example([1800, 9000])  # both have windows
@example([600, 3000])  # only the longer has
def test_a_second_order_trainer_gives_the_same_network_in_any_batch(trainer, lengths):
    requests = requests_of(trainer(epochs=10, precision="double"), lengths)
    for request, together in zip(requests, train(requests), strict=True):
        alone = train([request])[0]
        np.testing.assert_allclose(predictions(together), predictions(alone), atol=1e-4)


@pytest.mark.parametrize(
    "training", [Adam(epochs=3, rate=0.001), Backprop(epochs=1, rate=0.0002)], ids=repr
)
@settings(max_examples=8)
@given(LENGTHS)
@example([600, 3000])
def test_a_first_order_trainer_goes_as_far_in_any_batch(training, lengths):
    """The order of the rows may differ, so the steps are small enough for it to matter little."""
    requests = requests_of(training, lengths)
    untrained = training.model_copy(update={"rate": 1e-12})
    starts = train(requests_of(untrained, lengths))
    for request, start, together in zip(requests, starts, train(requests), strict=True):
        alone = train([request])[0].weights[-1]
        way, other_way = alone - start.weights[-1], together.weights[-1] - start.weights[-1]
        assert np.linalg.norm(other_way) == pytest.approx(np.linalg.norm(way), rel=0.25)
        assert np.corrcoef(way, other_way)[0, 1] > 0.8
