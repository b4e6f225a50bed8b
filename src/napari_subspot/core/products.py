"""A matrix as factorisation needs it: something to multiply many rows by, from either side."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy import sparse

from .jit import kernel

LANES = 32
"""Rows that share one reading of a sparse matrix."""

_POWER_STEPS = 4


class Matrix(Protocol):
    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        """H Xᵀ: from (rows, genes) to (rows, spots)."""

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        """Wᵀ X: from (rows, spots) to (rows, genes)."""


class Exact:
    """Spots × genes, held by rows and by columns so that both products read memory in order."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self.mean = float(matrix.data.sum(dtype=float)) / (self.shape[0] * self.shape[1])
        self.squared_norm = float(np.einsum("i,i", matrix.data, matrix.data, dtype=float))
        self._by_spot, self._by_gene = _arrays(matrix), _arrays(matrix.tocsc())

    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        return _sparse_product(*self._by_spot, np.ascontiguousarray(programs, np.float32))

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        return _sparse_product(*self._by_gene, np.ascontiguousarray(usages, np.float32))


@dataclass(frozen=True)
class Sketch:
    """The leading part of a matrix, `spots.T @ genes`, whose products cost the same however deep the counts."""

    spots: np.ndarray
    genes: np.ndarray

    @classmethod
    def of(cls, matrix: Exact, rank: int, rng: np.random.Generator) -> "Sketch":
        """By subspace iteration from random directions."""
        genes = rng.standard_normal((rank, matrix.shape[1]), np.float32)
        for _ in range(_POWER_STEPS):
            genes = np.ascontiguousarray(np.linalg.qr(matrix.per_gene(matrix.per_spot(genes)).T.astype(float))[0].T)
        return cls(matrix.per_spot(genes), genes.astype(np.float32))

    def per_spot(self, programs: np.ndarray) -> np.ndarray:
        return (programs @ self.genes.T) @ self.spots

    def per_gene(self, usages: np.ndarray) -> np.ndarray:
        return (usages @ self.spots.T) @ self.genes


def _arrays(matrix: sparse.csr_array | sparse.csc_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)


@intrinsic
def _weighted_sum(_: Any, sums: Any, panel: Any, indices: Any, values: Any, start: Any, stop: Any) -> Any:
    """sums = Σ values[i] × (the lanes of `panel` at indices[i]), for i from start to stop.

    Spelled out as vectors because numba compiles the plain loop one lane at a time, ten times slower.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, rows, places, weights = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], arguments[:4], strict=True)
        )
        lanes, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
        rows = builder.bitcast(rows, lanes.as_pointer())
        total = cgutils.alloca_once(builder, lanes)
        builder.store(lanes([0.0] * LANES), total)
        with cgutils.for_range(builder, arguments[5], start=arguments[4]) as loop:
            place, weight = (builder.load(builder.gep(array, [loop.index])) for array in (places, weights))
            weight = builder.insert_element(lanes(ir.Undefined), weight, index(0))
            weight = builder.shuffle_vector(weight, weight, ir.VectorType(index, LANES)([0] * LANES))
            term = builder.fmul(weight, builder.load(builder.gep(rows, [place]), align=4))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), builder.bitcast(out, lanes.as_pointer()), align=4)

    return types.void(sums, panel, indices, values, types.int64, types.int64), build


@kernel
def _sparse_product(starts: np.ndarray, indices: np.ndarray, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    n_rows, width = rows.shape
    product = np.empty((n_rows, len(starts) - 1), np.float32)
    # A panel that straddles cache lines takes twice the reads.
    memory = np.zeros(width * LANES + 16, np.float32)
    panel = memory[(-np.int64(memory.ctypes.data) % 64) // 4 :]
    sums = np.empty(LANES, np.float32)
    for first in range(0, n_rows, LANES):
        used = min(LANES, n_rows - first)
        for column in range(width):
            for lane in range(used):
                panel[column * LANES + lane] = rows[first + lane, column]
        for line in range(len(starts) - 1):
            _weighted_sum(sums, panel, indices, values, starts[line], starts[line + 1])  # type: ignore[call-arg]
            for lane in range(used):
                product[first + lane, line] = sums[lane]
    return product
