"""Chains that are ready to run: the published model's, and the default's, which begin with a rough map."""

from collections.abc import MutableMapping
from dataclasses import dataclass

import numpy as np

from .chain import Chain
from .geometry import Graph
from .merging import Merger
from .model import FREE, Model
from .smoothing import NEIGHBOURS_SHARE, interior, smoothed
from .starts import pinned_start, refilled, start_labels
from .tiling import Tiling
from .wide_chain import WideChain

N_CHAINS = 24
# From this many units, a lone chain is shared out among the cores.
_FEWEST_WIDE = 30_000

_ROUGH_SWEEPS = 30
# The clusters beyond q that the chains' rough maps have, in turn.
_SPARE_CLUSTERS = (4, 2, 6, 3, 5, 1, 7, 8)
_UNITS_PER_CLUSTER = 10
# Below this δ the smoothing of features fades, so that δ = 0 ignores neighbours.
_FULL_DELTA = 2.0


@dataclass(frozen=True)
class Settings:
    q: int
    delta: float
    nu: float
    seed: int
    n_chains: int = N_CHAINS
    start: str = "mixture"
    shared_precision: bool = True
    n_sweeps: int | None = None


@dataclass
class ChainMaker:
    """Makes chains of the published model."""

    features: np.ndarray
    graph: Graph
    model: Model
    settings: Settings
    init: np.ndarray | None
    starts: MutableMapping
    pins: np.ndarray | None

    def __post_init__(self) -> None:
        self.tiling = Tiling.by_colour(self.graph.colours, self.graph.neighbours)
        self.packed = self.tiling.pack(self.features, np.float32)

    def new(self, number: int) -> Chain:
        start_seed, chain_seed = self.seeds(number, 2)
        q = self.settings.q
        return self.chain(self.packed, self.start(self.features, q, start_seed), q, chain_seed)

    def seeds(self, number: int, count: int) -> np.ndarray:
        return np.random.SeedSequence([self.settings.seed, number]).generate_state(count, np.uint64)

    def start(self, features: np.ndarray, q: int, seed: int) -> np.ndarray:
        rng, key = np.random.default_rng(seed), (type(self).__name__, q, self.settings.start, seed)
        if self.init is not None:
            return self.init
        if self.pins is not None:
            return pinned_start(self.features, self.graph.neighbours, self.pins, q, rng)
        if key not in self.starts:
            self.starts[key] = start_labels(features, q, self.settings.start, rng).astype(np.uint8)
        return self.starts[key]

    def chain(self, packed: np.ndarray, labels: np.ndarray, q: int, seed: int, held: np.ndarray | None = None) -> Chain:
        """The units that are `held` keep the labels that they start with."""
        kind = WideChain if self.settings.n_chains == 1 and len(labels) >= _FEWEST_WIDE else Chain
        chain = kind(self.tiling, packed, labels, q, self.model, seed, shared_precision=self.settings.shared_precision)
        fixed = np.full(len(labels), FREE) if held is None else np.where(held, labels, FREE)
        if self.pins is None:
            chain.pin(fixed)
        else:
            chain.pin(np.where(self.pins < 0, fixed, self.pins), _pin_strengths(self.pins, q))
        return chain


class TwoStageMaker(ChainMaker):
    """Makes chains that have drawn a rough map from smoothed features, and are free to redraw its borders.

    Smoothing finds faint domains but widens thin ones. The unsmoothed features put that right, and holding the
    interiors keeps them from pulling the map back to the noisier one that they favour alone.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        # Starts are kept between runs, so they do not depend on δ.
        self._smooth = smoothed(self.features, self.graph.neighbours)
        share = NEIGHBOURS_SHARE * min(self.settings.delta / _FULL_DELTA, 1)
        rough = self._smooth if share == NEIGHBOURS_SHARE else smoothed(self.features, self.graph.neighbours, share)
        self._rough = self.tiling.pack(rough, np.float32)
        self._merger = Merger(self.features, smoothed(rough, self.graph.neighbours, share))

    def new(self, number: int) -> Chain:
        start_seed, rough_seed, chain_seed = self.seeds(number, 3)
        q = self.settings.q
        # Pins say which domains are wanted, so then there is nothing to choose by merging.
        spare = _SPARE_CLUSTERS[number % len(_SPARE_CLUSTERS)] if self.pins is None else 0
        many = max(q, min(q + spare, len(self.features) // _UNITS_PER_CLUSTER))
        rough = self.chain(self._rough, self.start(self._smooth, many, start_seed), many, rough_seed)
        rough.run(_ROUGH_SWEEPS // 2)
        rough.clear_tally()
        n_tallied = len(rough.run(_ROUGH_SWEEPS // 2))
        labels = self.tiling.unpack(rough.tally.labels).argmax(axis=1)
        weights = self.tiling.unpack(rough.tally.weights) / n_tallied
        if many > q:
            labels = self._merger.merged(labels, weights, q)
        labels = refilled(self.features, labels, q, weights)
        held = interior(labels, self.graph.neighbours) & ~self._merger.misplaced(labels)
        return self.chain(self.packed, labels, q, chain_seed, held if self.settings.delta > 0 else None)


def _pin_strengths(pins: np.ndarray, q: int) -> np.ndarray:
    """A few scribbles must outvote thousands of spots, so a label's pins together count like a whole cluster."""
    strengths = np.maximum(len(pins) / q / np.maximum(np.bincount(pins + 1), 1), 1)
    return np.where(pins < 0, 1, strengths[pins + 1])
