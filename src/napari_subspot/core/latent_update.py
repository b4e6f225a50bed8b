"""The exact draw of the subspots' latent features, given that they average to their spot's.

In the eigenbasis of Λ (eigenvalue λ) every coordinate is independent. For the S subspots j of a spot:

    v_j = 1 / (w_j λ + 2c)     x_j ~ N(v_j (w_j λ μ_j + 2c y_spot), v_j)     y_j = x_j + v_j (S y_spot − Σ x) / Σ v
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from .jit import helper
from .model import TILE, Components, Units
from .small_matrices import diagonalise, gram
from .unit_update import combine_rows
from .variates import derive, fill_normal


class Latent(NamedTuple):
    """Tile t × S + j of the units holds subspot j of the spots in tile t."""

    spots: np.ndarray  # float32 (spot tiles, d, TILE)
    tether: float  # c
    totals: np.ndarray  # float32 (tiles, d, TILE): sums over sweeps of E(y_j | rest)
    # The rest is scratch space.
    eigen: np.ndarray  # (3, d, d): Λ diagonalised, its axes as rows, and as columns
    means: np.ndarray  # (d, q): μ along the axes
    members: np.ndarray  # float32 (S, q, TILE): z as indicators
    turned: np.ndarray  # float32 (2, S, d, TILE): the conditional mean and the draw, along the axes
    rows: np.ndarray  # float32 (S + 4, TILE)


@helper
def draw_latent(key: np.uint64, units: Units, components: Components, latent: Latent) -> None:
    q, d = components.means.shape
    precision, axes, back = latent.eigen[0], latent.eigen[1], latent.eigen[2]
    gram(components.roots[0], precision)
    diagonalise(precision, axes)
    for a in range(d):
        for j in range(d):
            back[j, a] = axes[a, j]
        for k in range(q):
            latent.means[a, k] = 0
            for j in range(d):
                latent.means[a, k] += axes[a, j] * components.means[k, j]

    parts, row = len(latent.members), latent.rows[0]
    for spot_tile in range(len(latent.spots)):
        first = spot_tile * parts
        for part in range(parts):
            labels = units.labels[(first + part) * TILE :]
            for k in range(q):
                member = latent.members[part, k]
                for i in range(TILE):
                    member[i] = f32(labels[i] == np.uint8(k))
        for a in range(d):
            _draw_along(derive(key, spot_tile * d + a), a, spot_tile, units, latent)
        for part in range(parts):
            for j in range(d):
                combine_rows(back[j], latent.turned[1, part], d, units.features[first + part, j])
                combine_rows(back[j], latent.turned[0, part], d, row)
                total = latent.totals[first + part, j]
                for i in range(TILE):
                    total[i] += row[i]


@helper
def _draw_along(key: np.uint64, axis: int, spot_tile: int, units: Units, latent: Latent) -> None:
    d, q = latent.means.shape
    parts = len(latent.members)
    spot, all_variance, mean_gap, draw_gap = latent.rows[0], latent.rows[1], latent.rows[2], latent.rows[3]
    eigenvalue, pull = f32(latent.eigen[0, axis, axis]), f32(2 * latent.tether)
    combine_rows(latent.eigen[1, axis], latent.spots[spot_tile], d, spot)
    for i in range(TILE):
        all_variance[i] = 0
        mean_gap[i] = draw_gap[i] = f32(parts) * spot[i]
    for part in range(parts):
        mean, draw, variance = latent.turned[0, part, axis], latent.turned[1, part, axis], latent.rows[4 + part]
        weights = units.weights[spot_tile * parts + part]
        combine_rows(latent.means[axis], latent.members[part], q, mean)
        fill_normal(derive(key, part), draw)
        for i in range(TILE):
            variance[i] = f32(1) / (weights[i] * eigenvalue + pull)
            mean[i] = variance[i] * (weights[i] * eigenvalue * mean[i] + pull * spot[i])
        for i in range(TILE):
            draw[i] = mean[i] + np.sqrt(variance[i]) * draw[i]
            draw_gap[i] -= draw[i]
        for i in range(TILE):
            all_variance[i] += variance[i]
            mean_gap[i] -= mean[i]
    for i in range(TILE):
        mean_gap[i] /= all_variance[i]
        draw_gap[i] /= all_variance[i]
    for part in range(parts):
        mean, draw, variance = latent.turned[0, part, axis], latent.turned[1, part, axis], latent.rows[4 + part]
        for i in range(TILE):
            mean[i] += variance[i] * mean_gap[i]
        for i in range(TILE):
            draw[i] += variance[i] * draw_gap[i]
