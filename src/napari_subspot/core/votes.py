"""Labels from the nearest labelled points."""

import numpy as np

from .nearest import nearest
from .steps import Steps


def vote(known: np.ndarray, labels: np.ndarray, queries: np.ndarray, k: int) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Each query's commonest label among its `k` nearest, and that label's share. The nearest breaks a tie."""
    neighbours, _ = yield from nearest(known, min(k, len(known)), queries)
    votes = labels[neighbours]
    support = np.column_stack([(votes == voter[:, None]).sum(axis=1) for voter in votes.T])
    return votes[np.arange(len(votes)), support.argmax(axis=1)], support.max(axis=1) / votes.shape[1]
