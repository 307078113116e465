"""Every selector and both controls on the suite's 36 tables with one target: `make study`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from contest import geometric_mean
from scipy import stats
from suite_tables import CLASSIFICATION, REGRESSION, SUITE, load

from ensemble_cli import files
from ensemble_cli.analysis.paired import holm
from ensemble_cli.api.table_config import suited
from ensemble_cli.config.loading import make_configs
from ensemble_cli.config.schema import Config
from ensemble_cli.report.across import across, contests
from ensemble_cli.report.across_figures import critical_difference
from ensemble_cli.report.drawing import saved, styled
from ensemble_cli.report.formats import Listing, p_value, render
from ensemble_cli.report.tables import Scores
from ensemble_cli.running.runner import Watcher, run_configs
from ensemble_cli.running.source import load_sources
from ensemble_cli.running.workers import Workers

MOST_ROWS, FEW = 3000, 5
STOP = {"method": "sequential", "on_no_gain": "stop", "label": "sequential-stop"}
SELECTORS = [
    "bagging",
    "neuralbag",
    "clustering",
    "sequential",
    STOP,
    "stacking",
    "greedy",
    "gasen",
]
PAPERS = ("clustering", "sequential", "sequential-stop")
CONTROLS = [
    {"method": control, "size": method, "label": f"{control} as {method}"}
    for method in PAPERS
    for control in ("top-k", "random-k")
]
SETTINGS = {
    "free": {"methods": ["single", *SELECTORS, "top-k", "random-k"]},
    "controls": {"methods": ["bagging", *PAPERS[:2], STOP, *CONTROLS]},
    "five": {
        "max_members": FEW,
        "methods": [*SELECTORS, *({"method": each, "size": FEW} for each in ("top-k", "random-k"))],
    },
}


def config_of(name: str, setting: str, work: Path) -> Config:
    """The defaults of `ensemble compare`, with two repeats, on at most MOST_ROWS rows."""
    if not (path := work / "tables" / f"{name}.parquet").exists():
        x, y = load(name)
        kept = np.sort(np.random.default_rng(0).permutation(len(x))[:MOST_ROWS])
        files.write(path, pd.concat([x, y], axis=1).iloc[kept].to_parquet(index=False))
    data = {
        "source": str(path),
        "target": SUITE[name].targets,
        "task": "classification" if name in CLASSIFICATION else "regression",
        "categories": SUITE[name].labels.split(),
    }
    given = {"name": name, "data": data, "protocol": {"folds": 5, "repeats": 2}}
    given |= SETTINGS[setting] | {"point": {"data": name}}
    (plain,) = make_configs(given, (), name)
    return make_configs(suited(given, plain, load_sources(plain)), (), name)[0]


def errors_of(runs: list[Scores], column: str = "") -> pd.DataFrame:
    """(table, method): RMSE or log loss, unless another `column` is named."""
    column = column or ("rmse" if runs[0].run.loss == "mse" else "log_loss")
    return pd.DataFrame({s.run.name: pd.Series(s.column(column), s.methods) for s in runs}).T


def ratios(title: str, runs: list[Scores], pairs: list[tuple[str, str]]) -> Listing:
    errors, sizes = errors_of(runs), errors_of(runs, "members").mean()
    each = [errors[method] / errors[against] for method, against in pairs]
    p = holm(
        np.array([stats.wilcoxon(np.log(own)).pvalue if own.ne(1).any() else 1 for own in each])
    )
    rows = [
        [*pair, f"{sizes[pair[0]]:.1f}", geometric_mean(own), f"{(own < 1).sum()}", p_value(value)]
        for pair, own, value in zip(pairs, each, p, strict=True)
    ]
    headers = [
        "method",
        "against",
        "members",
        "error over that",
        f"ahead, of {len(runs)}",
        "Wilcoxon–Holm",
    ]
    return Listing(title, headers, rows, keys=2)


if __name__ == "__main__":
    work, out = map(Path, sys.argv[1:])
    for task, names in {"regression": REGRESSION, "classification": CLASSIFICATION}.items():
        runs = {}
        for setting in SETTINGS:  # in one folder, so that they share each fold's pool
            configs = [config_of(name, setting, work) for name in names]
            done = run_configs(configs, work / task, Workers(device="cpu"), Watcher())
            runs[setting] = list(map(Scores.of, done))
        rivals = ("bagging", "top-k as {}", "random-k as {}")
        few = errors_of(runs["five"]).apply(np.log).mean().sort_values().index.drop("top-k")
        listings = [
            ratios(
                "The papers' methods",
                runs["controls"],
                [(method, rival.format(method)) for method in PAPERS for rival in rivals],
            ),
            ratios(
                "At any size",
                runs["free"],
                [(m, "bagging") for m in runs["free"][0].methods if m != "bagging"],
            ),
            ratios(f"With at most {FEW} members", runs["five"], [(m, "top-k") for m in few]),
            *across(runs["free"]),
            *across(runs["five"], f"ensembles of at most {FEW}"),
        ]
        files.write(out / f"{task}.md", render(listings, "markdown"))
        files.write(out / f"{task}.tex", render(across(runs["free"], joined=True), "latex"))
        for setting, suffix in (("free", ""), ("five", "-five")):
            with styled():
                figure = critical_difference(contests(runs[setting])[0])
                files.write(out / f"{task}{suffix}.png", saved(figure, "png"))
        print(task, render(listings[:3], "text"), sep="\n\n")
