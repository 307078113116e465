"""The UCI benchmark on its standard splits, beside other programs' figures: `make uci`."""

import sys
from pathlib import Path

import numpy as np

from ensemble_cli import files
from ensemble_cli.cli.terminal import Terminal
from ensemble_cli.config.loading import load_configs
from ensemble_cli.report.formats import Listing, render
from ensemble_cli.running.runner import run_configs
from ensemble_cli.running.workers import Workers
from ensemble_cli.storage.run_writer import copy_small_files

# Test RMSE on the same splits. docs/accuracy.md gives each column's source.
OTHERS = ("Deep Ensembles", "MC dropout", "RealMLP", "CatBoost")
FIGURES = {
    "boston": ("3.28", "2.90", "2.93", "2.605"),
    "concrete": ("6.03", "4.82", "4.84", "3.998"),
    "energy": ("2.09", "0.54", "0.506", "0.314"),
    "kin8nm": ("0.09", "0.08", "0.0629", "0.0956"),
    "power": ("4.11", "4.01", "3.66", "3.195"),
    "wine": ("0.64", "0.62", "0.644", "0.580"),
    "yacht": ("1.58", "0.67", "0.770", "1.09"),
}

if __name__ == "__main__":
    work, out = map(Path, sys.argv[1:])
    configs = [load_configs(f"uci-{name}")[0] for name in FIGURES]
    runs = run_configs(configs, work, Workers(device="cpu"), Terminal())
    rows, errors = [], []
    for (name, others), run in zip(FIGURES.items(), runs, strict=True):
        copy_small_files(run, out / run.name)
        auto = run.table("summary").set_index("method").loc["auto"]
        errors.append([auto.rmse, *map(float, others)])
        error = f"{auto.rmse:#.3g} ± {auto.rmse_sd / np.sqrt(20):#.2g}"
        rows.append([name, error, *others, f"{auto.rmse / errors[-1][-1] - 1:+.0%}"])
    means = np.exp(np.log(errors).mean(axis=0))
    rows.append(["geometric mean, over CatBoost's", *(f"{m / means[-1]:.3f}" for m in means), ""])
    headers = ("set", "auto", *OTHERS, "auto against CatBoost")
    table = Listing("Test RMSE on the 20 standard splits", headers, rows, ["± one standard error"])
    files.write(out / "comparison.md", text := render([table], "markdown"))
    print(text)
