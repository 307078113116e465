"""Clustering-based selection (Fu, Hu and Zhao 2005, Table 2)."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ensemble_cli.methods.method import Selector
from ensemble_cli.pool.kmeans import cluster_for_every_k
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.settings import Count


class Clustering(Selector):
    """Cluster the members by their predictions, and keep the most accurate of each cluster."""

    max_clusters: Annotated[Count, Field(le=100)] = 20
    start: Literal["spread", "random"] = "spread"

    needs_held_out_rows = True

    def select(self, pool: Pool) -> Selection:
        best = pool.best
        # Deviations lie as far apart as predictions do, and lose less to rounding.
        points = np.array(
            [pool.deviations(m, c).ravel() for m, c in enumerate(best.checkpoints)], float
        )
        clusterings = cluster_for_every_k(
            points @ points.T,
            self.max_clusters,
            pool.seed.rng("clustering"),
            self.start == "spread",
        )
        candidates = tuple(best.choose(best_of_each(labels, best.errors)) for labels in clusterings)
        chosen = min(candidates, key=lambda choice: np.nan_to_num(choice.validation, nan=np.inf))
        return replace(chosen, steps=candidates)


def best_of_each(labels: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The member with the lowest error in each cluster."""
    ranked = np.argsort(errors, kind="stable")
    return ranked[np.unique(labels[ranked], return_index=True)[1]]
