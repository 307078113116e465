"""Opening a model of format 1: one number, dense networks, and less known of its columns."""

from typing import Any

import numpy as np

from ensemble_cli.model.preprocessing import Form, apply_forms


def migrated(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """What the present format would have stored."""

    def group(prefix: str) -> dict[str, Any]:
        named = ((name.partition("."), array) for name, array in arrays.items())
        return {name: array for (head, _, name), array in named if head == prefix}

    features, about = group("preprocessing"), header["about"]
    shift, spread = (float(features.pop(f"target_{name}")) for name in ("shift", "spread"))
    columns = header["columns"]
    for index, (low, high) in enumerate(arrays["extent"].T.tolist()):
        columns[index] |= {"low": low, "high": high}
        _mend_blanks(columns[index], features["source"] == index, features)
    if about["config"]["methods"] == [{"method": "bagging", "label": "single"}]:
        about["config"] |= {"methods": ["single"], "max_members": None}
    if expected := about.get("expected"):
        expected["mse"] = expected["rmse"] ** 2
        expected["uncapped_loss"] = expected.pop("uncapped_rmse", expected["rmse"]) ** 2
        expected["guessing_loss"] = expected["mse"] / max(1 - expected["r2"], 1e-300)
    predictor = {
        "target": about.pop("target"),
        "classes": (),
        "about": {key: about.pop(key) for key in ("rows", "diverged", "expected") if key in about},
        "preprocessing": features,
        "errors": {"errors": arrays["errors"], "independent": header["independent"]},
        "likelihood": {"type": "gaussian", "shift": shift, "spread": spread},
        "members": [
            {
                **member,
                "type": "network",
                "outputs": 1,
                "weights": arrays[f"member{n}"],
                "ramps": group(f"ramps{member['ramps']}") or None,
            }
            for n, member in enumerate(header["members"])
        ],
        "weights": arrays["weights"],
        "combiner": header["combiner"],
    }
    return {"about": about, "columns": columns, "predictors": [predictor]}


def _mend_blanks(column: dict[str, Any], own: np.ndarray, features: dict[str, np.ndarray]) -> None:
    """Leave the predictions for complete rows as they were, and make those for blanks sensible.

    Format 1 held a value for a blank only if the column had blanks in training. The median is
    lost, so the mean takes its place or, where the scaling does not hold it, the range's middle.
    """
    form, argument, fill, shift, scale = (
        features[name] for name in ("form", "argument", "fill", "shift", "scale")
    )
    flag, value = (np.flatnonzero(own & (form == each)) for each in (Form.MISSING, Form.VALUE))
    low, high, column["gaps"] = column["low"], column["high"], bool(len(flag))
    if len(flag) and column["kind"] == "yes/no" and low == high:
        # Ticks and blanks: "missing" becomes "not ticked", so that a no is a blank too.
        form[flag], argument[flag], fill[flag] = Form.EQUALS, low, 0
        shift[flag], scale[flag] = 1 - shift[flag], -scale[flag]
    elif len(value) and not len(flag) and low <= high:
        mean = shift[value[0]]
        known = low < mean < high and (mean, scale[value[0]]) != (0, 1)
        typical = np.full((1, own.sum()), mean if known else (low + high) / 2)
        fill[own] = apply_forms(typical, form[own], argument[own], np.zeros((0, 1)))[0]
