"""The suite's 90% intervals and sets, against one width for all rows and against two peers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from contest import INTERVAL_PEERS, LEVEL, QUANTILES, Problem, answered, geometric_mean
from joblib import Parallel, delayed

from ensemble_cli.report.formats import Listing

LEAST_ROWS = 500
ONE, BOUNDED = "one width", "one width, not below 0"


def pooled(problem: Problem, contender: str) -> dict[str, np.ndarray]:
    each = [answered(problem, contender, number) for number in range(len(problem.splits))]
    actual = np.concatenate([problem.y.iloc[test] for _, test in problem.splits])
    parts = {name: np.concatenate([own[3][name] for own in each]) for name in each[0][3]}
    predicted = None if each[0][0] is None else np.concatenate([own[0] for own in each])
    return parts | {"actual": actual, "predicted": predicted}


def _figures(problem: Problem) -> list[dict[str, object]]:
    """Winkler's score is the width, plus 2/(1 - level) times any miss."""
    answers = {name: pooled(problem, name) for name in ("auto", *INTERVAL_PEERS)}
    ours, rows = answers["auto"], []
    answers |= {ONE: {"own": ours["one"]}, BOUNDED: {"own": ours["bounded"]}}
    actual, thirds = ours["actual"], np.array_split(np.argsort(ours["predicted"]), 3)
    for name, answer in answers.items():
        lower, upper = answer["own"].T
        miss, crps = np.maximum(lower - actual, actual - upper).clip(0), np.nan
        if "quantiles" in answer:  # twice the mean pinball loss
            above = actual[:, None] - answer["quantiles"]
            crps = 2 * np.mean(above * (QUANTILES - (above < 0)))
        rows.append({
            "table": problem.name, "contender": name, "crps": crps,
            "winkler": np.mean(upper - lower + 2 / (1 - LEVEL) * miss),
            "covered": np.mean(miss == 0), "worst": min(np.mean(miss[own] == 0) for own in thirds),
        })  # fmt: skip
    return rows


def interval_listings(problems: Sequence[Problem]) -> list[Listing]:
    long = [each for each in problems if len(each.x) >= LEAST_ROWS]
    found = pd.DataFrame([r for rows in Parallel(-1)(map(delayed(_figures), long)) for r in rows])
    by = {name: own.set_index("table") for name, own in found.groupby("contender", sort=False)}
    ours = by["auto"]
    means = [
        [
            name,
            geometric_mean(ours.winkler / own.winkler) if name != "auto" else "",
            geometric_mean(ours.crps / own.crps) if name == "NGBoost" else "",
            f"{own.covered.mean():.1%}",
            f"{own.worst.mean():.1%}",
        ]
        for name, own in by.items()
    ]
    rivals = ONE, "CatBoost quantiles"
    tables = [
        [
            str(t.Index), f"{t.covered:.1%}", f"{t.worst:.1%}",
            *(f"{t.winkler / by[name].winkler[t.Index]:.3f}" for name in rivals),
            f"{t.crps:.4g}", f"{by['NGBoost'].crps[t.Index]:.4g}",
        ]
        for t in ours.itertuples()
    ]  # fmt: skip
    headers = ["covered", "worst third", "Winkler over one width's", "over CatBoost's"]
    return [
        Listing("90% intervals", ["table", *headers, "CRPS", "NGBoost's"], tables),
        Listing(
            f"90% intervals over the {len(long)} tables of {LEAST_ROWS} rows or more",
            ["", "auto's Winkler score over this", "auto's CRPS over this", *headers[:2]],
            means,
        ),
    ]


def set_listing(problems: Sequence[Problem]) -> Listing:
    rows, shares = [], []
    for problem in problems:
        covered, sizes = [], []
        for number, (train, test) in enumerate(problem.splits):
            sets = answered(problem, "auto", number)[3]["sets"]
            right = problem.y.iloc[test].to_numpy()[:, None] == np.unique(problem.y.iloc[train])
            covered += list((sets & right).any(axis=1))
            sizes += list(sets.sum(axis=1))
        shares.append(np.mean(covered))
        rows.append([problem.name, f"{shares[-1]:.1%}", f"{np.mean(sizes):.2f}"])
    note = f"The mean is {np.mean(shares):.1%}, and the least {min(shares):.1%}."
    return Listing("90% sets of classes", ["table", "covered", "mean size"], rows, [note])
