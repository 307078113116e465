"""Every method, by its name in a config."""

from ensemble_cli.methods.auto.recipe import Auto
from ensemble_cli.methods.bagging import Bagging
from ensemble_cli.methods.boosting import Boosting
from ensemble_cli.methods.clustering import Clustering
from ensemble_cli.methods.controls import RandomK, TopK
from ensemble_cli.methods.gasen import Gasen
from ensemble_cli.methods.gradient_boosting import GradientBoosting
from ensemble_cli.methods.greedy import Greedy
from ensemble_cli.methods.linear import Linear
from ensemble_cli.methods.method import Method
from ensemble_cli.methods.negative_correlation import NegativeCorrelation
from ensemble_cli.methods.neuralbag import NeuralBag
from ensemble_cli.methods.sequential import Sequential
from ensemble_cli.methods.single import Single
from ensemble_cli.methods.stacking import Stacking

METHODS: dict[str, type[Method]] = {
    "single": Single,
    "bagging": Bagging,
    "boosting": Boosting,
    "clustering": Clustering,
    "sequential": Sequential,
    "neuralbag": NeuralBag,
    "top-k": TopK,
    "random-k": RandomK,
    "gasen": Gasen,
    "greedy": Greedy,
    "stacking": Stacking,
    "negative-correlation": NegativeCorrelation,
    "auto": Auto,
    "linear": Linear,
    "gradient-boosting": GradientBoosting,
}
