"""From too many clusters to q, by joining those that are most alike."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

# Means this many standard deviations apart make two peaks. Closer ones make one.
_DISTINCT = 2.0
# A cluster whose units' weights add up to less than this is joined to another so much the sooner.
_ENOUGH_WEIGHT = 5.0
# A cluster hides two if its variance along some axis is this many times what noise would give.
_STRETCHED = 1.5
# The log of the odds for another cluster, from a unit's own features, that is beyond doubt.
_PLAIN = 10.0


def contrasts(features: np.ndarray, typical: float) -> np.ndarray:
    """Centred features drawn in towards a sphere, so that the kind of difference counts for more than its strength.

    Otherwise the most distinctive tissue is cut into shades before fainter domains get a cluster. Features much
    shorter than `typical` keep their proportions.
    """
    return features / np.sqrt((features**2).sum(axis=1, keepdims=True) + typical**2)


class Merger:
    """Joins the clusters whose contrasts are closest, sooner if their unsmoothed features hardly differ.

    Smoothing makes such clusters: patches of noise, and the halo around a thin domain.
    """

    def __init__(self, features: np.ndarray, smooth: np.ndarray) -> None:
        typical = float(np.median(np.linalg.norm(smooth, axis=1)) + 1e-6 * features.std())
        self._views = [(view, view.T @ view) for view in (contrasts(smooth, typical), features)]

    def merged(self, labels: np.ndarray, weights: np.ndarray, q: int) -> np.ndarray:
        """At most q clusters. `weights` are the t model's, and are low for outliers."""
        labels = self._joined(labels, weights, q)
        hidden = self._hidden_cluster(labels)
        return self._joined(np.where(hidden, q, labels), weights, q) if hidden.any() else labels

    def _joined(self, labels: np.ndarray, weights: np.ndarray, q: int) -> np.ndarray:
        """Size counts only for a handful of units, whose mean lies far from all others if they are merely noisy.

        Beyond that it plays no part: Ward's rule would rather halve a large cluster than keep a small one.
        """
        labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
        sizes, support = np.bincount(labels), np.bincount(labels, weights)
        means = np.stack([np.matmul(*_standardised(view, moment, labels, sizes)) for view, moment in self._views])
        groups = np.arange(len(sizes))
        while len(sizes) > q:
            contrast, own = (cdist(view, view) for view in means)
            trust = np.minimum(np.minimum.outer(support, support) / _ENOUGH_WEIGHT, 1)
            gaps = contrast * np.minimum(own / _DISTINCT, 1) ** 2 * trust
            np.fill_diagonal(gaps, np.inf)
            kept, gone = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
            means[:, kept] = np.average(means[:, [kept, gone]], axis=1, weights=sizes[[kept, gone]])
            sizes[kept] += sizes[gone]
            support[kept] += support[gone]
            means, sizes, support = np.delete(means, gone, axis=1), np.delete(sizes, gone), np.delete(support, gone)
            groups = np.where(groups == gone, kept, groups - (groups > gone))
        return groups[labels]

    def _hidden_cluster(self, labels: np.ndarray) -> np.ndarray:
        """If two clusters hardly differ, the units that could make better use of one: half of a stretched cluster.

        Small structures often share a cluster of the rough map, while their halos have their own.
        """
        (features, moment), sizes = self._views[1], np.bincount(labels)
        means, whitening = _standardised(features, moment, labels, sizes)
        hidden, most = np.zeros(len(labels), bool), _STRETCHED
        if not (pdist(means @ whitening) < _DISTINCT).any():
            return hidden
        for k, size in enumerate(sizes):
            members = labels == k
            residuals = (features[members] - means[k]) @ whitening
            variances, axes = np.linalg.eigh(residuals.T @ residuals / size)
            # The divisor is the largest variance that noise gives so few units (Marchenko and Pastur).
            if (stretch := variances[-1] / (1 + np.sqrt(len(axes) / size)) ** 2) > most:
                hidden, most = members, stretch
                hidden[members.nonzero()] = residuals @ axes[:, -1] > 0
        return hidden

    def misplaced(self, labels: np.ndarray) -> np.ndarray:
        """The units whose unsmoothed features plainly belong to another cluster."""
        (features, moment), sizes = self._views[1], np.bincount(labels)
        means, whitening = _standardised(features, moment, labels, np.maximum(sizes, 1))
        slopes = means @ whitening @ whitening.T
        scores = slopes @ features.T - (slopes * means).sum(axis=1, keepdims=True) / 2
        return scores[sizes > 0].max(axis=0) - scores[labels, np.arange(len(labels))] > _PLAIN


def _standardised(
    features: np.ndarray, moment: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The clusters' means, and the matrix that puts them in units of the spread within clusters."""
    means = sparse.csc_array((1 / sizes[labels], labels, np.arange(len(labels) + 1))) @ features
    within = moment - means.T * sizes @ means + (1e-6 * moment.diagonal().mean() + 1e-30) * np.eye(len(moment))
    return means, np.linalg.inv(np.linalg.cholesky(within / len(labels))).T
