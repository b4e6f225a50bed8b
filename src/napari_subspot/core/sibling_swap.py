"""A Metropolis move in which two subspots of one spot trade places.

Given its latent features, a subspot's label is all but fixed when clusters lie far apart, so Gibbs draws alone
leave it on whichever side of the spot it first appeared. A trade changes neither the likelihood nor the spot's
mean, so only the Potts prior decides.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from .jit import helper
from .model import TILE, Units
from .variates import derive, log, uniform


@helper
def swap_siblings(key: u64, delta: float, units: Units, parts: int, work: np.ndarray) -> None:
    """Each subspot offers a trade to a random sibling. Features are not moved, so they must be drawn afresh next.

    `work` is two rows of float32 scratch space.
    """
    labels, weights, bars, unequal = units.labels, units.weights, work[0], work[1]
    for one in range(len(weights)):
        tile_key = derive(key, one)
        step = 1 + int(np.int64(derive(tile_key, TILE) >> u64(40))) % (parts - 1)
        other = one - one % parts + (one + step) % parts
        ours, theirs = labels[one * TILE :], labels[other * TILE :]
        for lane in range(TILE):
            bars[lane] = log(uniform(derive(tile_key, lane)))
        # Whether a trade is offered or taken is a coin's toss to the processor, so neither is a branch.
        count = u64(0)
        for lane in range(TILE):
            unequal[count] = lane
            count += u64(ours[lane] != theirs[lane])
        for place in range(count):
            at = u64(unequal[place])
            a, b = ours[at], theirs[at]
            before = _support(units, one, at, a) + _support(units, other, at, b)
            ours[at], theirs[at] = b, a
            after = _support(units, one, at, b) + _support(units, other, at, a)
            taken = bars[at] < f32(delta) * (after - before)
            ours[at], theirs[at] = (b, a) if taken else (a, b)
            v, w = weights[one, at], weights[other, at]
            weights[one, at], weights[other, at] = (w, v) if taken else (v, w)


@helper
def _support(units: Units, tile: int, lane: u64, label: int) -> f32:
    """2 n_ik / n_i."""
    agreeing = 0
    for j in range(units.neighbours.shape[1]):
        agreeing += units.labels[units.neighbours[u64(tile), j, lane]] == label
    return f32(agreeing) * units.pull[u64(tile), lane]
