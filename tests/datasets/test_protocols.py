import numpy as np
import pytest
from sklearn.model_selection import KFold as TheirKFold

from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.protocols import ByTime, Holdout, KFold, Standard
from ensemble_cli.datasets.shipped import load_shipped
from ensemble_cli.errors import InputError


def splits(protocol, groups):
    return [protocol.split(groups, r, f, np.random.default_rng(r)) for r, f in protocol.places()]


def test_folds_in_file_order_are_scikit_learns():
    ours = splits(KFold(repeats=1, shuffle=False), Groups(np.arange(506)))
    for (train, test), theirs in zip(ours, TheirKFold(10).split(np.arange(506)), strict=True):
        assert (train.tolist(), test.tolist()) == tuple(part.tolist() for part in theirs)


@pytest.mark.parametrize("seed", range(30))
def test_folds_test_every_row_once_and_keep_even_lopsided_groups_whole(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.zipf(1.5, rng.integers(5, 30)).clip(1, 200)
    groups = Groups.of(rng.permutation(np.repeat(np.arange(len(sizes)), sizes)))
    folds = splits(KFold(folds=5, repeats=1), groups)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(sizes.sum()))
    for train, test in folds:
        assert len(test) and not set(groups.ids[train]) & set(groups.ids[test])


@pytest.mark.parametrize("seed", range(10))
def test_every_test_row_follows_its_training_rows_in_time(seed):
    times = np.random.default_rng(seed).integers(30, size=100)
    for train, test in splits(ByTime(column="t"), Groups.of(times, timed=True)):
        assert times[train].max() < times[test].min()


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"train": 125, "test": 80}, (125, 80)),
        ({}, (264, 66)),
        ({"train": 0.9}, (297, 33)),
        ({"test": 30}, (300, 30)),
    ],
)
def test_holdout_takes_counts_or_shares(sizes, expected):
    first, second = splits(Holdout(repeats=2, **sizes), Groups(np.arange(330)))
    assert tuple(map(len, first)) == expected and not set(first[0]) & set(first[1])
    assert set(first[1]) != set(second[1])


def test_impossible_splits_are_refused():
    with pytest.raises(InputError, match="330 rows cannot give 300 training and 80"):
        splits(Holdout(train=300, test=80), Groups(np.arange(330)))
    with pytest.raises(InputError, match="4 distinct"):
        splits(KFold(), Groups(np.arange(40) % 4))


def test_the_standard_splits_come_from_one_stream():
    stream = np.random.RandomState(1)
    for train, test in splits(Standard(), Groups(np.arange(506))):
        assert len(train) == 455 and np.r_[train, test].tolist() == stream.permutation(506).tolist()


def orders(sizes, rng, widths=40):
    """So many rows for each of some distinct pairs of a width and a maker, with a whole target."""
    pairs = np.transpose(np.divmod(rng.choice(40 * widths, len(sizes), replace=False), 40))
    inputs = pairs.repeat(sizes, axis=0).astype(float)
    columns = Column("width"), Column("maker", "category")
    return Dataset(columns, inputs, inputs[:, 1] + rng.integers(9, size=len(inputs)))


@pytest.mark.parametrize("seed", range(10))
def test_popular_inputs_will_recur_and_replicates_in_any_numbers_will_not(seed):
    rng, popular = np.random.default_rng(seed), -(-60 // np.arange(1, 121))
    sales, rows = orders(popular, rng), np.arange(popular.sum())
    assert KFold().groups(sales).count == len(rows)
    first, pasted = KFold().groups(sales.where(np.r_[rows, rows])).ids.reshape(2, -1)
    assert (first == pasted).all()
    assert KFold().groups(orders(popular, rng, widths=10_000)).count == 120  # a measurement
    for sizes in (np.full(120, 5), rng.integers(1, 9, 120), rng.geometric(0.25, 120)):
        assert KFold().groups(orders(sizes, rng)).count == 120


def test_exact_copies_form_groups_in_file_order():
    inputs = np.array([[5], [np.nan], [5], [0.0], [np.nan], [-0.0], [5]])
    dataset = Dataset((Column("x"),), inputs, np.array([1.0, 1, 1, 1, 1, 1, 2]))
    assert KFold(copies="together").groups(dataset).ids.tolist() == [0, 1, 0, 2, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "shape", "total"), [("boston", (506, 13), 472348.15522), ("ozone", (330, 8), 2891768)]
)
def test_shipped_data_is_the_published_data(name, shape, total):
    dataset = load_shipped(name)
    assert dataset.inputs.shape == shape
    assert dataset.inputs.sum() + dataset.target.sum() == pytest.approx(total, abs=1e-4)
