"""From too many clusters to q, by joining those that are most alike."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def contrasts(features: np.ndarray) -> np.ndarray:
    """Centred features drawn in towards a sphere, so that the kind of difference counts for more than its strength.

    Otherwise the most distinctive tissue is cut into shades before fainter domains get a cluster.
    """
    squares = (features**2).sum(axis=1, keepdims=True)
    return features / np.sqrt(squares + np.median(squares) + 1e-9 * squares.mean())


def merged(features: np.ndarray, labels: np.ndarray, q: int) -> np.ndarray:
    """Join the clusters whose means are closest, in units of the spread within clusters, until at most q are left.

    Sizes play no part. Ward's rule would rather halve a large domain than keep a small one.
    """
    n, d = features.shape
    counts = np.bincount(labels)
    labels, sizes = (np.cumsum(counts > 0) - 1)[labels], counts[counts > 0].astype(float)
    means = sparse.csc_array((np.ones(n), labels, np.arange(n + 1))) @ features / sizes[:, None]
    total = features.T @ features
    within = total - means.T * sizes @ means + (1e-6 * np.trace(total) / d + 1e-30) * np.eye(d)
    means = np.linalg.solve(np.linalg.cholesky(within), means.T).T
    groups = np.arange(len(sizes))
    while len(sizes) > q:
        cost = cdist(means, means, "sqeuclidean")
        np.fill_diagonal(cost, np.inf)
        kept, gone = sorted(np.unravel_index(cost.argmin(), cost.shape))
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        means, sizes = np.delete(means, gone, axis=0), np.delete(sizes, gone)
        groups = np.where(groups == gone, kept, groups - (groups > gone))
    return groups[labels]
