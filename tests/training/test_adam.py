"""The CPU's kernel takes the steps that torch takes. To torch, the device "cpu:0" is the CPU."""

import subprocess
import sys
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ensemble_cli.model.members.network import Activation
from ensemble_cli.training.adam import AdamTrainer
from ensemble_cli.training.request import Team
from ensemble_cli.training.settings import Adam
from tests.making import ROOT, make_classes, make_fold, make_rows


@pytest.mark.parametrize("activation", get_args(Activation))
@settings(max_examples=12)
@given(
    hidden=st.lists(st.integers(1, 70), max_size=3),
    batch=st.integers(5, 100),
    classes=st.sampled_from([0, 2, 3, 9]),
    dropout=st.sampled_from([0, 0.3]),
)
@example(hidden=[64, 31, 33], batch=7, classes=0, dropout=0.3)  # on either side of a whole vector
def test_the_kernel_goes_where_torch_goes(activation, hidden, batch, classes, dropout):
    rows = make_classes(90, classes, weighted=True) if classes else make_rows(90)
    training = Adam(epochs=2, batch=batch, dropout=dropout, decay=0.1)
    requests = make_fold(rows, training, 3, hidden=hidden, activation=activation).pool_requests
    ways = []
    for device in ("cpu", "cpu:0"):
        trainer = AdamTrainer(requests, device)
        start = trainer.weights().copy()
        trainer.advance(2, np.ones(3, bool))
        ways.append(trainer.weights() - start)
    # Adam takes a full step along a gradient of any size, so a few weights follow the rounding.
    assert np.linalg.norm(ways[0] - ways[1]) < 2e-3 * np.linalg.norm(ways[1])


def test_a_team_trains_on_until_all_its_members_have_stopped():
    requests = make_fold(training=Adam(epochs=2), members=4).pool_requests
    requests = [replace(request, team=Team(2, 0.5)) for request in requests]
    whole, partly = (AdamTrainer(requests, "cpu") for _ in range(2))
    start = whole.weights()
    whole.advance(2, np.ones(4, bool))
    partly.advance(2, np.array([False, False, False, True]))
    np.testing.assert_array_equal(partly.weights(), np.r_[start[:2], whole.weights()[2:]])


def test_a_bag_of_adams_networks_loads_no_torch():
    code = (
        "import sys, numpy as np; from ensemble_cli import EnsembleRegressor;"
        "x = np.random.default_rng(0).random((50, 2));"
        "EnsembleRegressor('bagging', settings={'training': 'adam'}).fit(x, x[:, 0]);"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"False"
