"""A section's units: their centres, neighbours and outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .jit import kernel
from .lattice import Lattice, find_lattice, positions_of

N_NEAREST = 6


@dataclass(frozen=True)
class Geometry:
    """One section, with its units in an order that does not depend on the caller's."""

    rows: np.ndarray
    """The caller's row for each unit."""
    centres: np.ndarray
    lattice: Lattice | None
    graph: sparse.csr_array | None = None
    """Mutual neighbours that the caller chose, in place of the lattice's or the nearest."""

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        xy: np.ndarray,
        array_index: np.ndarray | None = None,
        graph: sparse.csr_array | None = None,
    ) -> "Geometry":
        if array_index is not None and np.array_equal(xy, array_index[:, ::-1]):
            # Positions that merely repeat the indices would make Visium's hexagons look like diamonds.
            shape = positions_of(array_index)
        else:
            shape = xy
        order = np.lexsort(xy.T if array_index is None else (*xy.T, *array_index.T[::-1]))
        lattice = find_lattice(shape[order], None if array_index is None else array_index[order])
        if lattice and (own := lattice.own_order()) is not None:
            order, lattice = order[own], replace(lattice, index=lattice.index[own])
        if lattice and shape is not xy:
            stretch = np.ptp(xy, axis=0) / np.maximum(np.ptp(shape, axis=0), 1e-9)
            stretch[stretch == 0] = 1
            lattice = Lattice(lattice.hexagonal, lattice.index, lattice.basis * stretch, lattice.origin * stretch)
        return cls(rows[order], xy[order], lattice, None if graph is None else graph[order][:, order].sorted_indices())

    @cached_property
    def pitch(self) -> float:
        """The usual distance between neighbours."""
        if self.lattice:
            return self.lattice.pitch
        gaps = self._nearest[0][:, :3]
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0

    @cached_property
    def neighbours(self) -> np.ndarray:
        """A row per unit, padded with -1. Off a lattice: the six nearest, made mutual."""
        if self.graph is not None:
            return neighbour_table(self.graph)
        if self.lattice:
            return self.lattice.units_at(self.lattice.steps)
        distance, near = self._nearest
        # A stray cell does not reach across a gap to the tissue.
        source, rank = np.nonzero(distance <= 5 * self.pitch)
        graph = sparse.csr_array((np.ones(len(source)), (source, near[source, rank])), (len(near),) * 2)
        return neighbour_table(mutual(graph))

    def colours(self) -> np.ndarray:
        """Classes such that neighbours never share one, numbered by their first unit."""
        colours = self.lattice.colours() if self.lattice and self.graph is None else greedy_colours(self.neighbours)
        _, first, inverse = np.unique(colours, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[inverse]

    def outlines(self, parts: int = 1) -> np.ndarray:
        """(units, parts, corners, 2) in pixels."""
        if self.lattice:
            return self.lattice.centres[:, None, None] + self.lattice.part_corners(parts) @ self.lattice.basis
        angles = np.arange(12) * np.pi / 6
        return self.centres[:, None, None] + np.c_[np.cos(angles), np.sin(angles)] * self.pitch / 2

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        count = min(N_NEAREST + 1, len(self.centres))
        distance, near = KDTree(self.centres).query(self.centres, range(1, count + 1))
        return distance[:, 1:], near[:, 1:]


class Graph(NamedTuple):
    """The units of one or more sections, end to end. No edge crosses a section."""

    rows: np.ndarray
    neighbours: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, sections: Sequence[Geometry]) -> "Graph":
        return cls(
            np.concatenate([section.rows for section in sections]),
            stack_tables([section.neighbours for section in sections]),
            np.concatenate([section.colours() for section in sections]),
        )


def stack_tables(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Neighbour tables of separate graphs, as one."""
    stacked = np.full((sum(map(len, tables)), max(table.shape[1] for table in tables)), -1, np.int32)
    start = 0
    for table in tables:
        stacked[start : start + len(table), : table.shape[1]] = np.where(table < 0, -1, table + start)
        start += len(table)
    return stacked


def mutual(graph: sparse.csr_array) -> sparse.csr_array:
    """An edge wherever either unit lists the other, without weights or loops."""
    upper = sparse.triu((graph + graph.T) > 0, 1)
    return sparse.csr_array(upper + upper.T)


def neighbour_table(graph: sparse.csr_array) -> np.ndarray:
    degree = np.diff(graph.indptr)
    table = np.full((len(degree), max(degree.max(), 1)), -1, np.int32)
    table[np.arange(table.shape[1]) < degree[:, None]] = graph.indices
    return table


@kernel
def greedy_colours(neighbours: np.ndarray) -> np.ndarray:
    colours = np.zeros(len(neighbours), np.int32)
    taken_by = np.full(neighbours.shape[1] + 1, -1)
    for unit in range(len(neighbours)):
        for other in neighbours[unit]:
            if 0 <= other < unit:
                taken_by[colours[other]] = unit
        while taken_by[colours[unit]] == unit:
            colours[unit] += 1
    return colours
