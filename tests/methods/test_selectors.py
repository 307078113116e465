"""Selection on pools small enough to work out on paper."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.cluster import KMeans

from ensemble_cli.methods.bagging import Bagging
from ensemble_cli.methods.clustering import Clustering
from ensemble_cli.methods.controls import RandomK, TopK
from ensemble_cli.methods.gasen import Gasen
from ensemble_cli.methods.greedy import Greedy
from ensemble_cli.methods.neuralbag import NeuralBag
from ensemble_cli.methods.sequential import Sequential
from ensemble_cli.methods.stacking import Stacking, simplex_weights
from ensemble_cli.pool.kmeans import cluster_for_every_k
from tests.making import pool_of, residuals_of


def one_checkpoint(residuals, held_out=1):
    return pool_of(np.array(residuals)[:, None], held_out)


def test_bagging_stops_each_member_at_its_own_minimum():
    pool = pool_of([[[3, 0], [1, 5], [2, 0]], [[0, 4], [0, 3], [7, 2]]], [[1, 0], [0, 1]])
    assert residuals_of(Bagging().select(pool)).tolist() == [[1, 5], [7, 2]]


def test_clustering_keeps_the_best_of_each_cluster_at_the_best_k():
    # Clusters near +2 and -2. k = 1 scores 2² and k = 2 scores ((2 - 2.25)/2)²; more is worse.
    choice = Clustering().select(
        one_checkpoint([[2.5, 2.5], [-2.25, -2.25], [2, 2], [-3.5, -3.5]], [0, 1])
    )
    assert sorted(residuals_of(choice)[:, 0]) == [-2.25, 2]
    assert [step.validation for step in choice.steps] == pytest.approx(
        [4, 0.125**2, 1.25**2, 0.3125**2]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", ["spread", "random"])
def test_clustering_identical_networks_gives_one_member(start):
    choice = Clustering(max_clusters=5, start=start).select(one_checkpoint([[0.3, 0.7, 0.1]] * 20))
    assert len(choice.ensemble.members) == 1


@pytest.mark.parametrize("seed", range(5))
def test_k_means_from_inner_products_is_as_good_as_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(20, 50)) + 4 * rng.normal(size=(4, 50))[np.arange(20) % 4]
    every = cluster_for_every_k(points @ points.T, 20, rng)
    assert [len(set(labels)) for labels in every] == list(range(1, 21))
    for k, slack in ((2, 1.15), (4, 1.0001), (9, 1.15)):
        clusters = [points[every[k - 1] == label] for label in range(k)]
        inertia = sum(((own - own.mean(axis=0)) ** 2).sum() for own in clusters)
        assert inertia <= slack * KMeans(k, n_init=5, random_state=0).fit(points).inertia_


def test_k_means_from_a_random_start_ends_where_no_point_would_move():
    points = np.random.default_rng(0).normal(size=(20, 3))
    labels = cluster_for_every_k(points @ points.T, 4, np.random.default_rng(0), spread=False)[-1]
    centres = np.array([points[labels == label].mean(axis=0) for label in range(4)])
    assert (KMeans(4, init=centres, n_init=1).fit(points).labels_ == labels).all()


# Row 0 validates and row 1 is trained on.
CANDIDATES = [
    [[4, 0], [2, 2]],  # joins at (2, 2): validation 4, all rows 4
    [[1, 0], [-1.5, 0]],  # best alone first, but best in the ensemble second: 0.0625 and 0.53
    [[3, 0], [4, 0]],  # validation (3.5/3)² is no better
    [[-0.5, 9], [5, 0]],  # validation 0, but all rows get worse
    [[-0.25, -2], [5, 0]],  # validation (0.25/3)² is better than the last accepted, as are all rows
]


def test_sequential_stops_a_candidate_where_it_helps_the_ensemble_and_skips_the_useless():
    choice = Sequential().select(pool_of(CANDIDATES, [1, 0]))
    assert residuals_of(choice).tolist() == [[2, 2], [-1.5, 0], [-0.25, -2]]
    assert [step.validation for step in choice.steps] == pytest.approx([4, 0.53125, 0.25**2 / 18])
    assert choice.steps[1].opposite == 1


def test_sequential_can_stop_at_the_first_candidate_that_fails_on_all_rows():
    choice = Sequential(on_no_gain="stop").select(pool_of(CANDIDATES, [1, 0]))
    assert len(choice.ensemble.members) == 2 and "candidate 4" in choice.stopped


def test_sequential_judges_a_candidate_on_its_own_out_of_bag_rows():
    # On row 1, which the first member trained on, (3 - 2)/2 beats the recorded 1; (3 + 0)/2 not.
    pool = pool_of([[[1, 3], [2, 0]], [[-1, 0], [0, -2]]], [[1, 0], [0, 1]])
    assert residuals_of(Sequential().select(pool)).tolist() == [[1, 3], [0, -2]]


def test_neuralbag_stops_each_member_where_the_out_of_bag_aggregate_is_best():
    # Row 0 has members 0 and 1: means 1 and 0. Row 1 has members 1 and 2: means 0 and 3.
    residuals = [[[1, 50], [3, 50]], [[1, 2], [-3, 5]], [[50, -2], [50, 1]]]
    choice = NeuralBag().select(pool_of(residuals, [[1, 0], [1, 1], [0, 1]]))
    assert residuals_of(choice).tolist() == [[3, 50], [1, 2], [50, -2]]


def test_controls_take_the_best_or_any_members():
    pool = one_checkpoint([[3], [-1], [4], [2]])
    assert residuals_of(TopK(size=2).select(pool)).tolist() == [[-1], [2]]
    assert len(set(residuals_of(RandomK(size=3).select(pool))[:, 0])) == 3


def test_stacking_cancels_opposite_errors_and_drops_the_rest():
    choice = Stacking().select(one_checkpoint([[-3, 0], [5, 5], [1, 0]]))
    assert residuals_of(choice).tolist() == [[1, 0], [-3, 0]]
    np.testing.assert_allclose(choice.ensemble.weights, [0.75, 0.25], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_stacking_weights_match_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(6, 12)) + rng.normal(size=12)
    products = residuals @ residuals.T
    total = {"type": "eq", "fun": lambda w: w.sum() - 1}
    oracle = minimize(
        lambda w: w @ products @ w,
        np.ones(6) / 6,
        bounds=[(0, 1)] * 6,
        constraints=total,
        tol=1e-12,
    )
    np.testing.assert_allclose(simplex_weights(1e-9 * products), oracle.x, atol=1e-4)


def test_greedy_selects_with_replacement():
    # Sums: 1, then 1 - 2, then 1 - 2 + 1 = 0.
    choice = Greedy(rounds=4).select(one_checkpoint([[-2], [1], [7]]))
    assert residuals_of(choice).tolist() == [[1], [-2]]
    np.testing.assert_allclose(choice.ensemble.weights, [2 / 3, 1 / 3])


def test_gasen_finds_the_subset_that_an_exhaustive_search_finds():
    residuals = np.array([[2, 0, 0], [5, 5, 4], [-1, 2, 0], [0, 1, 6], [-1, -2, 0], [3, 3, 3]])
    subsets = [list(s) for size in range(1, 7) for s in combinations(range(6), size)]
    best = min(subsets, key=lambda subset: np.sum(residuals[subset].mean(axis=0) ** 2))
    assert (
        residuals_of(Gasen().select(one_checkpoint(residuals))).tolist() == residuals[best].tolist()
    )


def test_stacking_gives_no_weight_of_the_size_of_rounding():
    """Two members cancel exactly, which leaves the solver no reason to refuse a third."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        error, other = rng.normal(size=(2, 4))
        residuals = np.array([-3 * error, 5 * other, error])
        assert simplex_weights(residuals @ residuals.T)[1] == 0
