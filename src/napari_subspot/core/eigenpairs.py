"""Leading eigenpairs of symmetric kernels whose eigenvalues lie between -1 and 1."""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, eigsh

from .jit import kernel
from .steps import Progress, Steps
from .threads import parallel_map, serial_blas

Pairs = tuple[np.ndarray, np.ndarray]
"""Eigenvalues, largest first, and unit eigenvectors as columns."""

_SMALL = 300
_WIDEST_BAND = 600
_ROWS_PER_PIECE = 16_384
_MOST_PRODUCTS = 20_000


def signs_of(vectors: np.ndarray) -> np.ndarray:
    """What makes each column's largest entry positive."""
    return np.where(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])] < 0, -1, 1)


def lanczos(times: Callable[[np.ndarray], np.ndarray], n: int, count: int, tolerance: float = 1e-7) -> Pairs:
    """For dense kernels, whose eigenvalues fall quickly. `count` is less than `n`."""
    # ARPACK's tolerance is relative, which an eigenvalue of 0 would never meet without the shift.
    operator = LinearOperator((n, n), lambda vector: times(vector) + vector, dtype=float)
    with serial_blas():
        values, vectors = eigsh(operator, count, which="LA", v0=_start(n, 1)[:, 0], tol=tolerance)
    return values[::-1] - 1, vectors[:, ::-1]


def slowest_modes(walk: sparse.csr_array | np.ndarray, known: np.ndarray, count: int) -> Steps[Pairs]:
    """The leading pairs of a symmetrised Markov matrix, other than the `known` vectors of eigenvalue 1."""
    n = len(known)
    if n <= max(_SMALL, 4 * (count + known.shape[1])):
        dense = walk if isinstance(walk, np.ndarray) else walk.toarray()
        with serial_blas():
            values, vectors = linalg.eigh(dense - 3 * known @ known.T, subset_by_index=(n - count, n - 1))
        return values[::-1], vectors[:, ::-1]
    if isinstance(walk, np.ndarray):
        return (yield from _filtered(_dense_step(walk), known, count, floor=0))

    # In this order neighbours are near each other in memory, and a long, thin graph is a narrow band.
    order = reverse_cuthill_mckee(walk, symmetric_mode=True)
    walk, known = walk[order][:, order], known[order]
    band = int((np.arange(n) - np.minimum.reduceat(walk.indices, walk.indptr[:-1])).max())
    if band <= min(n // 100, _WIDEST_BAND, 10**8 // n):
        yield Progress("Finding components")
        values, vectors = _inverted(walk, band, known, count)
    else:
        values, vectors = yield from _filtered(_sparse_step(walk), known, count, floor=-1)
    return values, vectors[np.argsort(order)]


_Step = Callable[[np.ndarray, np.ndarray, float, float], None]
"""Given (block, other, shift, factor), sets other to factor × (matrix - shift) block - other."""


def _filtered(step: _Step, known: np.ndarray, count: int, floor: float) -> Steps[Pairs]:
    """Subspace iteration with Chebyshev filters. Unlike Lanczos it comes in steps, and misses no repeated value."""
    block = _start(len(known), 8 * math.ceil((1.3 * count + 4) / 8))
    products = 0
    while products < _MOST_PRODUCTS:
        with serial_blas():
            block = np.ascontiguousarray(linalg.qr(block - known @ (known.T @ block), mode="economic")[0])
            step(block, image := np.zeros_like(block), 0, 1)
            values, turn = np.linalg.eigh(block.T @ image)
            values, turn = values[::-1], np.ascontiguousarray(turn[:, ::-1])
            block = block @ turn
            errors = np.linalg.norm((image @ turn - block * values)[:, :count], axis=0)
        if errors.max() < max(1e-6 * (1 - values[count - 1]), 1e-11):
            return values[:count], block[:, :count]
        # The filter damps everything from the floor to the block's last value. It grows the top of the
        # spectrum by e¹⁴ at most, beyond which rounding would swamp the lesser vectors.
        ceiling = min(max(values[-1], floor + 1e-5), 1 - 1e-9)
        middle, radius = (ceiling + floor) / 2, (ceiling - floor) / 2
        degree = min(max(int(14 / math.acosh((1 - middle) / radius)), 1), 500)
        other = np.zeros_like(block)
        for power in range(degree):
            if power % 10 == 0:
                yield Progress("Finding components")
            step(block, other, middle, (2 if power else 1) / radius)
            block, other = other, block
        products += degree
    raise ValueError("The walk mixes too slowly for its components to be found. Raise n_neighbors or the bandwidth.")


def _inverted(walk: sparse.csr_array, band: int, known: np.ndarray, count: int) -> Pairs:
    """A thin graph's eigenvalues crowd against 1, where the inverse of I - walk spreads them out."""
    n, margin = len(known), 1e-10
    lower = sparse.tril(walk, format="coo")
    bands = np.zeros((band + 1, n), order="F")
    bands[lower.row - lower.col, lower.col] = -lower.data
    bands[0] += 1 + margin

    def solve(vector: np.ndarray) -> np.ndarray:
        solved = linalg.cho_solve_banded((factor, True), vector - known @ (vector @ known), check_finite=False)
        return solved - known @ (solved @ known)

    with serial_blas():
        factor = linalg.cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)
    inverses, vectors = lanczos(solve, n, count, 1e-9)
    return 1 + margin - 1 / inverses, vectors


def _start(n: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((n, width))


def _dense_step(matrix: np.ndarray) -> _Step:
    def step(block: np.ndarray, other: np.ndarray, shift: float, factor: float) -> None:
        def work(start: int) -> None:
            rows = slice(start, start + 1024)
            other[rows] = factor * (matrix[rows] @ block - shift * block[rows]) - other[rows]

        parallel_map(work, range(0, len(block), 1024))

    return step


def _sparse_step(matrix: sparse.csr_array) -> _Step:
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data

    def step(block: np.ndarray, other: np.ndarray, shift: float, factor: float) -> None:
        def work(start: int) -> None:
            _sparse_rows(*arrays, block, other, float(shift), float(factor), start)

        if len(block) <= _ROWS_PER_PIECE:
            work(0)
        else:
            parallel_map(work, range(0, len(block), _ROWS_PER_PIECE))

    return step


@kernel
def _sparse_rows(
    pointers: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    other: np.ndarray,
    shift: float,
    factor: float,
    start: int,
) -> None:
    for row in range(start, min(start + _ROWS_PER_PIECE, len(block))):
        # Eight sums at a time stay in registers.
        for at in range(0, block.shape[1], 8):
            a = b = c = d = e = f = g = h = 0.0
            for entry in range(pointers[row], pointers[row + 1]):
                w, x = weights[np.uint64(entry)], block[columns[entry], at:]
                a, b, c, d = a + w * x[0], b + w * x[1], c + w * x[2], d + w * x[3]
                e, f, g, h = e + w * x[4], f + w * x[5], g + w * x[6], h + w * x[7]
            for lane, total in enumerate((a, b, c, d, e, f, g, h)):
                other[row, at + lane] = factor * (total - shift * block[row, at + lane]) - other[row, at + lane]
