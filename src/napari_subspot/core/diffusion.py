"""Diffusion maps: the slowest modes of a random walk that favours short steps in feature space."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .eigenpairs import signs_of, slowest_modes
from .landmarks import by_blocks, distance_table, gaussian, sample_rows, squared_distances
from .nearest import nearest
from .steps import Progress, Steps
from .threads import serial_blas

PLAIN_LANDMARKS = 5000
MOST_PIECES = 100

# The search for neighbours is quadratic, so beyond the first of these the graph joins a sample of the second.
_MOST_NODES, _SAMPLED_NODES = 60_000, 20_000
_BLENDED_NODES = 5

# Weaker links are lost in rounding, and would hide that the graph is in pieces.
_WEAKEST_LINK = 1e-12


@dataclass(frozen=True)
class Walk:
    """On a graph of neighbours, in which identical points are one node."""

    matrix: sparse.csr_array
    """The Markov matrix, symmetrised."""
    degrees: np.ndarray
    pieces: np.ndarray
    """Each node's connected component, numbered from the largest."""
    nodes: np.ndarray
    """Each point's node, or the nearest."""
    blend: sparse.csr_array | None = None
    """(points, nodes): where only a sample are nodes, the shares in which a point takes their values."""


@dataclass(frozen=True)
class Spectrum:
    values: np.ndarray
    """From the trivial 1 down."""
    vectors: np.ndarray
    """Of the symmetrised matrix. The first is the square root of the stationary law."""
    piece_sizes: np.ndarray
    sigma: float | None = None
    """The plain kernel's width."""

    def coordinates(self, t: float) -> np.ndarray:
        """λᵗψ. A negative λ has no real fractional power, and its sign changes no distance."""
        return self.vectors[:, 1:] / self.vectors[:, :1] * np.abs(self.values[1:]) ** t


def adaptive_walk(features: np.ndarray, n_neighbors: int, bandwidth: float, alpha: float) -> Steps[Walk]:
    """scanpy's Gaussian graph, with each point's width multiplied by `bandwidth`."""
    points, nodes = _distinct(features)
    if len(points) > _MOST_NODES:
        marks = points[sample_rows(len(points), _SAMPLED_NODES, np.random.default_rng(0))]
        return (yield from _extended((yield from adaptive_walk(marks, n_neighbors, bandwidth, alpha)), marks, features))
    n, k = len(points), min(n_neighbors, len(points)) - 1
    neighbours, squares = yield from nearest(points, k)
    yield Progress("Weighing neighbours")
    widths = np.maximum(np.median(squares, axis=1), 1e-12 * squares.mean()) * bandwidth**2
    own, theirs = widths[:, None], widths[neighbours]
    weights = np.sqrt(2 * np.sqrt(own) * np.sqrt(theirs) / (own + theirs)) * np.exp(-squares / (own + theirs))
    weights[weights < _WEAKEST_LINK] = 0
    weights[:, 0] = np.maximum(weights[:, 0], _WEAKEST_LINK)
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel(), np.arange(n + 1) * k), (n, n))
    graph = graph.maximum(graph.T).tocsr()
    graph.eliminate_zeros()
    starts = np.repeat(np.arange(n), np.diff(graph.indptr))
    density = graph.sum(axis=1) ** alpha
    graph.data /= density[starts] * density[graph.indices]
    degrees = graph.sum(axis=1)
    graph.data /= np.sqrt(degrees[starts] * degrees[graph.indices])
    pieces = connected_components(graph, directed=False)[1]
    ranks = np.argsort(np.argsort(-np.bincount(pieces), kind="stable"))
    return Walk(graph, degrees, ranks[pieces], nodes)


def _extended(walk: Walk, marks: np.ndarray, features: np.ndarray) -> Steps[Walk]:
    """The walk on `marks`, with every point placed among its nearest ones by inverse squared distance."""
    near, squares = yield from nearest(marks, _BLENDED_NODES, features)
    near = walk.nodes[near]
    shares = (walk.pieces[near] == walk.pieces[near[:, :1]]) / np.maximum(squares, 1e-12 * squares.mean())
    shares /= shares.sum(axis=1, keepdims=True)
    starts = np.arange(len(near) + 1) * _BLENDED_NODES
    blend = sparse.csr_array((shares.ravel(), near.ravel(), starts), (len(near), len(walk.degrees)))
    return replace(walk, nodes=near[:, 0], blend=blend)


def spectrum_of(walk: Walk, n_comps: int) -> Steps[Spectrum]:
    """A graph in c pieces has the eigenvalue 1 c times; its first c - 1 components then only tell pieces apart."""
    sizes = np.bincount(walk.pieces[walk.nodes])
    if len(sizes) > MOST_PIECES:
        raise ValueError(
            f"The graph of neighbours is disconnected, in {len(sizes)} pieces. Raise n_neighbors or the bandwidth."
        )
    masses = np.bincount(walk.pieces, walk.degrees) / walk.degrees.sum()
    members = walk.pieces[:, None] == np.arange(len(masses))
    root = np.sqrt(walk.degrees / walk.degrees.sum())[:, None]
    with serial_blas():
        known = root * members / np.sqrt(masses) @ np.linalg.qr(np.c_[np.sqrt(masses), np.eye(len(masses))])[0]
    values, vectors = np.ones(len(masses)), known
    if (count := min(n_comps + 1, len(known)) - len(masses)) > 0:
        slow, modes = yield from slowest_modes(walk.matrix, known, count)
        values, vectors = np.r_[values, slow], np.c_[known, modes]
    vectors = (vectors * signs_of(vectors))[:, : n_comps + 1]
    return Spectrum(values[: n_comps + 1], vectors[walk.nodes] if walk.blend is None else walk.blend @ vectors, sizes)


def plain_map(
    features: np.ndarray, n_comps: int, sigma: float | None, bandwidth: float, alpha: float, seed: int
) -> Steps[Spectrum]:
    """One Gaussian kernel over all pairs of landmarks, whose modes are extended to any other points."""
    _distinct(features)
    features = features - features.mean(axis=0)
    marks = features[sample_rows(len(features), PLAIN_LANDMARKS, np.random.default_rng(seed))]
    matrix = yield from distance_table(marks, marks, "Measuring distances")
    np.fill_diagonal(matrix, 0)
    if sigma is None:
        squares = matrix[:: 1 + len(marks) // 500]
        sigma = float(np.sqrt(np.median(squares[squares > 1e-12 * squares.max()]))) / 2
    sigma *= bandwidth
    density = gaussian(matrix, 2 * sigma**2).sum(axis=1) ** alpha
    with serial_blas():
        degrees = matrix @ (1 / density) / density
    factors = 1 / (density * np.sqrt(degrees))
    matrix *= factors
    matrix *= factors[:, None]
    if (alone := int((matrix.diagonal() > 1 - 1e-8).sum())) > 0:
        raise _too_narrow(sigma, f"{alone} of the points cannot reach any other")
    root = np.sqrt(degrees / degrees.sum())[:, None]
    values, modes = yield from slowest_modes(matrix, root, min(n_comps, len(marks) - 1))
    if values[0] > 1 - 1e-9:
        raise _too_narrow(sigma, "the walk never passes between some groups of points")
    found = Spectrum(np.r_[1, values], np.c_[root, modes], np.array([len(features)]), sigma)
    if len(marks) < len(features):
        # A mode of eigenvalue 0 cannot be extended, and weighs nothing in the map.
        targets = np.c_[np.ones(len(marks)), modes / root / np.where(values > 1e-12, values, np.inf)]

        def extend(rows: slice) -> np.ndarray:
            weights = gaussian(squared_distances(features[rows], marks), 2 * sigma**2)
            sums = weights @ (targets / density[:, None])
            return sums / sums[:, :1] * np.sqrt(sums[:, :1] / weights.sum(axis=1, keepdims=True) ** alpha)

        vectors = yield from by_blocks(extend, len(features), "Placing points")
        found = replace(found, vectors=vectors / np.linalg.norm(vectors[:, 0]))
    return replace(found, vectors=found.vectors * signs_of(found.vectors))


def _too_narrow(sigma: float, sign: str) -> ValueError:
    return ValueError(
        f"At a kernel width of {sigma:.3g} the graph is disconnected: {sign}. "
        "Raise the bandwidth, or use the adaptive kernel."
    )


def _distinct(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    rows = np.ascontiguousarray(features + 0.0)
    _, first, nodes = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    if len(first) < 3:
        raise ValueError(f"Only {len(first)} of the {len(rows)} points are distinct; a diffusion map needs 3.")
    return rows[first], nodes
