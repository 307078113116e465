"""Two plain models, to show when networks are the wrong tool."""

import numpy as np

from ensemble_cli.datasets.rows import Rows
from ensemble_cli.methods.method import Baseline, Predictor
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network, Shape
from ensemble_cli.pool.stopped import Selection
from ensemble_cli.seeds import Seed


class Linear(Baseline):
    """Least squares, from scikit-learn."""

    saves = True

    def fit(self, rows: Rows, seed: Seed) -> Selection:
        from sklearn.linear_model import Ridge

        # A trace of ridge, because a category's indicators are collinear.
        model = Ridge(alpha=1e-4).fit(rows.inputs.astype(float), rows.target.astype(float))
        weights = np.append(model.coef_, model.intercept_).astype(np.float32)
        return Selection(Ensemble.of([Network(Shape(len(model.coef_), (), "relu"), weights)]))


class GradientBoosting(Baseline):
    """scikit-learn's HistGradientBoostingRegressor, with its defaults."""

    def fit(self, rows: Rows, seed: Seed) -> Predictor:
        from sklearn.ensemble import HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor(random_state=seed.number() % 2**32)
        return model.fit(rows.inputs, rows.target)
