"""The smooth course of a value along pseudotime."""

import numpy as np

_BINS = 60
_WIDTH = 0.06


def trend(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A running mean, as (times, means). Its window holds a fixed share of the spots, however they bunch."""
    known = np.isfinite(times) & np.isfinite(values)
    order = np.argsort(times[known], kind="stable")
    if not len(order):
        return np.empty(0), np.empty(0)
    parts = np.array_split(np.c_[times[known], values[known]][order], min(_BINS, len(order)))
    places = np.linspace(0, 1, len(parts))
    weights = np.exp(-(((places[:, None] - places) / _WIDTH) ** 2))
    smooth = weights @ np.array([part.mean(axis=0) for part in parts]) / weights.sum(axis=1, keepdims=True)
    return smooth[:, 0], smooth[:, 1]
