"""Boosted trees, to show when networks are the wrong tool."""

import numpy as np

from ensemble_cli.methods.method import Baseline
from ensemble_cli.methods.rival import Borrowed
from ensemble_cli.model.members import Member
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows


class GradientBoosting(Baseline):
    """scikit-learn's histogram gradient boosting, with its defaults."""

    saves = False

    def train(self, rows: Rows, seed: Seed) -> Member:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor()
        if not rows.likelihood.quadratic:
            # Its own early stopping fails on a class of one row.
            splits = np.unique(rows.target, return_counts=True)[1].min() > 1
            model = HistGradientBoostingClassifier(early_stopping="auto" if splits else False)
        return Borrowed.fitted(model, rows, seed)
