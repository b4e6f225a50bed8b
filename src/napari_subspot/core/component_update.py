"""Gibbs draws of the cluster means and precisions."""

import math

import numpy as np

from .jit import helper
from .model import Components, Model, Sums
from .small_matrices import cholesky, gram, solve_lower, solve_upper
from .variates import derive, gamma, normal_pair


@helper
def draw_means(key: np.uint64, model: Model, sums: Sums, components: Components, work: np.ndarray) -> None:
    """μ_k ~ N(P⁻¹ Λ s_k, P⁻¹) with P = λ0 I + W_k Λ. `work` holds two d × d matrices."""
    means, roots = components
    q, d = means.shape
    precision, posterior = work[0], work[1]
    for k in range(q):
        if k < len(roots):
            gram(roots[k], precision)
        mean = means[k]
        for i in range(d):
            total = 0.0
            for j in range(d):
                posterior[i, j] = sums.weight[k] * precision[i, j]
                total += precision[i, j] * sums.first[k, j]
            posterior[i, i] += model.mean_precision
            mean[i] = total
        cholesky(posterior)
        solve_lower(posterior, mean)
        for i in range(d):
            mean[i] += normal_pair(derive(key, k * d + i))[0]
        solve_upper(posterior, mean)


@helper
def draw_precisions(key: np.uint64, model: Model, sums: Sums, components: Components, work: np.ndarray) -> None:
    """Λ ~ Wishart(n + α, (β I + Σ w r rᵀ)⁻¹), by Bartlett's decomposition."""
    means, roots = components
    q, d = means.shape
    scatter = work[0]
    for group in range(len(roots)):
        for i in range(d):
            for j in range(i + 1):
                scatter[i, j] = sums.second[group, i, j]
            scatter[i, i] += model.beta
        freedom = model.alpha
        for k in range(q):
            if len(roots) == 1 or k == group:
                freedom += sums.size[k]
                for i in range(d):
                    for j in range(i + 1):
                        scatter[i, j] += (sums.weight[k] * means[k, i] - sums.first[k, i]) * means[k, j]
                        scatter[i, j] -= means[k, i] * sums.first[k, j]
        cholesky(scatter)
        for i in range(d):
            row, row_key = roots[group, i], derive(key, group * d + i)
            for j in range(i):
                row[j] = normal_pair(derive(row_key, j))[0]
            row[i] = math.sqrt(2 * gamma(derive(row_key, i), (freedom - d + 1 + i) / 2))
            solve_upper(scatter, row[: i + 1])
