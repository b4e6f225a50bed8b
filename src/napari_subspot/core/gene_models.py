"""Three ways from spots' log expression to subspots'. Each also gives R² on spots that it did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .features import column_moments, principal_axes, variable_genes
from .image_guide import ImageGuide
from .kriging import Kriging
from .row_blocks import RowBlocks

_N_GENES = 2000
_N_COMPONENTS = 15


class Prediction(NamedTuple):
    values: np.ndarray
    """(subspots, columns)"""
    r2: np.ndarray


class Interpolation:
    """Kriging with the image as a covariate. Each section keeps its own mean."""

    def __init__(self, kriging: Kriging, guide: ImageGuide | None, section_sizes: Sequence[int]) -> None:
        self._kriging, self._guide, self._sizes = kriging, guide, np.array(section_sizes)

    def __call__(self, values: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        """(spots, parts + 1, columns), as from `Kriging.predict`."""
        means = np.add.reduceat(values, np.cumsum(self._sizes) - self._sizes, dtype=float) / self._sizes[:, None]
        means = means.astype(np.float32).repeat(self._sizes, axis=0)
        rest = values - means
        if self._guide:
            slopes, _ = self._guide.fit(rest)
            rest = rest - self._guide.of_spots @ slopes
        predicted = self._kriging.predict(rest, self._kriging.fit(rest, noise))
        predicted += means[:, None]
        if self._guide and slopes.any():
            predicted[:, :-1] += self._guide.of_subspots @ slopes
            predicted[:, -1] += self._guide.of_spots @ slopes
        return predicted


class KrigedGenes:
    """A gene is its share of the leading components, which pool many genes' evidence, plus a rest of its own.

    Each component, and each rest, is kriged with its own range and noise.
    """

    def __init__(self, interpolation: Interpolation, logged: sparse.csr_array, counts: sparse.csr_array) -> None:
        self._interpolation = interpolation
        mean, variance = column_moments(logged)
        genes = variable_genes(mean, variance, _N_GENES)
        n_components = min(_N_COMPONENTS, len(genes) // 2, logged.shape[0] // 4)
        logged, counts, mean = logged[:, genes], counts[:, genes], mean[genes]
        loadings = np.zeros((len(genes), 0))
        if n_components:
            loadings = principal_axes(RowBlocks.of(logged), mean, n_components)[1]
        self._scores = (logged @ loadings - mean @ loadings).astype(np.float32)
        self._to_slopes = np.linalg.pinv(self._scores, rtol=1e-4)
        self._noise = sampling_variance(logged, counts) @ loadings**2
        self._kriged = interpolation(self._scores, self._noise)

    @property
    def components(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the spots, and of all their parts."""
        return self._scores, np.concatenate(self._kriged[:, :-1])

    def predict(self, logged: sparse.csr_array, counts: sparse.csr_array) -> Prediction:
        values = logged.toarray()
        slopes = self._to_slopes @ (values - values.mean(axis=0))
        noise = np.maximum(sampling_variance(logged, counts) - self._noise @ slopes**2, 0)
        predicted = self._interpolation(values - self._scores @ slopes, noise) + self._kriged @ slopes
        return Prediction(predicted[:, :-1].reshape(-1, values.shape[1]), r_squared(values, predicted[:, -1]))


def sampling_variance(logged: sparse.csr_array, counts: sparse.csr_array) -> np.ndarray:
    """Of each column of `logged`, averaged over spots: the jackknife over its molecules."""
    molecules = np.maximum(counts.data, 1)
    loss = logged.data - np.log1p(np.expm1(logged.data) * (1 - 1 / molecules))
    return np.bincount(logged.indices, molecules * loss**2, logged.shape[1]) / logged.shape[0]


def linear(spots: np.ndarray, subspots: np.ndarray, values: np.ndarray) -> Prediction:
    """Least squares on the features."""
    design, centre = spots - spots.mean(axis=0), values.mean(axis=0)
    inverse = np.linalg.pinv(design)
    slopes = inverse @ (values - centre)
    leverage = (design * inverse.T).sum(axis=1, keepdims=True) + 1 / len(design)
    held_out = values - (values - centre - design @ slopes) / np.maximum(1 - leverage, 1e-6)
    return Prediction((subspots - spots.mean(axis=0)) @ slopes + centre, r_squared(values, held_out))


def boosted(spots: np.ndarray, subspots: np.ndarray, values: np.ndarray, seed: int) -> Prediction:
    """XGBoost as in the paper: depth 2, rate 0.03, and up to 500 rounds, chosen on a held-out third."""
    import xgboost

    settings = {"max_depth": 2, "eta": 0.03, "nthread": 1}
    held = np.random.default_rng(seed).permutation(len(spots)) < len(spots) / 3
    predicted, tested = [], []
    for column in values.T:
        train, test = (xgboost.DMatrix(spots[rows], column[rows], nthread=1) for rows in (~held, held))
        trial = xgboost.train(
            settings, train, 500, evals=[(test, "held")], early_stopping_rounds=10, verbose_eval=False
        )
        rounds = trial.best_iteration + 1
        tested.append(trial.predict(test, iteration_range=(0, rounds)))
        predicted.append(
            xgboost.train(settings, xgboost.DMatrix(spots, column, nthread=1), rounds).inplace_predict(subspots)
        )
    return Prediction(np.column_stack(predicted), r_squared(values[held], np.column_stack(tested)))


def r_squared(values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """0 for a constant column."""
    variance = values.var(axis=0)
    return 1 - np.divide(
        ((values - predicted) ** 2).mean(axis=0), variance, np.ones_like(variance), where=variance > 1e-12
    )
