"""Threads that help each other."""

from functools import partial
from threading import Barrier

import numpy as np
import pytest

from ensemble_cli import EnsembleClassifier, EnsembleRegressor
from ensemble_cli.training import crew
from ensemble_cli.training.crew import in_threads, shared
from tests.making import make_classes, make_rows


def test_a_lone_job_gets_every_thread_at_once_and_each_item_is_done_once():
    done, together = np.zeros(10, int), Barrier(4, timeout=30)

    def work(piece, some):
        together.wait()
        done[some] += 1 + piece

    in_threads([partial(shared, work, 10, 1.0)], 4)
    assert done.tolist() == [1, 1, 2, 2, 2, 3, 3, 4, 4, 4]


@pytest.mark.parametrize(("threads", "seconds"), [(1, 1.0), (4, crew.LEAST_SECONDS)])
def test_short_work_and_work_on_one_thread_stay_whole(threads, seconds):
    pieces = []
    in_threads([partial(shared, lambda *piece: pieces.append(piece), 10, seconds)], threads)
    assert pieces == [(0, slice(10))]


def test_a_helpers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_threads([partial(shared, lambda piece, some: 1 / (piece - 1), 2, 1.0)], 2)


@pytest.mark.parametrize("classes", [0, 3])
def test_auto_gives_the_same_numbers_however_finely_its_work_is_cut(classes, monkeypatch):
    monkeypatch.setattr(crew, "LEAST_SECONDS", 1e-12)
    rows = make_classes(150, classes) if classes else make_rows(150)
    estimator = EnsembleClassifier if classes else EnsembleRegressor
    alone, helped = (
        estimator(effort=0.05, n_jobs=count).fit(rows.inputs, rows.target) for count in (1, 64)
    )
    ask = "predict_proba" if classes else "predict"
    np.testing.assert_array_equal(*(getattr(each, ask)(rows.inputs) for each in (alone, helped)))
