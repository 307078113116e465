"""Keeping the inputs that matter most."""

import numpy as np


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest along the last axis, in order. A tie goes to the first."""
    return np.sort(np.argsort(-scores, kind="stable")[..., :count])
