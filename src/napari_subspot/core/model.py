"""The BayesSpace model's state, as the kernels see it.

    y_i | z_i = k, w_i ~ N(μ_k, (w_i Λ)⁻¹)     μ_k ~ N(0, (λ0 I)⁻¹)     Λ ~ Wishart(α, (β I)⁻¹)
    w_i ~ Gamma(ν/2, rate ν/2)                 p(z_i = k | neighbours) ∝ exp(2 δ n_ik / n_i)

Features are centred, so the prior mean of μ is zero.
"""

from typing import NamedTuple

import numpy as np

TILE = 128
"""Units updated as one vector. No two units of a tile are neighbours."""

FREE = 255
"""In `Units.pinned`: the model chooses this unit's label."""


class Model(NamedTuple):
    delta: float
    nu: float
    mean_precision: float = 0.01  # λ0
    alpha: float = 1.0
    beta: float = 0.01


class Units(NamedTuple):
    """Every array ends in an axis of TILE lanes, or is flat over slots (tile × TILE + lane)."""

    features: np.ndarray  # float32 (tiles, d, TILE)
    neighbours: np.ndarray  # uint32 (tiles, width, TILE): slots; the slot past the end stands for none
    pull: np.ndarray  # float32 (tiles, TILE): 2 / n_i
    filled: np.ndarray  # float32 (tiles, TILE): how many units it counts for; 0 in lanes that only pad a tile
    pinned: np.ndarray  # uint8 (tiles, TILE): a fixed label, or FREE
    labels: np.ndarray  # uint8 (slots + 1): z, then q for the missing neighbour
    weights: np.ndarray  # float32 (tiles, TILE): w × filled


class Components(NamedTuple):
    means: np.ndarray  # (q, d)
    roots: np.ndarray  # (1 or q, d, d): lower triangular R with Λ = RᵀR


class Sums(NamedTuple):
    """What the conditionals of μ and Λ need to know of the units."""

    size: np.ndarray  # (q,)
    weight: np.ndarray  # (q,): Σ w
    first: np.ndarray  # (q, d): Σ w y
    second: np.ndarray  # (1 or q, d, d): Σ w y yᵀ, lower triangle


class Tally(NamedTuple):
    """Running totals over sweeps of conditional means, which are less noisy than the draws."""

    labels: np.ndarray  # float32 (tiles, q, TILE): P(z = k | rest)
    weights: np.ndarray  # float32 (tiles, TILE): E(w | rest)


class State(NamedTuple):
    """One chain."""

    seed: np.uint64
    model: Model
    units: Units
    components: Components
    sums: Sums
    tally: Tally
    # The rest is scratch space.
    matrices: np.ndarray  # (2, d, d)
    centres: np.ndarray  # (q, d + 2): see `whiten_components`
    lanes: np.ndarray  # float32 (d + 3q + 2 + N_LANE_ROWS, TILE)
