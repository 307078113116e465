"""`auto` distilled into one network, against the whole of it: `make one-network`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import uci
from contest import LEVEL, ONE_NETWORK, PEER, Problem, against_peer, contest, geometric_mean, stored
from intervals import pooled
from suite import GROUPS, problems

from ensemble_cli import files
from ensemble_cli.datasets.fetched import FETCHED
from ensemble_cli.report.formats import Listing, render


def covered(problem: Problem) -> float:
    own = pooled(problem, ONE_NETWORK)
    actual = own["actual"]
    if "sets" in own:
        return own["sets"][actual[:, None] == np.unique(actual)].mean()
    return np.mean((own["own"][:, 0] <= actual) & (actual <= own["own"][:, 1]))


def listing(title: str, tables: pd.DataFrame) -> Listing:
    columns = ["over auto", f"over {PEER}", "expected", "covered"]
    rows = [[name, *(f"{each:.3f}" for each in own)] for name, own in tables[columns].iterrows()]
    note = (
        f"Geometric means: {geometric_mean(tables['over auto'])} over auto, and "
        f"{geometric_mean(tables[columns[1]])} over {PEER}, where auto has "
        f"{geometric_mean(tables[columns[1]] / tables['over auto'])}. The error that fit expects, "
        f"over that on fresh rows, has a median of {tables.expected.median():.3f}. At a level of "
        f"{LEVEL:.0%}, {tables.covered.mean():.1%} are covered. A fit takes "
        f"{geometric_mean(tables.slower)} times as long as auto's."
    )
    return Listing(title, ["table", *columns], rows, [note])


def measure(groups: dict[str, list[Problem]], out: Path) -> None:
    every = [each for group in groups.values() for each in group]
    splits = contest(every, [ONE_NETWORK, "auto", PEER])
    one, whole = (against_peer(splits, name) for name in (ONE_NETWORK, "auto"))
    tables = one.assign(
        **{"over auto": one.error / whole.error, f"over {PEER}": one.ratio},
        covered=list(map(covered, every)),
        slower=one.seconds / whole.seconds,
    )
    listings = [listing(title, tables.loc[[p.name for p in own]]) for title, own in groups.items()]
    files.write(out / "splits.csv", stored(splits))
    files.write(out / "comparison.md", render(listings, "markdown"))
    print(render(listings, "text"))


if __name__ == "__main__":
    folder, part = sys.argv[1:]
    if part == "suite":
        named = {each.name: each for each in problems()}
        groups = {title: [named[n] for n in names] for title, names in list(GROUPS.items())[:2]}
    else:
        sets = [replace(each, splits=each.splits[:3]) for each in map(uci.problem, FETCHED)]
        groups = {"The first three standard splits of the UCI sets: RMSE": sets}
    measure(groups, Path(folder, part))
