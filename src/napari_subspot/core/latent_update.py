"""The exact draw of the subspots' latent features, given that they average to their spot's.

In the eigenbasis of Λ (eigenvalue λ) every coordinate is independent. For the S subspots j of a spot:

    v_j = 1 / (w_j λ + 2c)     x_j ~ N(v_j (w_j λ μ_j + 2c y_spot), v_j)     y_j = x_j + v_j (S y_spot − Σ x) / Σ v

The model looks the same in every basis, so the chain moves into that one and stays. Only the tally is turned back.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from .jit import helper
from .model import TILE, Components, Units
from .small_matrices import diagonalise, gram
from .variates import derive, fill_normal
from .vectors import combine_rows


class Latent(NamedTuple):
    """Tile t × S + j of the units holds subspot j of the spots in tile t."""

    spots: np.ndarray  # float32 (spot tiles, d, TILE), in the first basis
    tether: float  # c
    totals: np.ndarray  # float32 (tiles, d, TILE): sums over sweeps of E(y_j | rest), in the first basis
    axes: np.ndarray  # (d, d + q): each axis of the chain in the first basis, then μ along it
    # The rest is scratch space.
    matrices: np.ndarray  # (2, d, d): Λ diagonalised, and the axes as columns
    members: np.ndarray  # float32 (S, q, TILE): z as indicators
    expected: np.ndarray  # float32 (S, d, TILE): E(y_j | rest)
    rows: np.ndarray  # float32 (S + 3, TILE)


@helper
def draw_latent(key: np.uint64, units: Units, components: Components, latent: Latent, tally_weight: int) -> None:
    """The conditional means count as `tally_weight` sweeps in the totals."""
    q, d = components.means.shape
    _turn_to_eigenbasis(components, latent)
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
            _draw_along(derive(key, spot_tile * d + a), a, spot_tile, units, latent, tally_weight > 0)
        for part in range(parts if tally_weight else 0):
            for j in range(d):
                combine_rows(latent.matrices[1, j], latent.expected[part], row, d)
                total = latent.totals[first + part, j]
                for i in range(TILE):
                    total[i] += f32(tally_weight) * row[i]


@helper
def _turn_to_eigenbasis(components: Components, latent: Latent) -> None:
    means, root, precision, axes = components.means, components.roots[0], latent.matrices[0], latent.axes
    q, d = means.shape
    gram(root, precision)
    for a in range(d):
        for k in range(q):
            axes[a, d + k] = means[k, a]
    diagonalise(precision, axes)
    for a in range(d):
        for k in range(q):
            means[k, a] = axes[a, d + k]
        for j in range(d):
            latent.matrices[1, j, a] = axes[a, j]
            root[a, j] = 0
        root[a, a] = math.sqrt(precision[a, a])


@helper
def _draw_along(key: np.uint64, axis: int, spot_tile: int, units: Units, latent: Latent, expecting: bool) -> None:
    d, (parts, q, _) = len(latent.axes), latent.members.shape
    spot, all_variance = latent.rows[0], latent.rows[1]
    eigenvalue, pull = f32(latent.matrices[0, axis, axis]), f32(2 * latent.tether)
    combine_rows(latent.axes[axis], latent.spots[spot_tile], spot, d)
    for i in range(TILE):
        all_variance[i] = 0
    for part in range(parts):
        tile = spot_tile * parts + part
        mean, draw, variance = latent.expected[part, axis], units.features[tile, axis], latent.rows[3 + part]
        weights = units.weights[tile]
        combine_rows(latent.axes[axis, d:], latent.members[part], mean, q)
        fill_normal(derive(key, part), draw)
        for i in range(TILE):
            variance[i] = f32(1) / (weights[i] * eigenvalue + pull)
            mean[i] = variance[i] * (weights[i] * eigenvalue * mean[i] + pull * spot[i])
        for i in range(TILE):
            draw[i] = mean[i] + np.sqrt(variance[i]) * draw[i]
            all_variance[i] += variance[i]
    _average_to_spot(units.features[spot_tile * parts :], axis, latent.rows)
    if expecting:
        _average_to_spot(latent.expected, axis, latent.rows)


@helper
def _average_to_spot(values: np.ndarray, axis: int, rows: np.ndarray) -> None:
    """From x to y, with the rows that `_draw_along` has filled."""
    spot, all_variance, gap, parts = rows[0], rows[1], rows[2], len(rows) - 3
    for i in range(TILE):
        gap[i] = f32(parts) * spot[i]
    for part in range(parts):
        value = values[part, axis]
        for i in range(TILE):
            gap[i] -= value[i]
    for i in range(TILE):
        gap[i] /= all_variance[i]
    for part in range(parts):
        value, variance = values[part, axis], rows[3 + part]
        for i in range(TILE):
            value[i] += variance[i] * gap[i]
