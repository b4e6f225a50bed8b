"""Sorting the programs of several samples into groups. Programs are rows, over common genes."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, leaves_list, linkage, to_tree
from scipy.spatial.distance import squareform

_SPREAD_FLOOR = 0.2


def standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)


def correlation_tree(programs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson correlations, and their tree by average linkage of 1 - r."""
    scores = standardised(programs.astype(float))
    correlation = (scores @ scores.T / scores.shape[1]).clip(-1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation, linkage(squareform(1 - correlation, checks=False), "average")


def cut(tree: np.ndarray, n_groups: int | None, min_correlation: float) -> np.ndarray:
    """Groups, numbered along the tree."""
    groups = cut_tree(tree, n_groups or 1 + int((tree[:, 2] > 1 - min_correlation).sum())).ravel()
    first_places = np.unique(groups[leaves_list(tree)], return_index=True)[1]
    return np.argsort(np.argsort(first_places))[groups]


def second_branch(tree: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Those of two or more members of a group that lie on the later side of its first fork."""
    node = to_tree(tree)
    while True:
        later = np.isin(members, node.right.pre_order())
        if later.any() and not later.all():
            return members[later]
        node = node.right if later.all() else node.left


def signal_to_noise(programs: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For each gene, (mean inside - mean outside) / (s.d. inside + s.d. outside) of standardised programs.

    Each s.d. has a floor, or a group of one and genes that hardly vary would score without bound.
    """
    sides = [programs[side] if side.any() else np.zeros_like(programs[:1]) for side in (inside, ~inside)]
    spread = sum(np.maximum(side.std(axis=0, ddof=int(len(side) > 1)), _SPREAD_FLOOR) for side in sides)
    return (sides[0].mean(axis=0) - sides[1].mean(axis=0)) / spread
