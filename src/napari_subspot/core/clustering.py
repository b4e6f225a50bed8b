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
from .model import FREE, Model
from .settle import Fit, Schedule, settle
from .starts import pinned_start, split_worst, start_labels
from .steps import Progress, Steps, converted
from .sweeps import run_sweeps
from .threads import parallel_map, serial_blas
from .tiling import Tiling

N_CHAINS = 8
_ONE_CHAIN = Schedule(window=300, limit=6000)
_MANY_CHAINS = Schedule(window=100, limit=1200)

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

    `pins` fixes some spots' labels, which are the first few of the q, and is -1 elsewhere.
    """
    yield Progress("Choosing starts", 0)
    with serial_blas():
        features = Frame.of(features).enter(features)
    tiling = Tiling.by_colour(graph.colours, graph.neighbours)
    packed = tiling.pack(features, np.float32)
    model = model_for(settings.delta, settings.nu, features.shape, shared_precision=settings.shared_precision)
    starts = {} if starts is None else starts

    def new_chain(number: int) -> Chain:
        start_seed, chain_seed = np.random.SeedSequence([settings.seed, number]).generate_state(2, np.uint64)
        rng, key = np.random.default_rng(start_seed), (settings.q, settings.start, start_seed)
        if init is not None:
            labels = init
        elif pins is not None:
            labels = pinned_start(features, graph.neighbours, pins, settings.q, rng)
        elif key in starts:
            labels = starts[key]
        else:
            labels = starts[key] = start_labels(features, settings.q, settings.start, rng).astype(np.uint8)
        chain = Chain(tiling, packed, labels, settings.q, model, chain_seed, shared_precision=settings.shared_precision)
        if pins is not None:
            chain.pin(np.where(pins < 0, FREE, pins), _pin_strengths(pins, settings.q))
        return chain

    def glimpse() -> Fit:
        chain = new_chain(0)
        fits = chain.run(10)
        weights = tiling.unpack(chain.tally.weights) / len(fits)
        return _numbered(Fit(chain.labels, weights, np.full(len(weights), np.nan), fits, 0, settled=False))

    chains = parallel_map(new_chain, [0])
    if not is_compiled(run_sweeps):
        yield Progress("Preparing the sampler (slow only the first time)", 0)
        chains[0].run(0)
    yield Progress("Choosing starts", 0, glimpse)
    chains += parallel_map(new_chain, range(1, settings.n_chains))
    schedule = replace(_ONE_CHAIN if len(chains) == 1 else _MANY_CHAINS, n_sweeps=settings.n_sweeps)
    repair = partial(_reseed, features) if init is None else None
    return (yield from converted(settle(chains, schedule, "Clustering", repair), _numbered))


def _pin_strengths(pins: np.ndarray, q: int) -> np.ndarray:
    """A few scribbles must outvote thousands of spots, so a label's pins together count like a whole cluster."""
    strengths = np.maximum(_PIN_SHARE * len(pins) / q / np.maximum(np.bincount(pins + 1), 1), 1)
    return np.where(pins < 0, 1, strengths[pins + 1])


def _reseed(features: np.ndarray, chain: Chain) -> bool:
    """Refill each cluster that has all but emptied."""
    labels = chain.labels
    sizes = np.bincount(labels, minlength=chain.q)
    vacant = np.flatnonzero(sizes < min(_SMALLEST_CLUSTER, len(labels) // (4 * chain.q) + 1))
    for k in vacant:
        labels = split_worst(features, labels, int(k))
    chain.labels = labels
    return len(vacant) > 0


def _numbered(fit: Fit) -> Fit:
    return replace(fit, labels=renumber(fit.labels, by_size(fit.labels)))
