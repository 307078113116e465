"""Imported only by the process that workers are forked from, so that they all start warm."""

from importlib import import_module

from ensemble_cli.process import collect_rarely, freeze_once

collect_rarely()
for _name in (
    "joblib",
    "ensemble_cli.running.workers",
    "ensemble_cli.training.levenberg_marquardt",
    "ensemble_cli.training.lane_engine",
):
    import_module(_name)
import_module("ensemble_cli.training.compiling").load_numba()
freeze_once()
