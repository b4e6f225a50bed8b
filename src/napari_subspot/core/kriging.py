"""From a value for each spot to a value for each subspot, by local kriging.

A spot's value is the mean of a field over its subspots, plus sampling noise. The field has a smooth part with
an exponential covariance, and a fine part, the single cells, that hardly reaches beyond one spot.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from .geometry import stack_tables
from .lattice import Lattice

# Distances are in pitches. Rough variance is the fine part's plus the noise's, relative to the smooth part's.
_REACH = 2.3
_FINE_RANGE = 0.15
_RANGES = (1.0, 2.0, 4.0)
_ROUGHNESS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 13.0, 40.0)
_SHAPES = list(product(_RANGES, _ROUGHNESS))
_FINE_SHARES = np.linspace(0, 0.75, 4)

_FITTED_SPOTS = 4000
_BLOCK_VALUES = 2_000_000


class Kriging:
    """For the spots of lattices of one kind, end to end. Values are (spots, columns) and centred."""

    def __init__(self, lattices: Sequence[Lattice], parts: int) -> None:
        basis, self.parts = lattices[0].regular_basis, parts
        steps = np.indices((7, 7)).reshape(2, -1).T - 3
        distance = np.linalg.norm(steps @ basis, axis=1)
        steps = steps[np.argsort(distance, kind="stable")][: (distance < _REACH).sum()]
        self.near = stack_tables([lattice.units_at(steps) for lattice in lattices])
        """Each spot's surroundings, itself first, and -1 where there is no spot."""

        # Spots with the same neighbours missing share their weights.
        codes = (self.near >= 0) @ (1 << np.arange(len(steps)))
        _, first, self._pattern = np.unique(codes, return_index=True, return_inverse=True)
        self._present = self.near[first] >= 0
        points = (steps[:, None] + lattices[0].part_centres(parts)).reshape(-1, 2) @ basis
        self._distances = cdist(points, points).reshape(len(steps), parts, len(steps), parts)
        self._weights: dict[tuple[int, int], np.ndarray] = {}

        # For each shape, the weights whose sum is a spot's error when it is told from its neighbours.
        self._contrasts = np.ones((len(_SHAPES), len(steps)))
        for shape, (length, roughness) in enumerate(_SHAPES):
            between = self._covariance(length)[0] + roughness * np.eye(len(steps))
            self._contrasts[shape, 1:] = -np.linalg.solve(between[1:, 1:], between[1:, 0])
        self._scales = np.array(
            [
                self._covariance(length)[0] @ c @ c + g * c @ c
                for (length, g), c in zip(_SHAPES, self._contrasts, strict=True)
            ]
        )

    def fit(self, values: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
        """For each column, the shape that best predicts hidden spots, and the fine part's share of its roughness.

        `noise` is each column's sampling variance. Where that is unknown, half the roughness is taken as noise.
        """
        complete = (self.near >= 0).all(axis=1)
        near = self.near[complete] if complete.sum() >= 50 else self.near
        near = near[:: -(-len(near) // _FITTED_SPOTS)]
        padded = np.pad(values.T.astype(np.float32), ((0, 0), (0, 1)))
        errors = np.array([self._errors(column[near]) for column in padded]).reshape(-1, len(_SHAPES))
        shapes = errors.argmin(axis=1)
        rough = errors.min(axis=1) / self._scales[shapes] * np.array(_SHAPES)[shapes, 1]
        share = np.full(len(shapes), 0.5) if noise is None else 1 - noise / np.maximum(rough, 1e-30)
        return np.c_[shapes, np.abs(share[:, None] - _FINE_SHARES).argmin(axis=1)]

    def predict(self, values: np.ndarray, models: np.ndarray) -> np.ndarray:
        """(spots, parts + 1, columns): the subspots, and last the spot as told from its neighbours alone."""
        padded = np.pad(values.astype(np.float32), ((0, 1), (0, 0)))
        predicted = np.empty((len(values), self.parts + 1, values.shape[1]), np.float32)
        for model in np.unique(models, axis=0):
            columns = np.flatnonzero((models == model).all(axis=1))
            weights, chosen = self._weights_for(*map(int, model)), padded[:, columns]
            for block in self._blocks(len(columns)):
                predicted[block, :, columns] = weights[self._pattern[block]] @ chosen[self.near[block]]
        return predicted

    def _errors(self, around: np.ndarray) -> np.ndarray:
        return ((self._contrasts @ (around.T @ around)) * self._contrasts).sum(axis=1) / len(around)

    def _blocks(self, n_columns: int) -> Iterator[slice]:
        size = max(1, _BLOCK_VALUES // (self.near.shape[1] * max(n_columns, self.parts)))
        return (slice(start, start + size) for start in range(0, len(self.near), size))

    def _covariance(self, length: float) -> tuple[np.ndarray, np.ndarray]:
        """Between the surrounding spots, and from them to the middle one's subspots, at a spot variance of 1."""
        to_parts = np.exp(-self._distances / length).mean(axis=1)
        between = to_parts.mean(axis=2)
        return between / between[0, 0], to_parts[:, 0] / between[0, 0]

    def _weights_for(self, shape: int, fine: int) -> np.ndarray:
        """(patterns, parts + 1, surroundings)"""
        if (shape, fine) not in self._weights:
            (length, roughness), share = _SHAPES[shape], _FINE_SHARES[fine]
            smooth, cells = self._covariance(length), self._covariance(_FINE_RANGE)
            identity = np.eye(self.near.shape[1])
            between = smooth[0] + roughness * (share * cells[0] + (1 - share) * identity)
            targets = np.c_[smooth[1] + roughness * share * cells[1], identity[0]]
            both = self._present[:, :, None] & self._present[:, None]
            weights = np.linalg.solve(np.where(both, between, identity), targets * self._present[:, :, None])
            # The middle spot's row of the inverse covariance gives its prediction from the others.
            weights[:, :, -1] = identity[0] - weights[:, :, -1] / weights[:, :1, -1]
            self._weights[shape, fine] = np.ascontiguousarray(weights.swapaxes(1, 2), np.float32)
        return self._weights[shape, fine]
