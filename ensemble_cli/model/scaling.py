"""Centring and scaling a column of training rows."""

from typing import Literal

import numpy as np

Scale = Literal["standard", "unit", "symmetric", "none"]


def scaling(values: np.ndarray, scale: Scale, weights: np.ndarray | None) -> tuple[float, float]:
    """What to subtract and what to divide by. The divisor is 0 for a constant."""
    low, high = float(values.min()), float(values.max())
    if scale == "none":
        return 0.0, 1.0
    if high - low <= 1e-15 * max(abs(low), abs(high)):  # apart by rounding alone
        return low, 0.0
    if scale == "standard":
        unit = (values - low) / (high - low)  # so that no square overflows or vanishes
        mean = float(np.average(unit, weights=weights))
        deviation = float(np.sqrt(np.average((unit - mean) ** 2, weights=weights)))
        return low + mean * (high - low), deviation * (high - low)
    return (low, high - low) if scale == "unit" else ((low + high) / 2, (high - low) / 2)


def median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """With weights, as if each value stood there that often."""
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(weights[order]) / weights.sum()
    return float(values[order[np.searchsorted(below, [0.5 - 1e-9, 0.5 + 1e-9])]].mean())
