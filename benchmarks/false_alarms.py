"""How often the marks tell equal methods apart: `python benchmarks/false_alarms.py`.

Each trial is five-fold cross-validation on a fresh table. The methods are one learner on inputs
that matter equally, or with different random starts, so none is better than another.
"""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from ensemble_cli.analysis.paired import LEVEL, against_best
from ensemble_cli.report.formats import Listing, render

TRIALS, FOLDS, INPUTS_EACH = 400, 5, 3
LEARNERS: dict[str, Callable[[int], object]] = {
    "linear": lambda seed: LinearRegression(),
    "nearest neighbour": lambda seed: KNeighborsRegressor(1),
    "tree": lambda seed: DecisionTreeRegressor(random_state=seed),
    "one network": lambda seed: MLPRegressor(
        hidden_layer_sizes=5, solver="lbfgs", max_iter=8, random_state=seed
    ),
}


def alarms(name: str, methods: int, rows: int, signal: float, rng: np.random.Generator) -> bool:
    """Whether any method is marked as worse than the best."""
    shared = name == "one network"
    x = rng.normal(size=(rows, 1 if shared else methods, INPUTS_EACH))
    y = signal * x[:, :, 0].sum(axis=1) + rng.normal(size=rows)
    folds = np.array_split(np.arange(rows), FOLDS)
    losses: dict[str, list[np.ndarray]] = {str(method): [] for method in range(methods)}
    for test in folds:
        train = np.setdiff1d(np.arange(rows), test)
        for method, own in enumerate(losses.values()):
            inputs = x[:, 0 if shared else method]
            model = LEARNERS[name](int(rng.integers(2**31))).fit(inputs[train], y[train])
            own.append((model.predict(inputs[test]) - y[test]) ** 2)
    return any(
        p < LEVEL for p in against_best(losses, folds, [np.ones(len(f)) for f in folds]).values()
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng, cases = np.random.default_rng(0), [(2, 80, 0), (2, 80, 1), (2, 1000, 1), (10, 80, 0)]
    rows = [
        [
            name,
            *(
                f"{np.mean([alarms(name, *case, rng) for _ in range(TRIALS)]):.1%}"
                for case in cases
            ),
        ]
        for name in LEARNERS
    ]
    headers = [f"{m} methods, {n:,} rows{'' if signal else ' of noise'}" for m, n, signal in cases]
    title = f"Trials with any false alarm, of {TRIALS}"
    print(render([Listing(title, ["learner", *headers], rows)], "markdown"))
