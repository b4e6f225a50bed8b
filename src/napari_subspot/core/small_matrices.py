"""Factorisations of feature-sized matrices. `np.linalg` inside numba would add 10 s to the first run."""

import math

import numpy as np

from .jit import helper


@helper
def cholesky(matrix: np.ndarray) -> None:
    """Overwrite the lower triangle of a positive definite matrix with its Cholesky factor."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest / matrix[j, j]
            else:
                # Sums of float32 can leave a flat direction just below zero.
                matrix[i, i] = math.sqrt(max(rest, 1e-7 * abs(matrix[i, i]), 1e-12))


@helper
def solve_lower(factor: np.ndarray, vector: np.ndarray) -> None:
    """vector ← L⁻¹ vector."""
    for i in range(len(vector)):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]


@helper
def solve_upper(factor: np.ndarray, vector: np.ndarray) -> None:
    """vector ← L⁻ᵀ vector."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]


@helper
def gram(root: np.ndarray, out: np.ndarray) -> None:
    """out ← RᵀR, for a lower triangular R."""
    for i in range(len(root)):
        for j in range(i + 1):
            total = 0.0
            for k in range(i, len(root)):
                total += root[k, i] * root[k, j]
            out[i, j] = out[j, i] = total


@helper
def diagonalise(matrix: np.ndarray, carried: np.ndarray) -> None:
    """Jacobi's rotations: a symmetric matrix is left with its eigenvalues on the diagonal, and the columns of
    `carried` with their coordinates along its eigenvectors."""
    d = len(matrix)
    for _ in range(30):
        turned = False
        for i in range(d):
            for j in range(i):
                if matrix[i, j] ** 2 <= 1e-16 * matrix[i, i] * matrix[j, j]:
                    continue
                turned = True
                spread = (matrix[j, j] - matrix[i, i]) / (2 * matrix[i, j])
                tangent = math.copysign(1 / (abs(spread) + math.sqrt(spread * spread + 1)), spread)
                c = 1 / math.sqrt(tangent * tangent + 1)
                s = tangent * c
                _rotate(matrix[i], matrix[j], c, s)
                _rotate(carried[i], carried[j], c, s)
                _rotate(matrix[:, i], matrix[:, j], c, s)
        if not turned:
            return


@helper
def _rotate(one: np.ndarray, other: np.ndarray, cosine: float, sine: float) -> None:
    for k in range(len(one)):
        one[k], other[k] = cosine * one[k] - sine * other[k], sine * one[k] + cosine * other[k]
