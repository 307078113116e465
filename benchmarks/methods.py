"""Methods against the two baselines on small tables, for docs/choosing.md: `make methods`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from method_tables import SUITE

from ensemble_cli import run_experiment
from ensemble_cli.report.formats import Listing, render

BASELINES = ["linear", "gradient-boosting"]
ALLOWED = 1.05
"""`auto`'s RMSE over the better baseline's."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(SUITE))
    parser.add_argument("--methods", nargs="+", default=["auto"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    rows = []
    for name in arguments.tables:
        frame, target = SUITE[name]()
        with TemporaryDirectory() as folder:
            frame.assign(target=target).to_csv(path := Path(folder, "table.csv"), index=False)
            config = {
                "data": {"source": str(path), "target": "target"},
                "protocol": {"folds": 5, "repeats": 2},
                "methods": [*BASELINES, *arguments.methods],
            }
            rmse = run_experiment(config, settings=arguments.set).summary.set_index("method").rmse
        better = rmse[BASELINES].min()
        ratios = [f"{rmse[method] / better:.3f}" for method in rmse.index]
        rows.append([name, "{} × {}".format(*frame.shape), *ratios])
        print(*rows[-1], file=sys.stderr)
    title = "RMSE over that of the better baseline, in 2 × 5-fold cross-validation"
    print(render([Listing(title, ["table", "size", *rmse.index], rows)], "markdown"))
    if arguments.methods == ["auto"] and max(float(row[-1]) for row in rows) > ALLOWED:
        sys.exit(f"auto is more than {ALLOWED - 1:.0%} worse than a baseline on some table.")
