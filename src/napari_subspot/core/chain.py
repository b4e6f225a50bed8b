"""One Markov chain of the spot model."""

import math

import numpy as np

from .model import FREE, TILE, Components, Model, State, Sums, Tally, Units
from .sweeps import run_sweeps
from .tiling import Tiling, lanes
from .unit_update import N_LANE_ROWS


class Chain:
    """Owns a chain's arrays. `features` are centred and packed, and chains may share them."""

    def __init__(
        self,
        tiling: Tiling,
        features: np.ndarray,
        labels: np.ndarray,
        q: int,
        model: Model,
        seed: int,
        *,
        shared_precision: bool = True,
    ) -> None:
        tiles, d, _ = features.shape
        groups = 1 if shared_precision else q
        neighbours, pull, filled = tiling.graph
        self.tiling, self.q = tiling, q
        self.model = Model(*map(float, model))
        self.seed = np.uint64(seed)
        self.sweeps = 0
        self.units = Units(
            features,
            neighbours,
            pull,
            filled,
            np.full((tiles, TILE), FREE, np.uint8),
            np.append(tiling.pack(labels, np.uint8), np.uint8(q)),
            tiling.pack(np.ones(len(labels)), np.float32),
        )
        self.components = Components(np.zeros((q, d)), np.tile(np.eye(d), (groups, 1, 1)))
        self.tally = Tally(lanes(tiles, q), lanes(tiles))
        self._sums = Sums(np.zeros(q), np.zeros(q), np.zeros((q, d)), np.zeros((groups, d, d)))
        self._scratch = (np.zeros((2, d, d)), np.zeros((q, d + 2)), lanes(d + 3 * q + 2 + N_LANE_ROWS))

    @property
    def state(self) -> State:
        return State(self.seed, self.model, self.units, self.components, self._sums, self.tally, *self._scratch)

    @property
    def labels(self) -> np.ndarray:
        return self.units.labels[self.tiling.slots]

    @labels.setter
    def labels(self, labels: np.ndarray) -> None:
        self.units.labels[self.tiling.slots] = labels

    def pin(self, labels: np.ndarray, strengths: np.ndarray | None = None) -> None:
        """Fix the labels that are not FREE. A unit of strength s counts as s units in the means and precisions."""
        self.units = self.units._replace(pinned=self.tiling.pack(labels, np.uint8, FREE))
        if strengths is not None:
            filled, weights = (self.tiling.pack(strengths, np.float32) for _ in range(2))
            self.units = self.units._replace(filled=filled, weights=weights)

    def run(self, n_sweeps: int) -> np.ndarray:
        """Sweep, add to the tally, and return each sweep's pseudo-log-likelihood."""
        fits = np.empty(n_sweeps)
        self._sweep(fits)
        self.sweeps += n_sweeps
        return fits + len(self.tiling.slots) * _log_normaliser(self.model.nu, self.units.features.shape[1])

    @property
    def totals(self) -> tuple[np.ndarray, ...]:
        """Everything that is tallied: labels, weights, then whatever a subclass adds."""
        return tuple(self.tally)

    def clear_tally(self) -> None:
        for total in self.totals:
            total.fill(0)

    def _sweep(self, fits: np.ndarray) -> None:
        run_sweeps(self.state, self.sweeps, fits)


def _log_normaliser(nu: float, d: int) -> float:
    if math.isinf(nu):
        return -d / 2 * math.log(2 * math.pi)
    return math.lgamma((nu + d) / 2) - math.lgamma(nu / 2) - d / 2 * math.log(nu * math.pi)
