"""A linear model, to show when networks are not needed."""

import warnings

import numpy as np

from ensemble_cli.methods.method import Baseline
from ensemble_cli.model.members.network import Network, Shape
from ensemble_cli.seeds import Seed
from ensemble_cli.training.rows import Rows

ABSENT = -30.0
"""The output for a class that no training row has."""


class Linear(Baseline):
    """Least squares or logistic regression, from scikit-learn."""

    def train(self, rows: Rows, seed: Seed) -> Network:
        matrix, bias = _least_squares(rows) if rows.likelihood.quadratic else _logistic(rows)
        shape = Shape(rows.inputs.shape[1], (), "relu", rows.likelihood.outputs)
        return Network(shape, np.append(matrix, bias).astype(np.float32))


def _least_squares(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import Ridge

    # A trace of ridge, because a category's indicators are collinear.
    model = Ridge(alpha=1e-4).fit(
        rows.inputs.astype(float), rows.target.astype(float), rows.weights
    )
    return model.coef_, model.intercept_


def _logistic(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    present, outputs = np.unique(rows.target).astype(int), rows.likelihood.outputs
    scores = np.zeros((max(2, outputs), rows.inputs.shape[1] + 1))  # (class, input + bias)
    scores[:, -1] = ABSENT
    scores[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=1000).fit(
                rows.inputs.astype(float), rows.target, rows.weights
            )
        scores[present[-len(model.coef_) :]] = np.column_stack([model.coef_, model.intercept_])
    scores = scores if outputs > 1 else scores[1:] - scores[:1]
    return scores[:, :-1], scores[:, -1]
