"""Comparing and numbering labellings."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def overlap(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How many units have each pair of labels. Negative labels count for nothing."""
    both = (first >= 0) & (second >= 0)
    pairs = first[both].astype(np.intp) * shape[1] + second[both]
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)


def best_match(overlaps: np.ndarray) -> np.ndarray:
    """For each row, the column that a one-to-one matching of greatest total gives it, or -1."""
    match = np.full(len(overlaps), -1)
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    match[rows] = columns
    return match


def by_size(labels: np.ndarray) -> np.ndarray:
    """The labels in use, largest first; a tie goes to the one that appears first."""
    used, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return used[np.lexsort((first, -sizes))]


def renumber(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each label's place in `order`."""
    place = np.zeros(max(labels.max(), order.max()) + 1, np.int16)
    place[order] = np.arange(len(order))
    return place[labels]


def adjusted_rand(overlaps: np.ndarray) -> float:
    def pairs(counts: np.ndarray) -> float:
        return float(np.sum(counts * (counts - 1.0)) / 2)

    first, second = pairs(overlaps.sum(axis=1)), pairs(overlaps.sum(axis=0))
    chance = first * second / pairs(overlaps.sum())
    room = (first + second) / 2 - chance
    return (pairs(overlaps) - chance) / room if room else 1.0
