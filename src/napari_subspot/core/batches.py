"""Removing the batch effect between sections: one shift each, measured between spots that are alike.

A factor on each gene is nearly a shift of log-scale features. Centring would also find it, but only if the
sections held the same shares of each domain. Mutual nearest neighbours leave out what one section alone has.
"""

import numpy as np

from .landmarks import sample_rows, squared_distances
from .steps import Progress, Steps
from .threads import parallel_map

_SAMPLE = 1500
_ROUNDS = 25
# Pairs are chosen for being close, so their difference understates the shift that is left.
_OVERSHOOT = 1.8
_FEWEST_SPOTS = 20


def correct_batches(features: np.ndarray, sections: np.ndarray) -> Steps[np.ndarray]:
    """`features` with each section moved onto those larger than it. `sections` has a code for each row.

    Distances within a section do not change. The largest section stays where it is, and so does any that is
    too small to be measured. With one section, `features` itself is returned.
    """
    codes, first, sizes = np.unique(sections, return_index=True, return_counts=True)
    if len(codes) < 2:
        return features
    largest, *others = (np.flatnonzero(sections == code) for code in codes[np.lexsort((first, -sizes))])
    corrected, rng = features.astype(float), np.random.default_rng(0)
    placed = largest
    for done, rows in enumerate(others):
        if len(rows) >= _FEWEST_SPOTS:
            yield Progress("Matching sections", done / len(others))
            fixed, moving = (corrected[own[sample_rows(len(own), _SAMPLE, rng)]] for own in (placed, rows))
            corrected[rows] += _shift(fixed, moving)
            placed = np.r_[placed, rows]
    return corrected


def _shift(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Searched from two guesses, equal means and no batch effect. The one that pairs more spots wins."""
    apart = fixed.mean(axis=0) - moving.mean(axis=0)
    scale = float(fixed.std(axis=0).max()) or 1.0
    fixed, moving = (((points - points.mean(axis=0)) / scale).astype(np.float32) for points in (fixed, moving))

    def search(shift: np.ndarray) -> tuple[int, np.ndarray]:
        for left in reversed(range(_ROUNDS)):
            gaps = _mutual_gaps(fixed, moving + shift.astype(np.float32))
            shift = shift + gaps.mean(axis=0) * (_OVERSHOOT if left > 1 else 1)
        return len(gaps), shift

    _, shift = max(parallel_map(search, [np.zeros(len(apart)), -apart / scale]), key=lambda found: found[0])
    return apart + shift * scale


def _mutual_gaps(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The differences between points that are each other's nearest. There is always one such pair."""
    squares = squared_distances(fixed, moving)
    partners = squares.argmin(axis=1)
    mutual = np.flatnonzero(squares[np.arange(len(fixed)), partners] == squares.min(axis=0)[partners])
    # Identical points all tie for one partner, and count once.
    partners, first = np.unique(partners[mutual], return_index=True)
    return fixed[mutual[first]] - moving[partners]
