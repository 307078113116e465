"""Ensembles of small neural networks for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemble_cli.api.estimators import EnsembleClassifier, EnsembleRegressor
    from ensemble_cli.api.experiments import run_experiment
    from ensemble_cli.errors import InputError

__version__ = "0.1.0"
__all__ = ["EnsembleClassifier", "EnsembleRegressor", "InputError", "run_experiment"]

# Imported on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "EnsembleClassifier": "api.estimators",
    "EnsembleRegressor": "api.estimators",
    "InputError": "errors",
    "run_experiment": "api.experiments",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
