"""What a scikit-learn user would write to cross-validate bagging and boosting on a CSV.

Its arguments are the table, whose target is y, and a file with each row's fold.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = pd.get_dummies(pd.read_csv(sys.argv[1]), drop_first=True).astype(np.float32)
y, folds = table.pop("y").to_numpy(), PredefinedSplit(np.loadtxt(sys.argv[2]))
network = MLPRegressor(hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs")
for ensemble in (BaggingRegressor, AdaBoostRegressor):
    model = make_pipeline(StandardScaler(), ensemble(network, n_estimators=20, random_state=0))
    scores = cross_val_score(
        TransformedTargetRegressor(model, transformer=StandardScaler()),
        table.to_numpy(),
        y,
        cv=folds,
        scoring="neg_mean_squared_error",
        n_jobs=2,
    )
    print(-scores.mean())
