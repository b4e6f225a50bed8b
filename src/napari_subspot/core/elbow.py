"""Where a falling curve stops falling."""

import numpy as np


def elbow(qs: np.ndarray, misfit: np.ndarray, trivial_gain: float) -> int:
    """The later of two elbows: the point furthest below the chord, and the last drop that dwarfs those after it.

    The first alone comes too early when one split, such as white against grey matter, outweighs the others.
    `trivial_gain` is what one more cluster must gain to count at all.
    """
    misfit = np.minimum.accumulate(misfit)
    gains = -np.diff(misfit) / np.diff(qs)
    if len(qs) < 3 or gains.max() < trivial_gain:
        return int(qs[np.argmin(misfit + trivial_gain * qs)])
    below_chord = np.interp(qs, qs[[0, -1]], misfit[[0, -1]]) - misfit
    contrast = [gains[i] / max(gains[i + 1 :].max(), trivial_gain) for i in range(len(gains) - 1)]
    sharp = [i + 1 for i, ratio in enumerate(contrast) if ratio > 2.5]
    return int(qs[max([int(below_chord.argmax()), *sharp])])
