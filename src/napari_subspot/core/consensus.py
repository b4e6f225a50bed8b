"""One answer from several chains, whose labels mean different things until they are matched."""

import numpy as np

from .labels import best_match

# Fitted to simulated sections, whose truth is known.
_SHARPNESS = 1.5
# A cluster with this many units stands as voted. One chain's version of it would depend more on the seed.
_CRUMBS = 20


def pool(frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (chains, q, units) label frequencies, the pooled (q, units) frequencies and the labels.

    Chains are matched to the most typical one, and then once more to their mean.
    """
    n_chains, q, _ = frequencies.shape
    if n_chains == 1:
        return frequencies[0], frequencies[0].argmax(axis=0)
    flat = frequencies.reshape(n_chains * q, -1)
    overlaps = (flat @ flat.T).reshape(n_chains, q, n_chains, q).swapaxes(1, 2)
    agreement = [
        sum(pair[np.arange(q), best_match(pair)].sum() for other, pair in enumerate(row) if other != chain)
        for chain, row in enumerate(overlaps)
    ]
    pooled = frequencies[np.argmax(agreement)]
    for _ in range(2):
        matched = np.stack([chain[best_match(pooled @ chain.T)] for chain in frequencies])
        pooled = matched.mean(axis=0)
    return pooled, _restored(pooled, matched)


def _restored(pooled: np.ndarray, matched: np.ndarray) -> np.ndarray:
    """The winners of the vote, which can leave mere crumbs of a cluster that the chains put in different places.

    Such a cluster is taken whole from the chain whose version has most votes per unit, and has low confidence.
    """
    labels, sizes = pooled.argmax(axis=0), matched.sum(axis=2)
    least = np.median(sizes, axis=0) / 2
    for k in np.flatnonzero(np.bincount(labels, minlength=len(pooled)) < np.minimum(least, _CRUMBS)):
        support = matched[:, k] @ pooled[k] / np.maximum(sizes[:, k], 1)
        chain = np.where(sizes[:, k] < min(least[k], _CRUMBS / 2), -1, support).argmax()
        labels[matched[chain].argmax(axis=0) == k] = k
    return labels


def chance_of_being_right(share: np.ndarray) -> np.ndarray:
    """From a label's share of the vote.

    Each chain errs partly in its own way, so the majority is right more often than the typical chain agrees with it.
    """
    return share**_SHARPNESS / (share**_SHARPNESS + (1 - share) ** _SHARPNESS)
