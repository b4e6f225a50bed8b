"""Spatial clustering of spots: from features and a graph to labels, weights and confidence."""

from collections.abc import MutableMapping
from dataclasses import replace
from functools import partial

import numpy as np

from .chain import Chain
from .chain_makers import ChainMaker, Settings, TwoStageMaker
from .consensus import chance_of_being_right
from .frame import Frame
from .geometry import Graph
from .jit import is_compiled
from .labels import by_size, renumber
from .model import Model
from .settle import Fit, Schedule, settle
from .starts import refilled
from .steps import Progress, Steps, converted
from .sweeps import run_sweeps
from .threads import n_threads, parallel_map, serial_blas

_ONE_CHAIN = Schedule(window=300, limit=6000)
_MANY_CHAINS = Schedule(window=20, limit=300)

# Large sections get fewer chains: as many as hold this many units between them, but no fewer than four.
_UNITS_IN_ALL = 500_000
_FEWEST_CHAINS = 4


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
        features = Frame.of(features).enter(features)
        model = model_for(settings.delta, settings.nu, features.shape, shared_precision=settings.shared_precision)
        kind = ChainMaker if single or init is not None else TwoStageMaker
        maker = kind(features, graph, model, settings, init, {} if starts is None else starts, pins)
    if not is_compiled(run_sweeps):
        yield Progress("Preparing the sampler (slow only the first time)", 0)
        maker.chain(maker.packed, np.zeros(len(features), np.uint8), settings.q, 0).run(0)

    def glimpse() -> Fit:
        chain = parallel_map(maker.new, [0])[0]
        fits = chain.run(10)
        weights = maker.tiling.unpack(chain.tally.weights) / len(fits)
        return numbered(Fit(chain.labels, weights, np.full(len(weights), np.nan), fits, 0, settled=False))

    yield Progress("Choosing starts", 0, glimpse)
    n_chains = min(settings.n_chains, max(_UNITS_IN_ALL // len(features), _FEWEST_CHAINS))
    chains: list[Chain] = []
    while len(chains) < n_chains:
        chains += parallel_map(maker.new, range(len(chains), min(len(chains) + max(n_threads(), 2), n_chains)))
        yield Progress("Choosing starts", 0)
    schedule = replace(_ONE_CHAIN if single else _MANY_CHAINS, n_sweeps=settings.n_sweeps)
    repair = partial(_reseed, features) if init is None and single else None
    sampling = converted(settle(chains, schedule, "Clustering", repair), numbered)
    return (yield from sampling if single else converted(sampling, _calibrated))


def _reseed(features: np.ndarray, chain: Chain) -> bool:
    before = chain.labels
    chain.labels = after = refilled(features, before, chain.q)
    return after is not before


def numbered(fit: Fit) -> Fit:
    return replace(fit, labels=renumber(fit.labels, by_size(fit.labels)))


def _calibrated(fit: Fit) -> Fit:
    return replace(fit, confidence=chance_of_being_right(fit.confidence))
