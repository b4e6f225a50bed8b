"""A Metropolis move in which two subspots of one spot trade places.

Given its latent features, a subspot's label is all but fixed when clusters lie far apart, so Gibbs draws alone
leave it on whichever side of the spot it first appeared. A trade changes neither the likelihood nor the spot's
mean, so only the Potts prior decides.
"""

import numpy as np

from .jit import helper
from .model import TILE, Units
from .variates import derive, log, uniform


@helper
def swap_siblings(key: np.uint64, delta: float, units: Units, parts: int) -> None:
    """Features are not moved, so they must be drawn afresh next."""
    labels = units.labels
    for first in range(0, len(units.features), parts):
        for lane in range(TILE):
            slot, mixed = first * TILE + lane, False
            for part in range(1, parts):
                mixed |= labels[slot + part * TILE] != labels[slot]
            if not mixed:
                continue
            for part in range(parts):
                bits = derive(key, slot + part * TILE)
                one, other = first + part, first + int(np.int64(bits >> np.uint64(40)) % parts)
                a, b = one * TILE + lane, other * TILE + lane
                if labels[a] == labels[b]:
                    continue
                before = _support(units, one, lane) + _support(units, other, lane)
                labels[a], labels[b] = labels[b], labels[a]
                if log(uniform(bits)) < delta * (_support(units, one, lane) + _support(units, other, lane) - before):
                    weights = units.weights
                    weights[one, lane], weights[other, lane] = weights[other, lane], weights[one, lane]
                else:
                    labels[a], labels[b] = labels[b], labels[a]


@helper
def _support(units: Units, tile: int, lane: int) -> float:
    """2 n_ik / n_i for the unit's own label."""
    agreeing = 0
    for j in range(units.neighbours.shape[1]):
        agreeing += units.labels[units.neighbours[tile, j, lane]] == units.labels[tile * TILE + lane]
    return agreeing * units.pull[tile, lane]
