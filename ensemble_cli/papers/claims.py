"""The papers' claims, each with its test. docs/reproduction.md explains the tests."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.analysis.paired import Estimate
from ensemble_cli.papers.verdicts import published
from ensemble_cli.report.formats import p_value
from ensemble_cli.storage.run import Run

Finding = tuple[str, str, str]
"""A claim, the evidence, and the verdict: holds, consistent with, not shown, or fails."""
NAVONE_RUNS = 20
FAR_FEWER = 0.65
"""`About 75% fewer` holds if the saving is shown to be at least this."""


def _verdict(significant: bool, as_claimed: bool) -> str:
    return ("holds" if as_claimed else "fails") if significant else "not shown"


def _pair(run: Run, method: str, against: str) -> dict[str, float]:
    """A row of comparisons.csv, with its differences turned to be `method` - `against`."""
    table = run.table("comparisons").set_index(["method", "against"])
    if (method, against) in table.index:
        return table.loc[method, against].to_dict()
    row = table.loc[against, method].to_dict()
    return {name: -value if name.startswith("difference") else value for name, value in row.items()}


def _share(run: Run, difference: float, against: str) -> str:
    return f"{difference / run.table('summary').set_index('method').mse[against]:+.1%}"


def beats(run: Run, method: str, against: str) -> Finding:
    row = _pair(run, method, against)
    evidence = f"MSE {_share(run, row['difference'], against)}, {p_value(row['p'])}"
    return f"{method} beats {against}", evidence, _verdict(row["p"] < CHANCE, row["difference"] < 0)


def equals(run: Run, method: str, against: str) -> Finding:
    row = _pair(run, method, against)
    evidence = (
        f"MSE {_share(run, row['difference'], against)}, within 5%: {p_value(row['p_equal'])}"
    )
    mean = run.table("summary").set_index("method").mse[against]
    apart = min(abs(row["low"]), abs(row["high"])) > 0.05 * mean and row["low"] * row["high"] > 0
    equal = row["p_equal"] < CHANCE
    return f"{method} equals {against}", evidence, _verdict(equal or apart, equal)


def cuts(run: Run, method: str, term: str, against: str) -> Finding:
    row, terms = _pair(run, method, against), run.table("bias_variance").set_index("method")[term]
    evidence = (
        f"{terms[method]:.2g} against {terms[against]:.2g} ({against}), {p_value(row[f'p_{term}'])}"
    )
    verdict = _verdict(row[f"p_{term}"] < CHANCE, row[f"difference_{term}"] < 0)
    return f"{method} cuts {term.replace('2', '²')}", evidence, verdict


def _estimate(run: Run, values: np.ndarray) -> Estimate:
    """From a value for each fold, as comparisons.csv does it."""
    protocol = run.record["protocol"]
    if run.record["data"]["generated"]:
        return Estimate.of(values.reshape(protocol["repeats"], -1).mean(axis=1))
    return Estimate.of(values, 1 / (protocol["folds"] - 1))


def far_fewer(run: Run) -> Finding:
    sizes = run.table("folds").pivot(index=["repeat", "fold"], columns="method", values="members")
    saving = _estimate(run, (1 - sizes["clustering"] / sizes["bagging"]).to_numpy())
    low, high = saving.interval()
    evidence = f"{saving.mean:.0%} fewer ({low:.0%} to {min(high, 1):.0%})"
    return (
        "about 75% fewer networks",
        evidence,
        _verdict(not low < FAR_FEWER < high, low > FAR_FEWER),
    )


def every_k_beats_one(run: Run) -> Finding:
    curves = run.table("curves").query("method == 'clustering'")
    errors = curves.pivot_table(index=["repeat", "fold"], columns="members", values="test")
    errors = errors.dropna(axis=1)
    gaps = [_estimate(run, (errors[k] - errors[1]).to_numpy()) for k in errors.columns[1:]]
    better = sum(gap.p_below(0) < CHANCE for gap in gaps)  # all must be, so no correction is due
    worse = sum(gap.p_above(0) < CHANCE / len(gaps) for gap in gaps)
    evidence = f"of {len(gaps)} values of k, {better} shown better and {worse} worse"
    return (
        "every k > 1 beats k = 1",
        evidence,
        _verdict(better == len(gaps) or worse > 0, not worse),
    )


def fu_claims(run: Run, dataset: str) -> Iterator[Finding]:
    yield beats(run, "clustering", "bagging")
    yield beats(run, "clustering", "boosting")
    yield far_fewer(run)
    yield every_k_beats_one(run)
    if run.record["data"]["generated"]:  # only there can bias be told from noise
        yield cuts(run, "bagging", "variance", "single")
        yield cuts(run, "clustering", "bias2", "bagging")
    yield from _controls(run, "clustering")


def _controls(run: Run, method: str, suffix: str = "") -> Iterator[Finding]:
    for control in ("top-k", "random-k"):
        _, evidence, verdict = beats(run, method, control + suffix)
        yield f"control: {method} beats {control}", evidence, verdict


def _steps(run: Run, method: str) -> pd.DataFrame:
    curves = run.table("curves")
    return curves[curves.method == method]


def _unless_rejected(p: float) -> str:
    """For what the paper saw in its own few runs, which more runs can refute but not prove."""
    return "consistent with" if p >= CHANCE else "fails"


def sizes_within(run: Run, method: str, least: int, most: int) -> Finding:
    inside = _steps(run, method).groupby("repeat")["members"].max().between(least, most).mean()
    evidence = f"{inside:.0%} of runs; all of {NAVONE_RUNS}: {p_value(inside**NAVONE_RUNS)}"
    return f"{method} keeps {least} to {most}", evidence, _unless_rejected(inside**NAVONE_RUNS)


def anticorrelated(run: Run, method: str, control: str) -> Finding:
    """Any two networks err in opposite ways on some rows, so the yardstick is a random member."""
    own, random = (_steps(run, each).dropna(subset="opposite") for each in (method, control))
    paired = own.merge(random, on=["repeat", "fold", "members"], suffixes=("", "_random"))
    means = paired.groupby("repeat")[["opposite", "opposite_random", "correlation"]].mean()
    gap = Estimate.of((means.opposite - means.opposite_random).to_numpy())
    evidence = (
        f"opposite signs on {means.opposite.mean():.0%} of rows, and at random "
        f"{means.opposite_random.mean():.0%}, {p_value(gap.p_differs())}; yet correlation "
        f"{means.correlation.mean():+.2f}"
    )
    verdict = _verdict(gap.p_differs() < CHANCE, gap.mean > 0)
    return f"{method} finds members that err the other way", evidence, verdict


def minima_coincide(run: Run, method: str, share: float, more: bool) -> Finding:
    """In that `share` of the runs or, with `more`, in more than that."""
    runs = _steps(run, method).groupby("repeat")
    same = runs["validation"].idxmin() == runs["test"].idxmin()
    low, high = scipy.stats.binomtest(int(same.sum()), len(same)).proportion_ci(1 - CHANCE)
    claim = f"{method}: minima coincide in {'more than ' * more}{share:.0%} of runs"
    evidence = f"{same.mean():.0%} ({low:.0%} to {high:.0%})"
    seen = scipy.stats.binomtest(round(share * NAVONE_RUNS), NAVONE_RUNS, same.mean()).pvalue
    if more:
        return claim, evidence, _verdict(not low <= share <= high, low > share)
    evidence += f"; {share:.0%} of {NAVONE_RUNS} runs: {p_value(seen)}"
    return claim, evidence, _unless_rejected(seen)


def navone_claims(run: Run, dataset: str) -> Iterator[Finding]:
    text = published()["navone-text"][dataset]
    for suffix in ("", "-stop"):
        method = f"sequential{suffix}"
        yield equals(run, method, "neuralbag")
        yield beats(run, method, "simple")
        yield sizes_within(run, method, *text["sizes"])
        yield anticorrelated(run, method, f"random-k{suffix}")
        yield minima_coincide(run, method, text["coincide"], text["more"])
        yield from _controls(run, method, suffix)


CLAIMS = {"fu": fu_claims, "navone": navone_claims}
