"""Compact patches of neighbouring units, grown along any graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .geometry import Graph, greedy_colours, mutual, neighbour_table
from .jit import kernel


@dataclass(frozen=True)
class Patches:
    of_unit: np.ndarray
    means: np.ndarray
    """(patches, d), over the units that count."""
    graph: Graph

    @classmethod
    def of(cls, of_unit: np.ndarray, features: np.ndarray, counted: np.ndarray, neighbours: np.ndarray) -> "Patches":
        n, count = len(of_unit), int(of_unit.max()) + 1
        members = sparse.csc_array((counted.astype(np.float32), of_unit, np.arange(n + 1)), (count, n))
        means = (members @ features) / np.maximum(members.sum(axis=1), 1)[:, None]
        beside = of_unit[neighbours]
        unit, side = np.nonzero((neighbours >= 0) & (beside != of_unit[:, None]))
        touching = sparse.csr_array((np.ones(len(unit)), (of_unit[unit], beside[unit, side])), (count, count))
        table = neighbour_table(mutual(touching))
        return cls(of_unit, means, Graph(np.arange(count), table, greedy_colours(table)))


@kernel
def grow_patches(neighbours: np.ndarray, counted: np.ndarray, size: int) -> np.ndarray:
    """Each unit's patch. A patch has roughly `size` units that count, and the others join the nearest.

    Seeds are spaced by letting each cover a ball around it. Then all of them spread at once.
    """
    n = len(neighbours)
    patch, seen_by = np.full(n, -1, np.int32), np.full(n, -1, np.int32)
    covered, ball, queue = np.zeros(n, np.bool_), np.empty(n, np.int32), np.empty(n, np.int32)
    n_patches = 0
    for seed in range(n):
        if covered[seed] or not counted[seed]:
            continue
        patch[seed], queue[n_patches] = n_patches, seed
        n_patches += 1
        ball[0], seen_by[seed] = seed, seed
        head, tail, found = 0, 1, 0
        # Two seeds' balls overlap by half their radius, so a ball holds some three patches.
        while head < tail and found < 3 * size:
            unit = ball[head]
            head += 1
            covered[unit] = True
            found += counted[unit]
            for side in range(neighbours.shape[1]):
                other = neighbours[unit, side]
                if other >= 0 and seen_by[other] != seed:
                    seen_by[other], ball[tail] = seed, other
                    tail += 1

    head, tail = 0, n_patches
    while head < tail:
        unit = queue[head]
        head += 1
        for side in range(neighbours.shape[1]):
            other = neighbours[unit, side]
            if other >= 0 and patch[other] < 0:
                patch[other], queue[tail] = patch[unit], other
                tail += 1
    # Islands on which nothing counts share one last patch.
    for unit in range(n):
        if patch[unit] < 0:
            patch[unit] = n_patches
    return patch
