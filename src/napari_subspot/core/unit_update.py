"""Gibbs draws of labels and weights, a tile at a time. Spots and subspots share them.

Every inner loop runs over the TILE lanes, which the compiler turns into vector instructions.
"""

import math

import numpy as np
from numpy import float32 as f32

from .jit import helper
from .model import FREE, TILE, Components, State, Sums, Units
from .variates import derive, exp, fill_gamma, log, uniform
from .vectors import add_products, combine_rows

N_LANE_ROWS = 6
"""Rows of scratch space that `update_tile` needs."""


@helper
def whiten_components(components: Components, centres: np.ndarray) -> None:
    """centres[k] ← (R μ_k, |R μ_k|², log|R|), which all tiles of a sweep need."""
    means, roots = components
    q, d = means.shape
    for k in range(q):
        root = roots[min(k, len(roots) - 1)]
        centres[k, d] = centres[k, d + 1] = 0
        for i in range(d):
            total = 0.0
            for j in range(i + 1):
                total += root[i, j] * means[k, j]
            centres[k, i] = total
            centres[k, d] += total * total
            centres[k, d + 1] += math.log(root[i, i])


@helper
def _distances(
    features: np.ndarray, roots: np.ndarray, centres: np.ndarray, white: np.ndarray, out: np.ndarray
) -> None:
    """out[k] ← (y − μ_k)ᵀ Λ (y − μ_k), as |Ry|² − 2 Rμ_k · Ry + |Rμ_k|²."""
    d = len(features)
    length = white[d]
    for k in range(len(centres)):
        if k < len(roots):
            for i in range(TILE):
                length[i] = 0
            for j in range(d):
                row = white[j]
                combine_rows(roots[k, j], features, row, j + 1)
                for i in range(TILE):
                    length[i] += row[i] * row[i]
        distance, offset = out[k], f32(centres[k, d])
        combine_rows(centres[k], white, distance, d)
        for i in range(TILE):
            distance[i] = np.abs(length[i] - f32(2) * distance[i] + offset)


@helper
def update_tile(key: np.uint64, tile: int, state: State) -> float:
    """Draw z and then w for one tile, and return its share of the pseudo-log-likelihood."""
    model, units, centres, tally, work = state.model, state.units, state.centres, state.tally, state.lanes
    q, d = len(centres), units.features.shape[1]
    white, distances = work[: d + 1], work[d + 1 : d + q + 1]
    odds, votes = work[d + q + 1 : d + 2 * q + 1], work[d + 2 * q + 1 : d + 3 * q + 2]
    lanes = work[d + 3 * q + 2 :]
    top, total, target, chosen, distance, score = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5]
    weights, filled, pull = units.weights[tile], units.filled[tile], units.pull[tile]
    labels, pinned = units.labels[tile * TILE : (tile + 1) * TILE], units.pinned[tile]

    _distances(units.features[tile], state.components.roots, centres, white, distances)
    for k in range(q + 1):
        for i in range(TILE):
            votes[k, i] = 0
    for j in range(units.neighbours.shape[1]):
        neighbours = units.neighbours[tile, j]
        for i in range(TILE):
            votes[units.labels[neighbours[i]], i] += f32(1)

    for i in range(TILE):
        top[i], total[i] = -np.inf, 0
    delta = f32(model.delta)
    for k in range(q):
        log_root, vote, row, far = f32(centres[k, d + 1]), votes[k], odds[k], distances[k]
        for i in range(TILE):
            vote[i] = delta * pull[i] * vote[i] + log_root
        for i in range(TILE):
            allowed = (pinned[i] == FREE) | (pinned[i] == k)
            row[i] = vote[i] - f32(0.5) * weights[i] * far[i] if allowed else f32(-1e30)
            top[i] = row[i] if row[i] > top[i] else top[i]
    for k in range(q):
        row = odds[k]
        for i in range(TILE):
            row[i] = exp(row[i] - top[i])
        for i in range(TILE):
            total[i] += row[i]

    # The label drawn is the number of running totals of the odds that fall short of a uniform target.
    label_key = derive(key, 0)
    for i in range(TILE):
        target[i] = uniform(derive(label_key, i)) * total[i]
        total[i] = f32(1) / total[i]
    running = top
    for i in range(TILE):
        running[i] = chosen[i] = distance[i] = score[i] = 0
    for k in range(q):
        row, counted = odds[k], tally.labels[tile, k]
        for i in range(TILE):
            counted[i] += row[i] * total[i]
        for i in range(TILE):
            running[i] += row[i]
            chosen[i] += f32(running[i] < target[i])
    for k in range(q):
        far, vote = distances[k], votes[k]
        for i in range(TILE):
            taken = f32(chosen[i] == f32(k))
            distance[i] += taken * far[i]
            score[i] += taken * vote[i]
    for i in range(TILE):
        labels[i] = np.uint8(np.int32(chosen[i]))

    fit, counted = f32(0), tally.weights[tile]
    if math.isinf(model.nu):
        for i in range(TILE):
            counted[i] += f32(1)
            fit += filled[i] * (score[i] - f32(0.5) * distance[i])
    else:
        nu, shape, draws = f32(model.nu), f32((model.nu + d) / 2), total
        fill_gamma(derive(key, 1), (model.nu + d) / 2, draws)
        for i in range(TILE):
            scale = f32(2) / (nu + distance[i])
            weights[i] = filled[i] * draws[i] * scale
            counted[i] += shape * scale
        for i in range(TILE):
            fit += filled[i] * (score[i] - shape * log(f32(1) + distance[i] / nu))
    return float(fit)


@helper
def add_tile(tile: int, units: Units, sums: Sums, work: np.ndarray) -> None:
    """Add one tile to the sums. Products are float32 within the tile and float64 across tiles."""
    features, weights, filled = units.features[tile], units.weights[tile], units.filled[tile]
    labels = units.labels[tile * TILE : (tile + 1) * TILE]
    d, shared = len(features), len(sums.second) == 1
    member, weighted = work[0], work[1]
    for k in range(len(sums.size)):
        size = weight = f32(0)
        for i in range(TILE):
            inside = f32(labels[i] == np.uint8(k))
            member[i] = inside * weights[i]
            size += inside * filled[i]
            weight += member[i]
        if size > 0:
            sums.size[k] += size
            sums.weight[k] += weight
            add_products(member, features, sums.first[k], d)
        if k == 0 if shared else size > 0:
            factor = weights if shared else member
            for j in range(d):
                row = features[j]
                for i in range(TILE):
                    weighted[i] = factor[i] * row[i]
                add_products(weighted, features, sums.second[k, j], j + 1)
