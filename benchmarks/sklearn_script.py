"""What a scikit-learn user would write to cross-validate bagging and boosting on a CSV."""

import sys

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
x, y = table[:, :-1], table[:, -1]
network = MLPRegressor(hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs")
for ensemble in (BaggingRegressor, AdaBoostRegressor):
    model = make_pipeline(StandardScaler(), ensemble(network, n_estimators=20, random_state=0))
    scores = cross_val_score(
        TransformedTargetRegressor(model, transformer=StandardScaler()),
        x,
        y,
        cv=KFold(10, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
        n_jobs=2,
    )
    print(-scores.mean())
