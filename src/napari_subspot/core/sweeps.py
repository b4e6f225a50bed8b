"""Whole Gibbs sweeps of the spot and subspot models."""

import numpy as np

from .component_update import draw_means, draw_precisions
from .jit import helper, inlined, kernel
from .latent_update import Latent, draw_latent
from .model import State
from .sibling_swap import swap_siblings
from .unit_update import add_tile, update_tile, whiten_components
from .variates import derive

# Turning the latent means back for the tally is dear, and those of neighbouring sweeps are much alike.
_TALLY_EVERY = 4


@kernel
def run_sweeps(state: State, done: int, fits: np.ndarray) -> None:
    """Run the `len(fits)` sweeps that follow sweep `done`, and put their pseudo-log-likelihoods in `fits`."""
    for sweep in range(len(fits)):
        fits[sweep] = _sweep(state, done + sweep)


@kernel
def run_subspot_sweeps(state: State, latent: Latent, done: int, fits: np.ndarray) -> None:
    """Each is a sweep of the spot model over the subspots, trades between siblings, and a draw of their features."""
    for sweep in range(len(fits)):
        fits[sweep] = _sweep(state, done + sweep)
        key = derive(~state.seed, done + sweep)
        swap_siblings(derive(key, 0), state.model.delta, state.units, len(latent.members), state.lanes)
        counted = min(_TALLY_EVERY, sweep + 1) if (len(fits) - 1 - sweep) % _TALLY_EVERY == 0 else 0
        draw_latent(derive(key, 1), state.units, state.components, latent, counted)


@inlined
def _sweep(state: State, sweep: int) -> float:
    sum_tiles(state, 0, len(state.units.features))
    draw_components(state, sweep)
    return update_tiles(state, sweep, 0, len(state.units.features))


@inlined
def sum_tiles(state: State, first: int, end: int) -> None:
    _clear(state.sums.size)
    _clear(state.sums.weight)
    _clear(state.sums.first)
    _clear(state.sums.second)
    for tile in range(first, end):
        add_tile(tile, state.units, state.sums, state.lanes)


@inlined
def draw_components(state: State, sweep: int) -> None:
    key = derive(state.seed, sweep)
    draw_means(derive(key, 0), state.model, state.sums, state.components, state.matrices)
    draw_precisions(derive(key, 1), state.model, state.sums, state.components, state.matrices)
    whiten_components(state.components, state.centres)


@inlined
def update_tiles(state: State, sweep: int, first: int, end: int) -> float:
    key, fit = derive(state.seed, sweep), 0.0
    for tile in range(first, end):
        fit += update_tile(derive(key, 2 + tile), tile, state)
    return fit


@helper
def _clear(array: np.ndarray) -> None:
    for i in range(array.size):
        array.flat[i] = 0
