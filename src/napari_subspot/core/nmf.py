"""Non-negative factorisation X ≈ W H in least squares, for many fits at once.

Fits are stacked, so that their thin products with X become one wide one. Each has its own stopping test.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .jit import kernel
from .products import Exact, Matrix

_BLOCK = 256


@dataclass(frozen=True)
class Fits:
    """Changed in place as the fits improve."""

    usages: np.ndarray
    """Wᵀ: (fits, k, spots)"""
    programs: np.ndarray
    """H: (fits, k, genes)"""
    first_move: np.ndarray
    """How far each fit was from rest in its first pass, which its tolerance is a share of. NaN until then."""

    @classmethod
    def of(cls, usages: np.ndarray, programs: np.ndarray) -> "Fits":
        usages, programs = (np.array(factor, np.float32, order="C") for factor in (usages, programs))
        return cls(usages, programs, np.full(len(usages), np.nan))

    @classmethod
    def random(cls, matrix: Exact, k: int, seeds: Sequence[Sequence[int]]) -> "Fits":
        """Half-normal entries, at the scale that gives W H about the matrix's mean."""
        n_spots, n_genes = matrix.shape
        draws = [np.random.default_rng(seed).standard_normal((k, n_spots + n_genes), np.float32) for seed in seeds]
        entries = np.abs(draws) * np.float32(np.sqrt(matrix.mean / k))
        return cls.of(entries[..., :n_spots], entries[..., n_spots:])

    def take(self, which: np.ndarray) -> "Fits":
        return Fits(self.usages[which], self.programs[which], self.first_move[which])

    def put(self, which: np.ndarray, fits: "Fits") -> None:
        self.usages[which], self.programs[which], self.first_move[which] = fits.usages, fits.programs, fits.first_move


def improve(
    matrix: Matrix, fits: Fits, solver: str, tolerance: float, max_passes: int
) -> Generator[None, None, np.ndarray]:
    """Update usages and then programs, yielding after each pass. Returns which fits came to rest."""
    update = _descend if solver == "cd" else _multiply
    places, moving = np.arange(len(fits.usages)), fits
    for done in range(max_passes):
        usages, programs = moving.usages, moving.programs
        move = update(usages, _gram(programs), matrix.per_spot(_stacked(programs)).reshape(usages.shape))
        move += update(programs, _gram(usages), matrix.per_gene(_stacked(usages)).reshape(programs.shape))
        np.copyto(moving.first_move, move, where=np.isnan(moving.first_move))
        if solver == "mu":
            # These updates leap to the mean and then all but stall, which must not pass for rest.
            moving.first_move[:] = move if done < 3 else np.maximum(moving.first_move, move)
        if (resting := move <= tolerance * moving.first_move).any():
            fits.put(places[resting], moving.take(resting))
            places, moving = places[~resting], moving.take(~resting)
        if not len(places):
            break
        yield
    fits.put(places, moving)
    return ~np.isin(np.arange(len(fits.usages)), places)


def losses(matrix: Exact, fits: Fits) -> np.ndarray:
    """|X - W H|² of each fit, without forming W H."""
    usages, programs = fits.usages.astype(float), fits.programs.astype(float)
    cross = matrix.per_spot(_stacked(fits.programs)).reshape(usages.shape)
    fitted = (_gram(usages) * _gram(programs)).sum(axis=(1, 2))
    return np.maximum(matrix.squared_norm - 2 * np.einsum("fks,fks->f", usages, cross) + fitted, 0)


def non_negative_fit(fixed: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """The other factor, by non-negative least squares, given one factor and its product with X."""
    gram = _gram(fixed.astype(float))
    free = np.maximum(np.linalg.pinv(gram, hermitian=True) @ cross, 0)
    gram, cross, free = (np.ascontiguousarray(array[None], np.float32) for array in (gram, cross, free))
    enough = 1e-6 * np.abs(cross).sum(dtype=float)
    for _ in range(2000):
        if _descend(free, gram, cross)[0] <= enough:
            break
    return free[0]


def tie_rows(matrix: sparse.csr_array, labels: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The smaller matrix whose plain NMF is the label-constrained NMF, and the map from its usages to the spots'.

    Spots with one label become one row; each spot labelled -1 stays a row of its own.
    """
    spots = np.arange(len(labels))
    _, groups, sizes = np.unique(
        np.where(labels < 0, -1 - spots[::-1], labels), return_inverse=True, return_counts=True
    )
    untie = sparse.csr_array(((sizes[groups] ** -0.5).astype(np.float32), (spots, groups)))
    return sparse.csr_array(untie.T @ matrix), untie


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """A row of zeros stays one."""
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _stacked(factors: np.ndarray) -> np.ndarray:
    return factors.reshape(-1, factors.shape[-1])


def _gram(factors: np.ndarray) -> np.ndarray:
    return factors @ factors.swapaxes(-1, -2)


@kernel
def _descend(factors: np.ndarray, grams: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """One pass of coordinate descent. Returns each fit's summed absolute projected gradient."""
    n_fits, k, length = factors.shape
    moves = np.zeros(n_fits)
    slope = np.empty(_BLOCK, np.float32)
    zero = np.float32(0)
    for fit in range(n_fits):
        factor, gram = factors[fit], grams[fit]
        for block in range(0, length, _BLOCK):
            start, size = np.uint64(block), np.uint64(min(_BLOCK, length - block))
            for c in range(k):
                if gram[c, c] <= 0:
                    continue
                for i in range(size):
                    slope[i] = -cross[fit, c, start + i]
                # Four rows at a time, since storing the sum costs more than adding to it.
                for d in range(0, k - 3, 4):
                    g0, g1, g2, g3 = gram[c, d], gram[c, d + 1], gram[c, d + 2], gram[c, d + 3]
                    for i in range(size):
                        j = start + i
                        slope[i] += (
                            g0 * factor[d, j] + g1 * factor[d + 1, j] + g2 * factor[d + 2, j] + g3 * factor[d + 3, j]
                        )
                for d in range(k - k % 4, k):
                    g0 = gram[c, d]
                    for i in range(size):
                        slope[i] += g0 * factor[d, start + i]
                step, move = np.float32(1) / gram[c, c], zero
                for i in range(size):
                    value, gradient = factor[c, start + i], slope[i]
                    move += abs(gradient) if (value > zero) | (gradient < zero) else zero
                    value -= step * gradient
                    factor[c, start + i] = value if value > zero else zero
                moves[fit] += move
    return moves


def _multiply(factors: np.ndarray, grams: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """One multiplicative update. Returns each fit's summed absolute change."""
    fitted = grams @ factors
    updated = np.divide(factors * cross, fitted, out=factors.copy(), where=fitted > 0)
    # Entries shrink towards zero for ever, and arithmetic on the very smallest floats is many times slower.
    updated[updated < 1e-18] = 0
    moves = np.abs(updated - factors).sum(axis=(1, 2), dtype=float)
    factors[:] = updated
    return moves
