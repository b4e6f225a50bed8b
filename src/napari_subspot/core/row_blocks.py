"""A sparse matrix in blocks of rows, for the passes that scipy makes slowly or on one core.

The blocks depend on the matrix alone, so no sum depends on the number of threads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from .jit import kernel
from .threads import kept_threads, parallel_map

Result = TypeVar("Result")

_ENTRIES_IN_A_PAIR = 1 << 21
_MOST_PAIRS = 16
# Fewer entries are done before a second thread has woken.
_FEWEST_SHARED = 700_000


class Block(NamedTuple):
    """Indices are unsigned, which spares each lookup a test for a negative one."""

    first: int
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, first: int, end: int) -> "Block":
        entries = slice(matrix.indptr[first], matrix.indptr[end])
        starts = (matrix.indptr[first : end + 1] - entries.start).astype(np.uint64)
        columns = matrix.indices[entries].astype(np.int32, copy=False).view(np.uint32)
        return cls(int(first), starts, columns, matrix.data[entries])


class Moments(NamedTuple):
    """Of each column."""

    mean: np.ndarray
    variance: np.ndarray
    n_positive: np.ndarray


@dataclass(frozen=True)
class RowBlocks:
    blocks: list[Block]
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "RowBlocks":
        count = 2 * min(1 + matrix.nnz // _ENTRIES_IN_A_PAIR, _MOST_PAIRS)
        edges = [0, *np.searchsorted(matrix.indptr, np.arange(1, count) * matrix.nnz // count), matrix.shape[0]]
        return cls([Block.of(matrix, *ends) for ends in pairwise(edges)], matrix.shape)

    def each(self, work: Callable[[Block], Result]) -> list[Result]:
        if sum(len(block.values) for block in self.blocks) < _FEWEST_SHARED:
            return list(map(work, self.blocks))
        return parallel_map(work, self.blocks)

    def column_sums(self) -> np.ndarray:
        """Of the values, of their squares, and of how many are positive."""

        def work(block: Block) -> np.ndarray:
            _add_columns(block, sums := np.zeros((self.shape[1], 3)))
            return sums

        return np.sum(self.each(work), axis=0).T

    def moments(self) -> Moments:
        n, (total, squares, seen) = self.shape[0], self.column_sums()
        mean = total / n
        return Moments(mean, np.maximum(squares - n * mean**2, 0) / max(n - 1, 1), seen)

    def squared(self) -> "RowBlocks":
        return RowBlocks([block._replace(values=block.values**2) for block in self.blocks], self.shape)

    def with_columns(self, kept: np.ndarray) -> "RowBlocks":
        places = np.full(self.shape[1], len(kept), np.uint32)
        places[kept] = np.arange(len(kept))

        def work(block: Block) -> Block:
            starts, columns, values = map(np.empty_like, block[1:])
            _select(block, places, len(kept), Block(block.first, starts, columns, values))
            return Block(block.first, starts, columns[: starts[-1]].copy(), values[: starts[-1]].copy())

        return RowBlocks(self.each(work), (self.shape[0], len(kept)))

    def times(self, vector: np.ndarray) -> np.ndarray:
        vector, product = np.ascontiguousarray(vector, float), np.empty(self.shape[0])
        self.each(lambda block: _times(block, vector, product[block.first :]))
        return product

    def scores(self, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """The centred rows along each column of `axes`."""
        with kept_threads():
            return np.column_stack([self.times(axis) for axis in axes.T]) - mean @ axes

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        return self._sum_of_rows(lambda block: vector[block.first :])

    def scatter_times(self, mean: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Xᵀ (X − mean) vector, with each block used twice while it is in the cache."""
        vector, offset = np.ascontiguousarray(vector, float), mean @ vector

        def centred(block: Block) -> np.ndarray:
            _times(block, vector, product := np.empty(len(block.starts) - 1))
            return product - offset

        return self._sum_of_rows(centred)

    def _sum_of_rows(self, factors_of: Callable[[Block], np.ndarray]) -> np.ndarray:
        def work(block: Block) -> np.ndarray:
            _add_rows(block, factors_of(block), product := np.zeros(self.shape[1]))
            return product

        return np.sum(self.each(work), axis=0)


@kernel
def _add_columns(block: Block, sums: np.ndarray) -> None:
    for entry in range(len(block.values)):
        column, value = block.columns[entry], np.float64(block.values[entry])
        sums[column, 0] += value
        sums[column, 1] += value * value
        sums[column, 2] += value > 0


@kernel
def _select(block: Block, places: np.ndarray, width: int, out: Block) -> None:
    count = out.starts[0] = np.uint64(0)
    for row in range(len(block.starts) - 1):
        for entry in range(block.starts[row], block.starts[row + 1]):
            # Writing every entry and keeping some is quicker than a branch that cannot be foreseen.
            place = places[block.columns[entry]]
            out.columns[count], out.values[count] = place, block.values[entry]
            count += np.uint64(place < width)
        out.starts[row + 1] = count


@kernel
def _times(block: Block, vector: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(block.starts) - 1):
        total = 0.0
        for entry in range(block.starts[row], block.starts[row + 1]):
            total += block.values[entry] * vector[block.columns[entry]]
        out[row] = total


@kernel
def _add_rows(block: Block, factors: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(block.starts) - 1):
        factor = factors[row]
        for entry in range(block.starts[row], block.starts[row + 1]):
            out[block.columns[entry]] += factor * block.values[entry]
