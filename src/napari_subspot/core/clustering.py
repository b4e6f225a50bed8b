"""Spatial clustering of spots: from features and a graph to labels, weights and confidence."""

import math
from collections.abc import MutableMapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .chain import Chain
from .geometry import Graph
from .jit import is_compiled
from .labels import by_size, renumber
from .merging import Merger
from .model import FREE, Model
from .settle import Fit, Schedule, settle
from .smoothing import interior, smoothed
from .starts import pinned_start, split_worst, start_labels
from .steps import Progress, Steps, converted
from .sweeps import run_sweeps
from .threads import n_threads, parallel_map, serial_blas
from .tiling import Tiling
from .wide_chain import WideChain

N_CHAINS = 24
_ONE_CHAIN = Schedule(window=300, limit=6000)
_MANY_CHAINS = Schedule(window=20, limit=300)

# Large sections get fewer chains: as many as hold this many units between them, but no fewer than four.
_UNITS_IN_ALL = 500_000
_FEWEST_CHAINS = 4
# From this many units, a lone chain is shared out among the cores.
_FEWEST_WIDE = 30_000

_ROUGH_SWEEPS = 30
# The clusters beyond q that the chains' rough maps have, in turn.
_SPARE_CLUSTERS = (4, 2, 6, 3, 5, 1, 7, 8)
_UNITS_PER_CLUSTER = 10
_NEIGHBOURS_SHARE = 0.75
# Below this δ the smoothing of features fades, so that δ = 0 ignores neighbours.
_FULL_DELTA = 2.0

# Mean variance of the principal components for which the priors on μ and Λ were chosen.
_PRIOR_SCALE = (1.0, 25.0)

_SMALLEST_CLUSTER = 3
_PIN_SHARE = 1.0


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


@dataclass(frozen=True)
class Frame:
    """Coordinates in which the sampler works: centred, along principal axes, and of the priors' scale.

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


def model_for(delta: float, nu: float, shape: tuple[int, ...], *, shared_precision: bool = True) -> Model:
    """The published α = 1 leaves Λ's conditional improper when fewer units than features inform it."""
    n, d = shape
    return Model(delta, nu, alpha=1 if shared_precision and n >= d else d)


def cluster(
    features: np.ndarray,
    graph: Graph,
    settings: Settings,
    init: np.ndarray | None = None,
    starts: MutableMapping | None = None,
    pins: np.ndarray | None = None,
) -> Steps[Fit]:
    """`features` and `init` are in the graph's order, and so is the result. `starts` keeps starts for reuse.

    `pins` fixes some spots' labels, which are the first few of the q, and is -1 elsewhere. One chain is the
    published model. Several are a consensus, unless `init` says where they start.
    """
    yield Progress("Choosing starts", 0)
    single = settings.n_chains == 1
    with serial_blas():
        kind = _Chains if single or init is not None else _TwoStageChains
        source = kind(Frame.of(features).enter(features), graph, settings, init, {} if starts is None else starts, pins)
    if not is_compiled(run_sweeps):
        yield Progress("Preparing the sampler (slow only the first time)", 0)
        source.chain(source.packed, np.zeros(len(features), np.uint8), settings.q, 0).run(0)

    def glimpse() -> Fit:
        chain = parallel_map(source.new, [0])[0]
        fits = chain.run(10)
        weights = source.tiling.unpack(chain.tally.weights) / len(fits)
        return _numbered(Fit(chain.labels, weights, np.full(len(weights), np.nan), fits, 0, settled=False))

    yield Progress("Choosing starts", 0, glimpse)
    n_chains = min(settings.n_chains, max(_UNITS_IN_ALL // len(features), _FEWEST_CHAINS))
    chains: list[Chain] = []
    while len(chains) < n_chains:
        chains += parallel_map(source.new, range(len(chains), min(len(chains) + max(n_threads(), 2), n_chains)))
        yield Progress("Choosing starts", 0)
    schedule = replace(_ONE_CHAIN if single else _MANY_CHAINS, n_sweeps=settings.n_sweeps)
    repair = partial(_reseed, source.features) if init is None and single else None
    return (yield from converted(settle(chains, schedule, "Clustering", repair), _numbered))


@dataclass
class _Chains:
    """Makes chains of the published model."""

    features: np.ndarray
    graph: Graph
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
        shared = self.settings.shared_precision
        model = model_for(self.settings.delta, self.settings.nu, self.features.shape, shared_precision=shared)
        kind = WideChain if self.settings.n_chains == 1 and len(labels) >= _FEWEST_WIDE else Chain
        chain = kind(self.tiling, packed, labels, q, model, seed, shared_precision=shared)
        fixed = np.full(len(labels), FREE) if held is None else np.where(held, labels, FREE)
        if self.pins is None:
            chain.pin(fixed)
        else:
            chain.pin(np.where(self.pins < 0, fixed, self.pins), _pin_strengths(self.pins, q))
        return chain


class _TwoStageChains(_Chains):
    """Makes chains that have drawn a rough map from smoothed features, and are free to redraw its borders.

    Smoothing finds faint domains but widens thin ones. The unsmoothed features put that right, and holding the
    interiors keeps them from pulling the map back to the noisier one that they favour alone.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        # Starts are kept between runs, so they do not depend on δ.
        self._smooth = smoothed(self.features, self.graph.neighbours, _NEIGHBOURS_SHARE)
        share = _NEIGHBOURS_SHARE * min(self.settings.delta / _FULL_DELTA, 1)
        rough = smoothed(self.features, self.graph.neighbours, share)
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
        rough.run(_ROUGH_SWEEPS // 2)
        labels = self.tiling.unpack(rough.tally.labels).argmax(axis=1)
        if many > q:
            labels = self._merger.merged(labels, q)
        labels = _refilled(self.features, labels, q)
        held = interior(labels, self.graph.neighbours) & ~self._merger.misplaced(labels)
        return self.chain(self.packed, labels, q, chain_seed, held if self.settings.delta > 0 else None)


def _pin_strengths(pins: np.ndarray, q: int) -> np.ndarray:
    """A few scribbles must outvote thousands of spots, so a label's pins together count like a whole cluster."""
    strengths = np.maximum(_PIN_SHARE * len(pins) / q / np.maximum(np.bincount(pins + 1), 1), 1)
    return np.where(pins < 0, 1, strengths[pins + 1])


def _refilled(features: np.ndarray, labels: np.ndarray, q: int) -> np.ndarray:
    """Refill each cluster that has all but emptied."""
    sizes = np.bincount(labels, minlength=q)
    for k in np.flatnonzero(sizes < min(_SMALLEST_CLUSTER, len(labels) // (4 * q) + 1)):
        labels = split_worst(features, labels, int(k))
    return labels


def _reseed(features: np.ndarray, chain: Chain) -> bool:
    before = chain.labels
    chain.labels = after = _refilled(features, before, chain.q)
    return after is not before


def _numbered(fit: Fit) -> Fit:
    return replace(fit, labels=renumber(fit.labels, by_size(fit.labels)))
