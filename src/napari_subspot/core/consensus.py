"""One answer from several chains, whose labels mean different things until they are matched."""

import numpy as np

from .labels import best_match

# Fitted to simulated sections, whose truth is known.
_SHARPNESS = 1.5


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
    typical = pooled = frequencies[np.argmax(agreement)]
    for _ in range(2):
        pooled = np.mean([chain[best_match(pooled @ chain.T)] for chain in frequencies], axis=0)
    labels = pooled.argmax(axis=0)

    # A vote can erase a cluster that each chain puts somewhere else. Keep the typical chain's, at low confidence.
    own = typical.argmax(axis=0)
    sizes, own_sizes = np.bincount(labels, minlength=q), np.bincount(own, minlength=q)
    return pooled, np.where((sizes < own_sizes / 4)[own], own, labels)


def chance_of_being_right(share: np.ndarray) -> np.ndarray:
    """From a label's share of the vote.

    Each chain errs partly in its own way, so the majority is right more often than the typical chain agrees with it.
    """
    return share**_SHARPNESS / (share**_SHARPNESS + (1 - share) ** _SHARPNESS)
