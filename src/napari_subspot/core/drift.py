"""Gaussian moves between spots, worked out on a coarse grid of nodes.

A spot is shared among the four nodes around it. A Gaussian on the grid is one along its rows and one along its
columns, so nothing is ever spots × spots, nor even nodes × nodes.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from .jit import helper, kernel

Entries = tuple[np.ndarray, np.ndarray]
"""The column starts and the rows of a sparse matrix of spots × genes. Its values are passed beside them."""

_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@dataclass(frozen=True)
class Drift:
    """Several kinds of move. From each node, the molecules of one kind are all spread over the slide's spots."""

    points: np.ndarray
    """float32 (spots, 2): each one's row and column on the grid."""
    down: np.ndarray
    """(kinds, rows, rows), as `across` is (kinds, columns, columns)."""
    across: np.ndarray
    scales: np.ndarray
    """(kinds, rows, 1, columns): the share of molecules that takes this kind, over the Gaussian's sum."""

    @classmethod
    def of(cls, points: np.ndarray, widths: np.ndarray) -> "Drift":
        """Both are in units of the grid's spacing. Each kind takes all the molecules."""
        points = np.ascontiguousarray(points, np.float32)
        down, across = (_gaussians(int(last) + 2, widths) for last in points.max(axis=0))
        drift = cls(points, down, across, np.empty(0))
        spots = drift._gathered(*one_column(np.ones(len(points))))
        sums = np.array([drift._blurred(spots, kind) for kind in range(len(widths))])
        return replace(drift, scales=np.divide(1, sums, np.zeros_like(sums), where=spots > 0))

    def mixed(self, mixture: np.ndarray) -> "Drift":
        """With these shares of the molecules in each kind."""
        used, scales = mixture > 0, self.scales * mixture.astype(np.float32)[:, None, None, None]
        return replace(self, down=self.down[used], across=self.across[used], scales=scales[used])

    def arriving(self, entries: Entries, values: np.ndarray) -> np.ndarray:
        """How much of its gene's `values` drifts to each entry."""
        grid = self._gathered(entries, values)
        moved = np.zeros_like(grid)
        for kind, scale in enumerate(self.scales):
            moved += self._blurred(grid * scale, kind)
        return _at_entries(*entries, self.points, moved)

    def reached(self, entries: Entries, values: np.ndarray) -> np.ndarray:
        """The transpose of `arriving`: the sum of its gene's `values`, weighted by where an entry's molecules drift."""
        grid = self._gathered(entries, values)
        moved = np.zeros_like(grid)
        for kind, scale in enumerate(self.scales):
            moved += self._blurred(grid, kind) * scale
        return _at_entries(*entries, self.points, moved)

    def returning(self) -> np.ndarray:
        """The share of each spot's molecules that drifts to the same spot."""
        nodes, (rows, columns) = self.points.astype(np.int32)[:, None] + _CORNERS, _CORNERS.T
        shares = (1 - np.abs(self.points[:, None] - nodes)).prod(axis=2).astype(np.float32)
        between = self.down[:, rows[:, None], rows] * self.across[:, columns[:, None], columns]
        scales = self.scales[:, nodes[..., 0], 0, nodes[..., 1]]
        return (((scales * shares) @ between) * shares).sum(axis=(0, 2))

    def _gathered(self, entries: Entries, values: np.ndarray) -> np.ndarray:
        """(rows, genes, columns), so that blurring either way is one product of matrices."""
        grid = np.zeros((self.down.shape[1], len(entries[0]) - 1, self.across.shape[1]), np.float32)
        _add_to_grid(*entries, self.points, values, grid)
        return grid

    def _blurred(self, grid: np.ndarray, kind: int) -> np.ndarray:
        along_rows = grid.reshape(-1, grid.shape[2]) @ self.across[kind]
        return (self.down[kind] @ along_rows.reshape(len(grid), -1)).reshape(grid.shape)


def one_column(values: np.ndarray) -> tuple[Entries, np.ndarray]:
    """A value for every spot, as one gene."""
    return (np.array([0, len(values)], np.uint64), np.arange(len(values), dtype=np.uint32)), values.astype(np.float32)


def _gaussians(length: int, widths: np.ndarray) -> np.ndarray:
    steps = np.subtract.outer(np.arange(length), np.arange(length))
    weights = np.exp(-((steps / widths[:, None, None]) ** 2) / 2)
    # Cutting the tails keeps float32 away from its slow subnormal numbers.
    return np.where(weights > 1e-9, weights, 0).astype(np.float32)


@helper
def _cell(points: np.ndarray, spot: int) -> tuple[u64, u64, f32, f32]:
    """The row and column of a spot's first node, and how far it lies towards the next of each.

    Working these out is quicker than fetching them, when a large section's spots do not fit the cache.
    """
    row, column = np.int32(points[spot, 0]), np.int32(points[spot, 1])
    return u64(row), u64(column), points[spot, 0] - f32(row), points[spot, 1] - f32(column)


@kernel
def _add_to_grid(
    starts: np.ndarray, spots: np.ndarray, points: np.ndarray, values: np.ndarray, grid: np.ndarray
) -> None:
    for gene in range(grid.shape[1]):
        for entry in range(starts[gene], starts[gene + 1]):
            row, column, down, across = _cell(points, spots[entry])
            for place, share in ((row, f32(1) - down), (row + u64(1), down)):
                grid[place, gene, column] += values[entry] * share * (f32(1) - across)
                grid[place, gene, column + u64(1)] += values[entry] * share * across


@kernel
def _at_entries(starts: np.ndarray, spots: np.ndarray, points: np.ndarray, grid: np.ndarray) -> np.ndarray:
    values = np.zeros(len(spots), np.float32)
    for gene in range(grid.shape[1]):
        for entry in range(starts[gene], starts[gene + 1]):
            row, column, down, across = _cell(points, spots[entry])
            for place, share in ((row, f32(1) - down), (row + u64(1), down)):
                left, right = grid[place, gene, column], grid[place, gene, column + u64(1)]
                values[entry] += share * (left * (f32(1) - across) + right * across)
    return values
