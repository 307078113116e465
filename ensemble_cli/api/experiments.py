"""Running a config from Python."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ensemble_cli.config.loading import load_configs, make_configs
from ensemble_cli.methods.plugins import load_plugins
from ensemble_cli.running.runner import Watcher, run_configs
from ensemble_cli.running.workers import Workers
from ensemble_cli.storage.run import TABLES, Run


@dataclass(frozen=True)
class Frames:
    """A run's tables, each with a `dataset` column that tells a sweep's runs apart."""

    summary: pd.DataFrame
    folds: pd.DataFrame
    bias_variance: pd.DataFrame
    comparisons: pd.DataFrame
    curves: pd.DataFrame

    def __getitem__(self, name: str) -> pd.DataFrame:
        return vars(self)[name]


def run_experiment(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    settings: Sequence[str] = (),
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    force: bool = False,
) -> Frames:
    """Do what `ensemble run` does, and return the tables. With no `out`, nothing is kept.

    `config` is a path, a shipped config's name or a dict. `settings` are as for `--set`, and
    `plugins` for `--plugin`.
    """
    load_plugins(plugins)
    if isinstance(config, Mapping):
        configs = make_configs(config, settings, "config")
    else:
        configs = load_configs(config, settings)
    with TemporaryDirectory() if out is None else nullcontext(out) as folder:
        runs = run_configs(
            configs, Path(folder), Workers(jobs, device, scheduler), Watcher(), force
        )
        return Frames(*(_joined(runs, name) for name in TABLES))


def _joined(runs: Sequence[Run], name: str) -> pd.DataFrame:
    frame = pd.concat([run.table(name).assign(dataset=run.name) for run in runs], ignore_index=True)
    return frame[["dataset", *frame.columns.drop("dataset")]]
