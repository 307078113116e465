"""k-means (Fu et al., Table 1) on a matrix of inner products, for every k at once.

A pool has few members and very long prediction vectors, so their inner products are all that is
needed, and a library call for each k and restart would cost more than training does.
"""

import numpy as np

RESTARTS, MAX_ITERATIONS = 5, 100


def cluster_for_every_k(
    products: np.ndarray, most: int, rng: np.random.Generator, spread: bool = True
) -> np.ndarray:
    """Labels (k - 1, point) for k = 1 to `most`, or to the number of distinct points.

    The best of several runs from `spread` seeds, or else one run from random points.
    """
    lengths = np.diag(products)
    distances = lengths[:, None] + lengths - 2 * products  # squared, (point, point)
    distances[distances <= 1e-12 * lengths.max()] = 0
    odds, restarts = (distances, RESTARTS) if spread else (distances > 0, 1)
    seeds = _seeds(odds, most, restarts, rng)  # (restart, centre)
    centres = np.arange(seeds.shape[1])
    unused = np.where(centres > centres[:, None], np.inf, 0)[:, None, :, None]
    labels = (distances[seeds] + unused).argmin(axis=2).reshape(-1, len(distances))  # (run, point)
    inertia, moving = np.zeros(len(labels)), np.arange(len(labels))

    for _ in range(MAX_ITERATIONS):
        inside = labels[moving, None] == centres[:, None]  # (run, centre, point)
        filled = inside.any(axis=2)
        shares = inside[filled] / inside[filled].sum(axis=1, keepdims=True)  # (cluster, point)
        # |x - centre|² is x's mean distance to the cluster's points, less half their own.
        to_points, to_centres = shares @ distances, np.full(inside.shape, np.inf)
        to_centres[filled] = to_points - (to_points * shares).sum(axis=1, keepdims=True) / 2
        before, labels[moving] = labels[moving], to_centres.argmin(axis=1)
        inertia[moving] = to_centres.min(axis=1).sum(axis=1)
        if not len(moving := moving[(labels[moving] != before).any(axis=1)]):
            break
    return labels[centres * restarts + inertia.reshape(-1, restarts).argmin(axis=1)]


def _seeds(distances: np.ndarray, most: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each next seed is drawn by its squared distance from the nearest so far."""
    seeds = [rng.integers(len(distances), size=restarts)]
    nearest = distances[seeds[0]]
    while len(seeds) < most and nearest.any(axis=1).all():
        cumulative = nearest.cumsum(axis=1)
        seeds.append((cumulative > rng.random((restarts, 1)) * cumulative[:, -1:]).argmax(axis=1))
        nearest = np.minimum(nearest, distances[seeds[-1]])
    return np.stack(seeds, axis=1)
