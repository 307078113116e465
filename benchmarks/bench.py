"""Side-by-side timings: `make bench`, or name some. Needs Linux, and nothing else running."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import against_peers
import bags
import every_part
import predicting
import sklearn.neural_network  # noqa: F401 (loaded now, so that its threads are limited below)
import torch
import whole_commands
from measuring import cores
from threadpoolctl import threadpool_limits

from ensemble_cli.report.formats import Listing, render

GROUPS = ((bags, 1), (predicting, 1), (against_peers, 1), (whole_commands, 2), (every_part, 1))

if __name__ == "__main__":
    torch.set_num_threads(1)
    known = [benchmark.__name__ for module, _ in GROUPS for benchmark in module.BENCHMARKS]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No benchmark {min(unknown)}. Choose from: {' '.join(known)}")
    for module, count in GROUPS:
        rows = []
        for benchmark in module.BENCHMARKS:
            if benchmark.__name__ not in (sys.argv[1:] or known):
                continue
            print(f"{benchmark.__name__} ...", file=sys.stderr)
            with cores(count), threadpool_limits(1), TemporaryDirectory() as folder:
                try:
                    rows += [line.cells() for line in benchmark(Path(folder))]
                except (ImportError, FileNotFoundError) as missing:
                    rows.append([benchmark.__name__, f"not run: {missing}", "", ""])
        if rows:
            headers = ("what", "ours, then theirs", "ratio", "goal")
            print(render([Listing(module.__doc__ or "", headers, rows)], "markdown"), flush=True)
