"""Placing the ramps of a piecewise-linear embedding (Gorishniy, Rubachev and Babenko 2022)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_cli.model.members.network import Ramps

SAMPLE_ROWS, FINEST = 20_000, 32
ARRAYS = ("source", "centre", "slope", "height")


def ramps(
    source: np.ndarray, low: np.ndarray, high: np.ndarray, height: np.ndarray | float
) -> Ramps:
    """Ramps that rise from -height at `low` to height at `high`."""
    parts = (low + high) / 2, 2 / (high - low), np.broadcast_to(height, source.shape)
    centre, slope, heights = (part.astype(np.float32) for part in parts)
    return Ramps(source, centre, slope, heights)


def join(*parts: Ramps) -> Ramps:
    joined: Any = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
    return replace(parts[0], **joined)


def take(whole: Ramps, which: np.ndarray) -> Ramps:
    return replace(whole, **{name: getattr(whole, name)[which] for name in ARRAYS})


def _quantiles(inputs: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(level, input), from evenly spaced rows if there are very many."""
    ordered = np.sort(inputs[:: -(-len(inputs) // SAMPLE_ROWS)], axis=0)  # faster than np.quantile
    return ordered[np.around(levels * (len(ordered) - 1)).astype(int)].astype(float)


def clipped(inputs: np.ndarray) -> Ramps:
    """One ramp for each input: the input itself, scaled with no regard to its outliers."""
    low, lower, middle, upper, high = _quantiles(inputs, np.array([0, 0.05, 0.5, 0.95, 1]))
    spread = np.where(upper > lower, upper - lower, np.where(high > low, high - low, 1))
    return ramps(np.arange(len(middle)), middle - 1.5 * spread, middle + 1.5 * spread, 4.5)


def squashed(inputs: np.ndarray, reach: float) -> Ramps:
    """One soft ramp for each input, which levels off `reach` interquartile ranges out."""
    levels = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
    low, tail, lower, middle, upper, top, high = _quantiles(inputs, levels)
    spread = np.maximum(upper - lower, (top - tail) / 4)
    spread = np.where(spread > 0, spread, (high - low) / 2)
    sample = inputs[:: -(-len(inputs) // SAMPLE_ROWS)]
    spread = np.where(((sample == low) | (sample == high)).all(axis=0), high - low, spread)
    half = reach * np.where(spread > 0, spread, 1)
    return replace(ramps(np.arange(len(half)), middle - half, middle + half, reach), soft=True)


def between_quantiles(inputs: np.ndarray, count: int) -> Ramps:
    """Up to `count` ramps for each input, with about as many rows on each."""
    edges = _quantiles(inputs, np.linspace(0, 1, count + 1)).T
    useful = np.diff(edges) > 1e-6 * np.abs(edges[:, 1:]) + 1e-20
    useful &= useful.sum(axis=1, keepdims=True) > 1  # a lone ramp only repeats its input
    return ramps(np.nonzero(useful)[0], edges[:, :-1][useful], edges[:, 1:][useful], 0.5)


def allotted(inputs: np.ndarray, shares: np.ndarray, count: int) -> Ramps:
    """Up to `count` ramps in all, which the inputs get in proportion to their `shares`."""
    fine = between_quantiles(inputs, FINEST)
    source, half = fine.source, 1 / fine.slope.astype(float)
    place = np.arange(len(source)) - np.searchsorted(source, source)
    winners = source[np.argsort(-shares[source] / (place + 1), kind="stable")[:count]]
    got, offered = (np.bincount(each, minlength=len(shares))[source] for each in (winners, source))
    # An input's fine ramps are merged into as many runs as it got.
    starts = (got > 0) & (place * got % offered < got)
    ends = (got > 0) & ((place + 1) * got % offered < got)
    return ramps(source[starts], (fine.centre - half)[starts], (fine.centre + half)[ends], 0.5)
