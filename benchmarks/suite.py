"""`auto` against default CatBoost on 38 real tables: `make suite`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from contest import CONTENDERS, PEER, Problem, against_peer, contest, geometric_mean, stored
from intervals import interval_listings, set_listing
from matplotlib.figure import Figure
from suite_tables import (
    CLASSIFICATION,
    REGRESSION,
    SEVERAL_TARGETS,
    SUITE,
    forward_splits,
    load,
    random_splits,
)

from ensemble_cli import files
from ensemble_cli.report.formats import Listing, render

FORWARD = "bike_daily, forward in time"
GROUPS = {
    "Regression: RMSE": list(REGRESSION),
    "Classification: log loss": list(CLASSIFICATION),
    "Several targets: RMSE in standard deviations": list(SEVERAL_TARGETS),
    "Rows later in time: RMSE": [FORWARD],
}


def problems() -> list[Problem]:
    made = []
    for name in SUITE:
        x, y = load(name)
        made.append(Problem(name, x, y, random_splits(len(x)), name in CLASSIFICATION))
    x, y = load("bike_daily")
    return [*made, Problem(FORWARD, x, y, forward_splits(len(x)))]


def listing(title: str, tables: pd.DataFrame) -> Listing:
    def shown(value: float, form: str) -> str:
        return "" if np.isnan(value) else format(value, form)

    columns = {
        "auto": [shown(each, ".5g") for each in tables.error],
        PEER: [shown(each, ".5g") for each in tables.peer],
        "ratio": [f"{t.ratio:.3f}" for t in tables.itertuples()],
        "95% interval": [f"{t.low:.2f} to {t.high:.2f}" for t in tables.itertuples()],
        "AUC": [shown(each, ".4f") for each in tables.auc],
        "its AUC": [shown(each, ".4f") for each in tables.peer_auc],
        "expected": [shown(each, ".2f") for each in tables.expected],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    notes = []
    if len(tables) > 2:
        notes = [
            f"Geometric mean {geometric_mean(tables.ratio)}, median {tables.ratio.median():.3f}, "
            f"ahead on {(tables.ratio < 1).sum()} of {len(tables)}. Expected: the error that "
            "fit gives, over that "
            f"on fresh rows; its median is {tables.expected.median():.3f}."
        ]
    return Listing(
        title, ["table", *columns], list(zip(tables.index, *columns.values(), strict=True)), notes
    )


def frontier(splits: pd.DataFrame, path: Path) -> Listing:
    """Draw error against seconds, and list the points."""
    figure = Figure((8, 3.4), layout="constrained")
    points: dict[str, list[str]] = {name: [] for name in splits.contender.unique()}
    for axes, (title, names) in zip(figure.subplots(1, 2), GROUPS.items(), strict=False):
        own = splits[splits.table.isin(names)]
        means = {
            name: np.exp(np.log(against_peer(own, name)[["seconds", "ratio"]]).mean())
            for name in points
        }
        axes.plot(
            *np.transpose(sorted(tuple(p) for name, p in means.items() if "auto" in name)),
            color="#0072B2",
        )
        for name, (seconds, ratio) in means.items():
            points[name] += [f"{ratio:.3f}", f"{seconds:.2f}"]
            axes.plot(seconds, ratio, "o", color="#0072B2" if "auto" in name else "#555555")
            below = name in ("auto", "auto, effort 0.25")  # clear of the line and of each other
            label = {"auto": "effort 1", "auto, effort 2": "effort 2"}.get(name, name)
            place = {"xytext": (6, -13), "ha": "right"} if below else {"xytext": (-6, 7)}
            axes.annotate(label, (seconds, ratio), textcoords="offset points", size=8, **place)
        axes.set(title=title, xscale="log", xlabel="seconds to fit and predict, on one core")
        axes.set_ylabel(f"error over {PEER}'s")
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
        axes.margins(0.2, 0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
    headers = ["", "RMSE", "seconds", "log loss", "seconds"]
    title = f"Geometric means over tables; errors are over {PEER}'s"
    return Listing(title, headers, [[name, *cells] for name, cells in points.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--quick", action="store_true", help="only auto at effort 1, and its peers")
    arguments = parser.parse_args()
    every = problems()
    splits = contest(every, ["auto", PEER] if arguments.quick else list(CONTENDERS))
    files.write(arguments.out / "splits.csv", stored(splits))
    tables = against_peer(splits, "auto")
    listings = [listing(title, tables.loc[names]) for title, names in GROUPS.items()]
    listings.append(frontier(splits, arguments.out / "error-by-seconds.png"))
    listings += interval_listings([each for each in every if each.name in REGRESSION])
    listings.append(set_listing([each for each in every if each.classify]))
    files.write(arguments.out / "comparison.md", render(listings, "markdown"))
    print(render(listings, "text"))
