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
