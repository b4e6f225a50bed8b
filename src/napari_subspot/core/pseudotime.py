"""How far each point is from a root, along the data: by diffusion, or by flooding."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from .diffusion import Walk, spectrum_of
from .steps import Progress, Steps

_MOST_MISSED = 0.4


def diffusion_time(values: np.ndarray, vectors: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Haghverdi's distance from the roots' centre, from 0 to 1. The first, trivial eigenpair is skipped."""
    places = vectors[:, 1:] * (values[1:] / np.maximum(1 - values[1:], 1e-12))
    distances = np.linalg.norm(places - places[roots].mean(axis=0), axis=1)
    return (distances - distances.min()) / (np.ptp(distances) or 1)


def diffusion_time_in_piece(walk: Walk, roots: np.ndarray, n_comps: int) -> Steps[np.ndarray]:
    """For a disconnected graph: within the piece that has most of the roots, and NaN elsewhere."""
    inside = walk.pieces == np.bincount(walk.pieces[walk.nodes[roots]]).argmax()
    points = np.flatnonzero(inside[walk.nodes])
    nodes = (np.cumsum(inside) - 1)[walk.nodes[points]]
    piece = Walk(walk.matrix[inside][:, inside], walk.degrees[inside], np.zeros(inside.sum(), int), nodes)
    spectrum = yield from spectrum_of(piece, n_comps)
    times = np.full(len(walk.nodes), np.nan)
    times[points] = diffusion_time(spectrum.values, spectrum.vectors, np.isin(points, roots))
    return times


def flood_steps(chances: sparse.csr_array, roots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The step at which one flood reaches each node.

    An edge out of a reached node gets a fresh chance at every step, so the wait on it is geometric, and the
    flood arrives along the shortest path.
    """
    with np.errstate(divide="ignore"):
        waits = 1 + np.floor(rng.standard_exponential(chances.nnz) / -np.log1p(-chances.data))
    edges = chances.indices.astype(np.int32), chances.indptr.astype(np.int32)
    return dijkstra(sparse.csr_array((waits, *edges), chances.shape), indices=roots, min_only=True)


def flood_time(walk: Walk, roots: np.ndarray, n_floods: int, min_flooded: int, seed: int) -> Steps[np.ndarray]:
    """URD's pseudotime. A flood ends after a step that reaches fewer than `min_flooded` nodes."""
    chances = walk.matrix / walk.matrix.sum(axis=1).max()
    sources, rng = np.unique(walk.nodes[roots]), np.random.default_rng(seed)
    floods = np.empty((n_floods, len(walk.degrees)), np.float32)
    for number in range(n_floods):
        yield Progress("Flooding", number / n_floods)
        floods[number] = steps = flood_steps(chances, sources, rng)
        if min_flooded:
            arrivals = np.bincount(steps[steps <= len(steps)].astype(int), minlength=len(steps) + 2)
            floods[number, steps > 1 + (arrivals[1:] < min_flooded).argmax()] = np.inf
    reached = np.isfinite(floods)
    kept = (~reached).mean(axis=0) <= _MOST_MISSED
    floods[~(reached & kept)] = 0
    floods /= np.maximum(floods.max(axis=1, keepdims=True), 1)
    return np.where(kept, floods.sum(axis=0) / np.maximum(reached.sum(axis=0), 1), np.nan)[walk.nodes]
