"""`auto` against default CatBoost on the standard splits of seven UCI tables: `make uci`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from contest import PEER, Problem, against_peer, contest, geometric_mean, stored

from ensemble_cli import files
from ensemble_cli.datasets.fetched import FETCHED, fetch
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.datasets.protocols import Standard
from ensemble_cli.report.formats import Listing, render

# Published test RMSE on the same splits. docs/accuracy.md gives the sources.
PUBLISHED = ("Deep Ensembles", "MC dropout")
FIGURES = {
    "boston": (3.28, 2.90), "concrete": (6.03, 4.82), "energy": (2.09, 0.54),
    "kin8nm": (0.09, 0.08), "power": (4.11, 4.01), "wine": (0.64, 0.62), "yacht": (1.58, 0.67),
}  # fmt: skip


def problem(source: str) -> Problem:
    data, protocol, unused = fetch(source), Standard(), np.random.default_rng()
    groups = Groups(np.arange(len(data.target)))
    splits = [protocol.split(groups, *place, unused) for place in protocol.places()]
    x, y = pd.DataFrame(data.inputs).add_prefix("x"), pd.Series(data.target)
    return Problem(source.removeprefix("uci-"), x, y, splits)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    splits = contest(map(problem, FETCHED), ["auto", PEER])
    files.write(out / "splits.csv", stored(splits))
    tables = against_peer(splits, "auto", pooled=False)
    rows = [
        [
            str(t.Index), f"{t.error:#.3g}", f"{t.peer:#.3g}", f"{t.ratio:.3f}",
            f"{t.low:.2f} to {t.high:.2f}", *(f"{each:.2f}" for each in FIGURES[t.Index]),
        ]
        for t in tables.itertuples()
    ]  # fmt: skip
    headers = ("set", "auto", PEER, "ratio", "95% interval", *PUBLISHED)
    note = f"Geometric mean of the ratios: {geometric_mean(tables.ratio)}."
    table = Listing("Mean test RMSE over the 20 standard splits", headers, rows, [note])
    files.write(out / "comparison.md", text := render([table], "markdown"))
    print(text)
