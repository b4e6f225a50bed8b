"""Whole Gibbs sweeps of the spot and subspot models."""

import numpy as np

from .component_update import draw_means, draw_precisions
from .jit import helper, kernel
from .latent_update import Latent, draw_latent
from .model import Components, Model, Sums, Tally, Units
from .sibling_swap import swap_siblings
from .unit_update import add_tile, update_tile, whiten_components
from .variates import derive

# Turning the latent means back for the tally is dear, and those of neighbouring sweeps are much alike.
_TALLY_EVERY = 4


@helper
def _clear(array: np.ndarray) -> None:
    for i in range(array.size):
        array.flat[i] = 0


@kernel
def run_sweeps(
    seed: np.uint64,
    done: int,
    model: Model,
    units: Units,
    components: Components,
    sums: Sums,
    tally: Tally,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    fits: np.ndarray,
) -> None:
    """Run the `len(fits)` sweeps that follow sweep `done`, and put their pseudo-log-likelihoods in `fits`."""
    matrices, centres, lanes = scratch
    for sweep in range(len(fits)):
        key = derive(seed, done + sweep)
        _clear(sums.size)
        _clear(sums.weight)
        _clear(sums.first)
        _clear(sums.second)
        for tile in range(len(units.features)):
            add_tile(tile, units, sums, lanes)
        draw_means(derive(key, 0), model, sums, components, matrices)
        draw_precisions(derive(key, 1), model, sums, components, matrices)
        whiten_components(components, centres)
        fits[sweep] = 0
        for tile in range(len(units.features)):
            tile_key = derive(key, 2 + tile)
            fits[sweep] += update_tile(tile_key, tile, model, units, components.roots, centres, tally, lanes)


@kernel
def run_subspot_sweeps(
    seed: np.uint64,
    done: int,
    model: Model,
    units: Units,
    components: Components,
    sums: Sums,
    tally: Tally,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    fits: np.ndarray,
    latent: Latent,
) -> None:
    """Each is a sweep of the spot model over the subspots, trades between siblings, and a draw of their features."""
    for sweep in range(len(fits)):
        run_sweeps(seed, done + sweep, model, units, components, sums, tally, scratch, fits[sweep : sweep + 1])
        key = derive(~seed, done + sweep)
        swap_siblings(derive(key, 0), model.delta, units, len(latent.members), latent.rows)
        counted = min(_TALLY_EVERY, sweep + 1) if (len(fits) - 1 - sweep) % _TALLY_EVERY == 0 else 0
        draw_latent(derive(key, 1), units, components, latent, counted)
