"""Averaging over neighbours."""

import numpy as np
from scipy import sparse

NEIGHBOURS_SHARE = 0.75


def neighbour_mean(neighbours: np.ndarray) -> sparse.csr_array:
    """The matrix that gives each unit its neighbours' mean, or its own value if it has none."""
    table = np.where((neighbours < 0).all(axis=1, keepdims=True), np.arange(len(neighbours))[:, None], neighbours)
    degree = (table >= 0).sum(axis=1)
    shares = np.repeat(1 / degree, degree).astype(np.float32)
    return sparse.csr_array((shares, table[table >= 0], np.append(0, np.cumsum(degree))), (len(table),) * 2)


def smoothed(values: np.ndarray, neighbours: np.ndarray, share: float = NEIGHBOURS_SHARE) -> np.ndarray:
    """`share` of each value comes from its neighbours."""
    return (1 - share) * values + share * (neighbour_mean(neighbours) @ values)


def interior(labels: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The units that have neighbours, all with their own label."""
    present = neighbours >= 0
    return present.any(axis=1) & ((labels[neighbours] == labels[:, None]) | ~present).all(axis=1)
