"""The coordinates in which the sampler works."""

import math
from dataclasses import dataclass

import numpy as np

# Mean variance of the principal components for which the priors on μ and Λ were chosen.
_PRIOR_SCALE = (1.0, 25.0)


@dataclass(frozen=True)
class Frame:
    """Centred, along principal axes, and of the priors' scale.

    The priors are isotropic, so turning the features changes nothing but the rounding. Axes without
    variance are dropped, which is what collinear features need.
    """

    centre: np.ndarray
    axes: np.ndarray
    scale: float

    @classmethod
    def of(cls, features: np.ndarray) -> "Frame":
        centre = features.mean(axis=0, dtype=float)
        centred = features - centre
        variances, axes = np.linalg.eigh(centred.T @ centred / len(features))
        if not variances[-1] > 1e-24 * (centre @ centre):
            raise ValueError("The features are the same in every spot, so there is nothing to cluster.")
        kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1]
        axes = axes[:, kept]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
        typical = variances[kept].mean()
        return cls(centre, axes, math.sqrt(np.clip(typical, *_PRIOR_SCALE) / typical))

    def enter(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) @ (self.axes * self.scale)

    def leave(self, inner: np.ndarray) -> np.ndarray:
        return inner @ (self.axes.T / self.scale) + self.centre
