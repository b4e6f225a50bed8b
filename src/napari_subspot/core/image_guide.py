"""The image as a guide inside a spot, trusted as far as it predicts spots that it was not fitted to."""

import numpy as np
from scipy import ndimage

N_IMAGE_FEATURES = 5

_PIXELS_PER_PITCH = 16
_N_FOLDS = 5
# A relation counts for nothing until its held-out correlation is this many standard errors above zero.
_LEAST_EVIDENCE = 3.5


def image_features(pixels: np.ndarray, points: np.ndarray, pitch: float) -> np.ndarray:
    """Stain densities, dark specks and texture around each (row, column) point, standardised."""
    shrink = max(1, int(pitch / _PIXELS_PER_PITCH))
    height, width = pixels.shape[0] // shrink, pixels.shape[1] // shrink
    if min(height, width) < 2:
        return np.zeros((len(points), N_IMAGE_FEATURES))
    density = -np.log((np.arange(256, dtype=np.float32) + 4) / 259)
    stains = [density[pixels[: height * shrink, : width * shrink, channel]] for channel in range(3)]
    darkness = np.mean(stains, axis=0)
    planes = [*stains, darkness**2, np.hypot(*np.gradient(darkness))]
    places = ((points + 0.5) / shrink - 0.5).T
    features = np.empty((len(points), N_IMAGE_FEATURES))
    for column, plane in enumerate(planes):
        small = plane.reshape(height, shrink, width, shrink).mean(axis=(1, 3))
        smooth = ndimage.gaussian_filter(small, pitch / shrink / 7)
        features[:, column] = ndimage.map_coordinates(smooth, places, order=1, mode="nearest")
    return (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-4)


class ImageGuide:
    """Fits how a spot's difference from its neighbours follows the image's, to be applied within spots."""

    def __init__(self, features: np.ndarray, neighbours: np.ndarray) -> None:
        """`features` is (spots, parts, N_IMAGE_FEATURES), with the spots in order along the lattice."""
        self.of_subspots = features.astype(np.float32)
        self.of_spots = self.of_subspots.mean(axis=1)
        self._neighbours = neighbours
        # Bands of the tissue, since neighbours share their differences.
        self._folds = np.array_split(np.arange(len(features)), _N_FOLDS)
        self._differences = self._from_neighbours(self.of_spots)
        self._grams = np.array([self._differences[fold].T @ self._differences[fold] for fold in self._folds])
        self._ridge = (1e-3 * np.trace(self._grams.sum(axis=0)) + 1e-9) * np.eye(features.shape[2])

    def fit(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients (features, columns), and each column's held-out correlation."""
        observed = self._from_neighbours(values)
        moments = np.array([self._differences[fold].T @ observed[fold] for fold in self._folds])
        gram, moment = self._grams.sum(axis=0) + self._ridge, moments.sum(axis=0)
        held_out = np.linalg.solve(gram - self._grams, moment - moments)
        agreement = (held_out * moments).sum(axis=(0, 1))
        size = (held_out * (self._grams @ held_out)).sum(axis=(0, 1)) + 1e-30
        correlation = agreement / np.sqrt(size * (observed**2).sum(axis=0) + 1e-30)
        evidence = np.maximum(correlation * np.sqrt(len(values)), _LEAST_EVIDENCE)
        trust = np.clip(agreement / size, 0, 1) * (1 - (_LEAST_EVIDENCE / evidence) ** 2)
        return (np.linalg.solve(gram, moment) * trust).astype(np.float32), correlation

    def _from_neighbours(self, values: np.ndarray) -> np.ndarray:
        present = self._neighbours >= 0
        total = np.zeros(values.shape)
        for side, there in zip(self._neighbours.T, present.T, strict=True):
            total += (values - values[side]) * there[:, None]
        return total / np.maximum(present.sum(axis=1, keepdims=True), 1)
