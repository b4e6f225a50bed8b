"""From too many clusters to q, by joining those that are most alike."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def contrasts(features: np.ndarray, typical: float) -> np.ndarray:
    """Centred features drawn in towards a sphere, so that the kind of difference counts for more than its strength.

    Otherwise the most distinctive tissue is cut into shades before fainter domains get a cluster. Features much
    shorter than `typical` keep their proportions.
    """
    return features / np.sqrt((features**2).sum(axis=1, keepdims=True) + typical**2)


class Merger:
    """Two clusters are as close as the nearer of two distances between their means.

    On smoothed features, a sprinkling of odd cells is close to the domain around it. On unsmoothed ones, so is the
    halo that smoothing gives a thin domain. Both are in units of the smoothed spread within clusters.
    """

    def __init__(self, features: np.ndarray, smooth: np.ndarray) -> None:
        lengths = np.linalg.norm(smooth, axis=1)
        self._typical = float(np.median(lengths) + 1e-6 * features.std())
        self._own, self._smooth = features, contrasts(smooth, self._typical)
        self._moment = self._smooth.T @ self._smooth

    def merged(self, labels: np.ndarray, q: int) -> np.ndarray:
        """At most q clusters. Sizes play no part: Ward's rule would rather halve a large one than keep a small one."""
        counts = np.bincount(labels)
        labels, sizes = (np.cumsum(counts > 0) - 1)[labels], counts[counts > 0].astype(float)
        averaging = sparse.csc_array((1 / sizes[labels], labels, np.arange(len(labels) + 1)))
        smooth, own = averaging @ self._smooth, contrasts(averaging @ self._own, self._typical)
        within = self._moment - smooth.T * sizes @ smooth
        within += (1e-6 * self._moment.diagonal().mean() + 1e-30) * np.eye(len(within))
        means = np.stack([smooth, own]) @ np.linalg.inv(np.linalg.cholesky(within)).T
        groups = np.arange(len(sizes))
        while len(sizes) > q:
            gaps = np.minimum(*(cdist(view, view) for view in means))
            np.fill_diagonal(gaps, np.inf)
            kept, gone = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
            means[:, kept] = np.average(means[:, [kept, gone]], axis=1, weights=sizes[[kept, gone]])
            sizes[kept] += sizes[gone]
            means, sizes = np.delete(means, gone, axis=1), np.delete(sizes, gone)
            groups = np.where(groups == gone, kept, groups - (groups > gone))
        return groups[labels]
