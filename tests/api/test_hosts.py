"""The estimators inside other people's programs."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from ensemble_cli import EnsembleRegressor, InputError, run_experiment
from ensemble_cli.running import devices
from ensemble_cli.running.workers import Workers
from tests.making import houses, make_rows


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, dict])
def test_any_librarys_table_is_read_as_pandas_is(make):
    table = houses().dropna()
    x = table.drop(columns="price")
    expected = EnsembleRegressor("linear").fit(x, table.price).predict(x)
    other = make(x.to_dict("list"))
    model = EnsembleRegressor("linear").fit(other, pl.Series("price", table.price.to_numpy()))
    np.testing.assert_array_equal(model.predict(other), expected)
    assert list(model.feature_names_in_) == list(x)


def test_numpys_numbers_are_settings_like_any_others():
    rows, settings = make_rows(), {"network.hidden": np.array([3]), "training.epochs": np.int64(2)}
    model = EnsembleRegressor("bagging", members=np.int64(2), settings=settings)
    assert model.fit(rows.inputs, rows.target).model_.predictors[0].ensemble.members[1].size == 16


def test_n_jobs_means_what_it_does_to_joblib(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert [Workers(n).cores() for n in (None, -1, -2, -20, 3)] == [8, 8, 7, 1, 3]


def test_fits_in_threads_leave_the_hosts_threads_as_they_were():
    def fit(seed):
        rows = make_rows(40 + 40 * seed)
        return EnsembleRegressor("bagging", members=3).fit(rows.inputs, rows.target).n_members_

    def counts():
        return torch.get_num_threads(), [each["num_threads"] for each in threadpool_info()]

    fit(0)
    with threadpool_limits(3), ThreadPoolExecutor(4) as pool:
        before = counts()
        assert list(pool.map(fit, range(8))) == [3] * 8 and counts() == before
        assert 3 in before[1]


def test_a_card_that_torch_cannot_run_on_is_no_gpu(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert not devices._has_gpu()


def test_generated_data_has_the_limit_of_a_file():
    with pytest.raises(InputError, match="2000000"):
        run_experiment("plane", settings=["data.rows=2000001"])
