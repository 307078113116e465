"""Runs written with chosen numbers, so that tests know what must be shown."""

from itertools import combinations
from math import nan, sqrt

from ensemble_cli.storage.run import PREDICTIONS, Run, folder_name, to_csv
from ensemble_cli.storage.run_writer import RunWriter

AWKWARD = ("<b>a_b & 50%</b>", "$x^2$", "[red]a|b", "=1+1", "a\\b\\|c\\", "_hidden", "*#~{--}`")


def store_run(root, name, mse, *, p=0.5, kinds=None, generated=True, folds=5, repeats=2, **more):
    """`mse` maps labels to errors. `more` may hold `summary`, `terms`, `curves` and `arrays`."""
    folder = RunWriter(root / folder_name(name))
    record = {
        "name": name, "key": "k", "started": "2025-01-01T00:00:00+00:00", "device": "cpu",
        "data": {"hash": "d4ta", "rows": 50, "inputs": 2, "target": more.get("target", "y"),
                 "generated": generated, "notes": more.get("notes", [])},
        "protocol": {"kind": "kfold", "folds": folds, "repeats": repeats},
        "methods": kinds or dict.fromkeys(mse, "bagging"),
        "platform": "Linux", "versions": {"ensemble": "0.1"}, "code": "c0de", "seconds": {},
    }  # fmt: skip
    folder.begin(f"name: {name}\n", record)
    if not mse:
        return Run.open(folder.path)
    tested = folds * repeats > 1
    summary = [
        {"dataset": name, "method": label, "mse": error, "mse_sd": error / 10 if tested else nan,
         "rmse": sqrt(error), "members": 4.0, "rmse_sd": nan, "r2": 0.9, "diverged": 0,
         **more.get("summary", {})}
        for label, error in mse.items()
    ]  # fmt: skip
    terms = [
        {"dataset": name, "method": label, "error": error, "noise": error / 2 if generated else nan,
         "bias2": error / 8 if repeats > 1 else nan, "variance": error / 4 if repeats > 1 else nan,
         "member_error": 1.5 * error, "diversity": error / 2, **more.get("terms", {})}
        for label, error in mse.items()
    ]  # fmt: skip
    pairs = [
        {"method": a, "against": b, "difference": mse[a] - mse[b], "low": -1, "high": 1,
         "p": (p.get((a, b), 0.5) if isinstance(p, dict) else p) if tested else nan, "p_equal": 1}
        for a, b in combinations(mse, 2)
    ]  # fmt: skip
    steps = ("repeat", "fold", "method", "members", "validation", "test")
    curves = [dict(zip(steps, row, strict=True)) for row in more.get("curves", ())]
    tables = {
        "summary": to_csv(summary, list(summary[0])),
        "bias_variance": to_csv(terms, list(terms[0])),
        "comparisons": to_csv(pairs, list(pairs[0]) if pairs else ["method"]),
        "curves": to_csv(curves, steps),
        "folds": "",
    }
    folder.finish(tables, ({"methods": list(mse)}, more.get("arrays", {})), record)
    if "arrays" not in more:
        (folder.path / PREDICTIONS).unlink()
    return Run.open(folder.path)
