"""What replicate factorisations agree on. Their programs come as (replicates, k, genes), of unit length."""

from dataclasses import dataclass

import numpy as np

from .jit import kernel

_KMEANS_STARTS = 10
_NEIGHBOURHOOD = 0.3


@dataclass(frozen=True)
class Agreement:
    clusters: np.ndarray
    """(replicates, k): the consensus program that each belongs to, or -1 if it was left out."""
    reproducibility: float
    silhouette: float

    def medians(self, programs: np.ndarray) -> np.ndarray | None:
        """(k, genes), unless some cluster is empty or its members share no gene."""
        members = [programs[self.clusters == cluster] for cluster in range(programs.shape[1])]
        if not all(map(len, members)):
            return None
        medians = np.array([np.median(rows, axis=0) for rows in members])
        return medians if medians.any(axis=1).all() else None


def of_good_replicates(programs: np.ndarray, seed: int) -> Agreement:
    """Couturier: keep the replicates that have one program in each cluster."""
    products = inner_products(programs)
    clusters, good = _good_replicates(programs, products, seed)
    return Agreement(np.where(good[:, None], clusters, -1), float(good.mean()), _silhouette(products, clusters))


def of_close_programs(programs: np.ndarray, max_distance: float, seed: int) -> Agreement:
    """Kotliar: keep the programs that others lie close to, whichever replicates they come from."""
    n_replicates, k, _ = programs.shape
    products = inner_products(programs)
    nearest = np.sort(distances(products), axis=1)[:, 1 : 1 + int(_NEIGHBOURHOOD * n_replicates)]
    kept = np.flatnonzero((nearest.mean(axis=1) < max_distance) & programs.any(axis=2).ravel())
    clusters = np.full(n_replicates * k, -1)
    if len(kept) >= k:
        clusters[kept] = capped_kmeans(products[np.ix_(kept, kept)], k, len(kept), seed)
    silhouette = _silhouette(products, capped_kmeans(products, k, len(products), seed))
    good = _good_replicates(programs, products, seed)[1]
    return Agreement(clusters.reshape(n_replicates, k), float(good.mean()), silhouette)


def inner_products(programs: np.ndarray) -> np.ndarray:
    rows = programs.reshape(-1, programs.shape[-1]).astype(float)
    return rows @ rows.T


def distances(products: np.ndarray) -> np.ndarray:
    squares = products.diagonal()
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))


def capped_kmeans(products: np.ndarray, k: int, cap: int, seed: int) -> np.ndarray:
    """The best of several k-means of rows known by their inner products, with at most `cap` in a cluster."""
    rng, squares, apart = np.random.default_rng(seed), products.diagonal(), distances(products) ** 2
    results = []
    for _ in range(_KMEANS_STARTS):
        costs, total = apart[:, _spread_seeds(apart, k, rng)], np.inf
        while True:
            labels = _assign(np.argsort(costs, axis=None, kind="stable"), k, cap)
            shares = np.eye(k)[labels]
            shares /= np.maximum(shares.sum(axis=0), 1)
            towards = products @ shares
            costs = squares[:, None] - 2 * towards + (shares * towards).sum(axis=0)
            previous, total = total, costs[np.arange(len(labels)), labels].sum()
            results.append((total, labels))
            if total >= previous - 1e-12:
                break
    return min(results, key=lambda result: result[0])[1]


def _good_replicates(programs: np.ndarray, products: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    n_replicates, k, _ = programs.shape
    # With no spare place, a duplicated program would be pushed into the vacant cluster and look good.
    clusters = capped_kmeans(products, k, n_replicates + 1, seed).reshape(n_replicates, k)
    return clusters, (np.sort(clusters) == np.arange(k)).all(axis=1) & (programs.max(axis=2) > 0).all(axis=1)


def _spread_seeds(apart: np.ndarray, k: int, rng: np.random.Generator) -> list[int]:
    """k-means++, taking the best of a few draws each time."""
    seeds = [int(rng.integers(len(apart)))]
    nearest = apart[seeds[0]] + 1e-30
    for _ in range(k - 1):
        draws = rng.choice(len(apart), 4, p=nearest / nearest.sum())
        seeds.append(int(draws[np.minimum(nearest, apart[draws]).sum(axis=1).argmin()]))
        nearest = np.minimum(nearest, apart[seeds[-1]] + 1e-30)
    return seeds


def _silhouette(products: np.ndarray, clusters: np.ndarray) -> float:
    from sklearn.metrics import silhouette_score

    if len(np.unique(clusters)) < 2:
        return float("nan")
    return float(silhouette_score(distances(products), clusters.ravel(), metric="precomputed"))


@kernel
def _assign(pairs: np.ndarray, k: int, cap: int) -> np.ndarray:
    """Go through (row, cluster) pairs, closest first, placing each row in a cluster that still has room."""
    labels, sizes = np.full(len(pairs) // k, -1), np.zeros(k, np.int64)
    for pair in pairs:
        row, cluster = pair // k, pair % k
        if labels[row] < 0 and sizes[cluster] < cap:
            labels[row] = cluster
            sizes[cluster] += 1
    return labels
