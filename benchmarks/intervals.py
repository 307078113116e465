"""How often 90% intervals cover held-out rows: `python benchmarks/intervals.py FILE TARGET`."""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from ensemble_cli import EnsembleRegressor

if __name__ == "__main__":
    path, name = sys.argv[1:]
    table = pd.read_csv(path)
    inputs, target, covered = table.drop(columns=name), table[name], []
    for train, test in KFold(5, shuffle=True, random_state=0).split(table):
        model = EnsembleRegressor(calibrate=True, n_jobs=-1).fit(
            inputs.iloc[train], target.iloc[train]
        )
        covered.append(
            target.iloc[test].between(*model.predict_interval(inputs.iloc[test]).T).mean()
        )
    print(
        f"{path}: {np.mean(covered):.1%}, from {min(covered):.1%} to {max(covered):.1%} in 5 folds"
    )
