"""Measured figures against the published ones, and against the reference's reruns."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.analysis.paired import Estimate
from ensemble_cli.config import yaml_text
from ensemble_cli.resources import DATA
from ensemble_cli.storage.run import Record, Run

Figures = Mapping[str, Mapping[str, Sequence[Any]]]
"""One paper's figures on one data set, by method: for each rerun its mean `mse` and `members`,
and under `folds` the error of each fold."""

PAPERS = {"fu": "Fu et al.", "navone": "Navone et al."}
HEADLINE = {"fu": ("clustering", "bagging"), "navone": ("sequential", "simple")}
QUANTITIES = {"mse": "test MSE", "members": "networks kept"}
FALSE_ALARMS = 0.01
"""The chance that the check of a sound program fails, over all the figures that it tests."""
RUINED = 2
"""A rerun's error over the median."""
LEAST_SIZE_SPREAD = 0.02
"""As a share. Sizes move in rare jumps, which a few reruns may not have seen."""


def published() -> dict[str, Any]:
    return yaml_text.parse((DATA / "published.yaml").read_bytes(), "published.yaml")


def figures_of(run: Run, reruns: int = 1) -> dict[str, dict[str, list[Any]]]:
    """Each rerun is a consecutive share of the run's folds."""
    figures = {}
    for method, rows in run.table("folds").groupby("method", sort=False):
        mse, members = (rows[name].to_numpy().reshape(reruns, -1) for name in QUANTITIES)
        figures[str(method)] = {
            "mse": mse.mean(axis=1).tolist(),
            "members": members.mean(axis=1).tolist(),
            "folds": [[float(f"{error:.5g}") for error in rerun] for rerun in mse],
        }
    return figures


def _next_rerun(values: Sequence[float] | np.ndarray, least: float = 0) -> Estimate:
    """Where one more rerun would fall."""
    count, spread = len(values), max(float(np.std(values, ddof=1)), least)
    return Estimate(float(np.mean(values)), spread * np.sqrt(1 + 1 / count), count - 1)


def margin(printed: str, reruns: Sequence[float]) -> float:
    """How far from the mean a printed figure may lie, with its rounding, as one more rerun."""
    low, high = _next_rerun(reruns).interval(CHANCE)
    return (high - low) / 2 + 10.0 ** int(Decimal(printed).as_tuple().exponent) / 2


def agrees(printed: str, mean: float, reruns: Sequence[float]) -> bool:
    return abs(float(printed) - mean) <= margin(printed, reruns)


def drift_tests(measured: Figures, reference: Figures, methods: Sequence[str]) -> Iterator[Record]:
    """For each method, a p-value for its size, its error, and its error over the first method's.

    Most of the spread between reruns comes from the sample and is common to all methods, so the
    ratios show a small fault in one method that its error alone would hide.
    """

    def logs(method: str, name: str) -> np.ndarray:
        return np.log([*measured[method][name], *reference[method][name]])

    for method in methods:
        tests = [
            ("members", "size", logs(method, "members"), LEAST_SIZE_SPREAD),
            ("mse", "error", _typical(logs(method, "folds")), 0),
        ]
        if method != methods[0]:
            ratios = _typical(logs(method, "folds") - logs(methods[0], "folds"))
            tests.append(("mse", f"error relative to {methods[0]}", ratios, 0))
        for quantity, name, (now, *reruns), least in tests:
            expected = _next_rerun(reruns, least)
            gap = Estimate(now - expected.mean, expected.error, expected.freedom)
            yield {
                "method": method, "quantity": quantity, "name": name,
                "change": float(np.expm1(gap.mean)), "p": gap.p_differs(),
            }  # fmt: skip


def _typical(logs: np.ndarray) -> np.ndarray:
    """Reduce (rerun, fold) to (rerun,), leaving out the most unusual tenth of folds at each end.

    On unscaled data a lone network now and then ruins one fold. A fault shows in all of them.
    """
    unusual, cut = np.sort(logs - np.median(logs, axis=0), axis=1), logs.shape[1] // 10
    return unusual[:, cut : logs.shape[1] - cut].mean(axis=1)


def _usual(errors: Sequence[float]) -> list[float]:
    """Without the reruns that one wild fold has ruined, beside which any figure would agree."""
    return [error for error in errors if error <= RUINED * np.median(errors)]


def judge(
    paper: str, dataset: str, measured: Figures, reference: Figures, drifted: Sequence[Record] = ()
) -> Iterator[Record]:
    """Rows of reproduction.csv.

    The verdict rests on the reference's mean, which is steadier than one run. For a figure that
    has `drifted`, the reference does not describe this program, so the run itself is judged.
    """
    adrift = {(row["method"], row["quantity"]) for row in drifted}
    for method, printed in published()[paper][dataset].items():
        for quantity, text in zip(QUANTITIES, printed, strict=True):
            reruns, value = reference[method][quantity], float(np.mean(measured[method][quantity]))
            usual = _usual(reruns) if quantity == "mse" else reruns
            mean = value if (method, quantity) in adrift else float(np.mean(usual))
            yield {
                "paper": paper,
                "dataset": dataset,
                "method": method,
                "quantity": quantity,
                "published": text,
                "measured": value,
                "spread": float(np.std(reruns, ddof=1)),
                "verdict": "agrees" if agrees(text, mean, usual) else "differs",
                "percent": 100 * (mean / float(text) - 1),
                "reference": float(np.mean(reruns)),
                "reruns": len(reruns),
                "low": mean - margin(text, usual),
                "high": mean + margin(text, usual),
                "ruined": len(reruns) - len(usual),
            }
