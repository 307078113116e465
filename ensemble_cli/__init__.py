"""Ensembles of small neural networks for regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemble_cli.api.estimator import EnsembleRegressor
    from ensemble_cli.api.experiments import run_experiment
    from ensemble_cli.errors import InputError

__version__ = "0.1.0"
__all__ = ["EnsembleRegressor", "InputError", "run_experiment"]

# Imported on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "EnsembleRegressor": "api.estimator",
    "InputError": "errors",
    "run_experiment": "api.experiments",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
