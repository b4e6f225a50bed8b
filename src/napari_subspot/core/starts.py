"""Starting labels. scikit-learn's versions take longer to import and run than a slider may wait."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from .smoothing import smoothed

# A start is only a rough guess, so a large section is fitted on a sample.
_SAMPLE = 5000
_SMALLEST_CLUSTER = 3


def start_labels(features: np.ndarray, q: int, kind: str, rng: np.random.Generator) -> np.ndarray:
    """Labels from k-means, or from a Gaussian mixture with one covariance (mclust's EEE) that it starts."""
    sample = features if len(features) <= _SAMPLE else features[rng.choice(len(features), _SAMPLE, replace=False)]
    columns = np.ascontiguousarray(sample.T, np.float32)
    slopes, offsets = _kmeans(columns, q, rng)
    if kind == "mixture":
        slopes, offsets = _mixture(columns, slopes, offsets)
    return (features @ slopes.T + offsets).argmax(axis=1)


def _kmeans(columns: np.ndarray, q: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Both fits return the slopes and offsets of linear scores, whose largest gives the label."""
    n = columns.shape[1]
    lengths = (columns**2).sum(axis=0)
    seeds, gap = [], np.full(n, np.inf, np.float32)
    candidates = rng.integers(n, size=1)
    for _ in range(q):
        # Greedy k-means++: of a few draws weighted by squared distance, keep the one that helps most.
        gaps = np.clip(lengths - 2 * columns[:, candidates].T @ columns + lengths[candidates, None], 0, gap)
        best = gaps.sum(axis=1).argmin()
        seeds.append(candidates[best])
        gap = gaps[best]
        running = np.cumsum(gap, dtype=float)
        candidates = np.searchsorted(running, rng.random(4) * running[-1]).clip(max=n - 1)
    means = columns[:, seeds].T
    for _ in range(15):
        scores = means @ columns - (means**2).sum(axis=1, keepdims=True) / 2
        members = (scores == scores.max(axis=0)).astype(np.float32)
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes > 0, members @ columns.T / np.maximum(sizes, 1), means)
    return means, -(means**2).sum(axis=1) / 2


def _mixture(columns: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    d, n = columns.shape
    moment = columns.astype(float) @ columns.T / n
    moment += 1e-5 * np.trace(moment) / d * np.eye(d)
    scores = slopes @ columns + offsets[:, None]
    shares = (scores == scores.max(axis=0)).astype(np.float32)
    for _ in range(40):
        shares /= shares.sum(axis=0)
        sizes = shares.sum(axis=1, dtype=float) + 1e-6
        means = shares @ columns.T / sizes[:, None]
        slopes = np.linalg.solve(moment - means.T * (sizes / n) @ means, means.T).T
        offsets = np.log(sizes) - (slopes * means).sum(axis=1) / 2
        scores = slopes.astype(np.float32) @ columns + offsets.astype(np.float32)[:, None]
        shares = np.exp(np.maximum(scores - scores.max(axis=0), -40))
    return slopes, offsets


def refilled(features: np.ndarray, labels: np.ndarray, q: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Refill each cluster that has all but emptied. Given the units' `weights`, an outlier counts as half a unit."""
    sizes = np.bincount(labels, None if weights is None else weights.clip(0.5, 1), minlength=q)
    for k in np.flatnonzero(sizes < min(_SMALLEST_CLUSTER, len(labels) // (4 * q) + 1)):
        labels = _split_worst(features, labels, int(k))
    return labels


def _split_worst(features: np.ndarray, labels: np.ndarray, vacant: int, pinned: np.ndarray | None = None) -> np.ndarray:
    """Give `vacant` one half of the cluster with the most scatter, cut across its longest axis.

    It is the half with fewer pinned spots.
    """
    used = np.unique(labels)
    worst = used[np.argmax([features[labels == k].var(axis=0).sum() * (labels == k).sum() for k in used])]
    members = np.flatnonzero(labels == worst)
    centred = features[members] - features[members].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    labels = labels.copy()
    half = along > np.median(along)
    if pinned is not None and pinned[members[half]].sum() > pinned[members[~half]].sum():
        half = ~half
    labels[members[half]] = vacant
    return labels


def pinned_start(
    features: np.ndarray, neighbours: np.ndarray, pins: np.ndarray, q: int, rng: np.random.Generator
) -> np.ndarray:
    """Grow each pinned label along the tissue, over small changes of expression sooner than large ones.

    `pins` is -1 where a spot is free. Labels that nobody pinned are split off afterwards.
    """
    smooth = smoothed(smoothed(features, neighbours), neighbours)
    pinned = np.flatnonzero(pins >= 0)
    n_pinned = int(pins.max()) + 1
    means = np.array([smooth[pins == k].mean(axis=0) for k in range(n_pinned)])
    residuals = smooth[pinned] - means[pins[pinned]]
    spread = residuals.T @ residuals + len(features.T) * np.cov(smooth.T) / 4
    white = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(spread) / (len(pinned) + len(features.T)))).T
    misfit = cdist(smooth @ white, means @ white, "sqeuclidean")
    unit, side = np.nonzero(neighbours >= 0)
    other = neighbours[unit, side]
    distance = np.empty_like(misfit)
    for k in range(n_pinned):
        cost = (1 + misfit[other, k] - misfit[other].min(axis=1)) * rng.uniform(0.5, 1.5, len(unit))
        graph = sparse.csr_array((cost, (unit, other)), (len(features),) * 2)
        distance[:, k] = dijkstra(graph, indices=np.flatnonzero(pins == k), min_only=True)
    # Islands that no pin reaches go by their expression alone.
    labels = np.where(np.isfinite(distance).any(axis=1), distance.argmin(axis=1), misfit.argmin(axis=1))
    for vacant in range(n_pinned, q):
        labels = _split_worst(smooth, labels, vacant, pins >= 0)
    return np.where(pins >= 0, pins, labels)
