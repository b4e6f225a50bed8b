"""Clustering a very large section from coarse to fine.

Patches of bins are clustered as spots would be. One chain over all the bins then starts from that map and moves its
borders. Bins that are too shallow to tell domains apart are first averaged with as few neighbours as will do.
"""

import math
from collections.abc import MutableMapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from . import clustering
from .chain_makers import Settings
from .frame import Frame
from .geometry import Graph
from .jit import is_compiled
from .labels import overlap
from .model import FREE
from .patches import Patches, grow_patches
from .settle import Fit, Schedule, settle
from .smoothing import NEIGHBOURS_SHARE, neighbour_mean
from .steps import Progress, Steps, converted
from .threads import serial_blas
from .tiling import Tiling
from .wide_chain import WideChain, draw_components

FEWEST_UNITS = 30_000
"""Of the largest section. Twice the spots of the largest Visium slide."""

_PATCHES, _FEWEST_PATCHES = 6000, 800
_USUAL_SIZES, _SMALLEST_SIZE = (16, 100), 4
_SCHEDULE = Schedule(window=15, limit=300)

# Signal is variance that neighbours share, in units of the variance that they do not.
_LEAST_SIGNAL = 0.05
_KEPT_SIGNAL = 0.6
_WANTED_SIGNAL = 3.0
# A round of smoothing spreads a unit over about this many more.
_UNITS_PER_ROUND = 4.7
_PAIRS = 100_000
# A preview of every bin costs as much as several sweeps.
_STEPS_PER_PREVIEW = 10


@dataclass(frozen=True)
class _Levels:
    """All that does not depend on the settings."""

    features: np.ndarray
    counted: np.ndarray
    """False for empty bins."""
    patches: Patches
    rounds: int
    """Of smoothing."""


def cluster(
    features: np.ndarray,
    graph: Graph,
    settings: Settings,
    init: np.ndarray | None = None,
    starts: MutableMapping | None = None,
    pins: np.ndarray | None = None,
    largest_section: int | None = None,
) -> Steps[Fit]:
    """As `clustering.cluster`, which is left small sections, single chains, and tissue without patches of its own."""
    starts, levels = {} if starts is None else starts, None
    if (largest_section or len(features)) >= FEWEST_UNITS and init is None and settings.n_chains > 1:
        if "levels" not in starts:
            starts["levels"] = yield from _levels(features, graph.neighbours)
        levels = starts["levels"]
    if levels is None or len(levels.patches.means) < 10 * settings.q:
        return (yield from clustering.cluster(features, graph, settings, init, starts, pins))

    patches, patch_pins = (levels.patches, None) if pins is None else _pinned_patches(levels, graph, pins)
    patch_starts = starts.setdefault("patch starts", {}) if pins is None else None
    rough = clustering.cluster(patches.means, patches.graph, settings, None, patch_starts, patch_pins)
    coarse = yield from _part_of_run(converted(rough, partial(_spread, patches.of_unit)), 0, 0.3)

    if "fine" not in starts:
        starts["fine"] = yield from _fine_level(levels, graph)
    tiling, packed = starts["fine"]
    shared = settings.shared_precision
    model = clustering.model_for(settings.delta, settings.nu, (len(features), packed.shape[1]), shared_precision=shared)
    chain = WideChain(tiling, packed, coarse.labels, settings.q, model, settings.seed, shared_precision=shared)
    if pins is not None:
        chain.pin(np.where(pins < 0, FREE, coarse.labels))
    if not is_compiled(draw_components):
        yield Progress("Preparing the sampler (slow only the first time)", 0.3)
    refining = settle([chain], replace(_SCHEDULE, n_sweeps=settings.n_sweeps), "Refining the borders")
    return (yield from _part_of_run(converted(refining, partial(_finished, coarse)), 0.3, 0.7))


def _levels(features: np.ndarray, neighbours: np.ndarray) -> Steps[_Levels | None]:
    """Patches that are smaller for fine tissue and larger for shallow bins. None if no size keeps the signal."""
    yield Progress("Pooling bins", 0)
    with serial_blas():
        counted = _not_empty(features)
        step = -(-len(features) // _PAIRS)
        sample = np.flatnonzero(counted)[::step]
        if np.ptp(features[sample], axis=0).max() == 0:
            return None
        features = Frame.of(features[sample]).enter(features).astype(np.float32)
        if (whitening := _noise_whitening(features, neighbours, counted, sample)) is None:
            return None
        d = whitening.shape[1]
        signal = (features[sample] @ whitening).var(axis=0).sum() - d
    if signal < _LEAST_SIGNAL:
        return None

    def pooled(size: float) -> tuple[Patches, float] | None:
        """Patches of this size, with how many bins it takes to tell them apart. None if they blur the tissue."""
        patches = Patches.of(grow_patches(neighbours, counted, int(size)), features, counted, neighbours)
        actual = counted.sum() / len(patches.means)
        with serial_blas():
            means = patches.means[patches.of_unit[sample]] @ whitening
            between = np.linalg.eigvalsh(means.T @ means / len(means)) - 1 / actual
        if between.sum() < _KEPT_SIGNAL * signal or actual < _SMALLEST_SIZE / 2:
            return None
        # The typical direction, of those that hold the signal.
        typical = between[np.searchsorted(between.clip(0).cumsum(), between.clip(0).sum() / 4)]
        return patches, _WANTED_SIGNAL / typical

    size = float(np.clip(counted.sum() / _PATCHES, *_USUAL_SIZES))
    while (found := pooled(size)) is None:
        yield Progress("Pooling bins", 0)
        if (size := size / 2) < _SMALLEST_SIZE:
            return None
    patches, needed = found
    if (larger := min(needed, counted.sum() / _FEWEST_PATCHES)) > 1.5 * size:
        yield Progress("Pooling bins", 0)
        patches, needed = pooled(larger) or found
    # Smoothing much beyond a patch would only blur the borders that the patches have found.
    reach = min(needed, 2 * counted.sum() / len(patches.means))
    return _Levels(features, counted, patches, 0 if needed <= 1 else math.ceil(reach / _UNITS_PER_ROUND))


def _not_empty(features: np.ndarray) -> np.ndarray:
    """Bins without a count of any gene that was used all have the same features, which say nothing of the tissue."""
    # Not a matrix product, whose rounding can differ between equal rows.
    mixed = sum(column * math.cos(place) for place, column in enumerate(features.T))
    values, repeats = np.unique(mixed, return_counts=True)
    counted = ~np.isin(mixed, values[repeats > len(features) / 1000])
    # Features that nearly all repeat are categories.
    return counted if counted.mean() > 0.05 else np.ones(len(features), bool)


def _noise_whitening(
    features: np.ndarray, neighbours: np.ndarray, counted: np.ndarray, sample: np.ndarray
) -> np.ndarray | None:
    """Axes on which the variance that neighbours do not share is 1."""
    near = neighbours[sample]
    row, side = np.nonzero((near >= 0) & counted[near])
    gaps = (features[sample[row]] - features[near[row, side]]).astype(float)
    if not gaps.any():
        return None
    variances, axes = np.linalg.eigh(gaps.T @ gaps / (2 * len(gaps)))
    kept = variances > 1e-8 * variances[-1]
    return axes[:, kept] / np.sqrt(variances[kept])


def _fine_level(levels: _Levels, graph: Graph) -> Steps[tuple[Tiling, np.ndarray]]:
    """Empty bins lend nothing to their neighbours. They borrow from them or, far from any, from their patch."""
    yield Progress("Pooling shallow bins", 0.3)
    features, counted = levels.features, levels.counted[:, None]
    if levels.rounds or not counted.all():
        around = neighbour_mean(graph.neighbours)
        sums = np.where(counted, np.c_[features, counted], np.float32(0))
        for _ in range(max(levels.rounds, 1)):
            yield Progress("Pooling shallow bins", 0.3)
            sums = (1 - NEIGHBOURS_SHARE) * sums + NEIGHBOURS_SHARE * (around @ sums)
        fallback = levels.patches.means.astype(np.float32)[levels.patches.of_unit]
        pooled = (sums[:, :-1] + 0.01 * fallback) / (sums[:, -1:] + 0.01)
        features = pooled if levels.rounds else np.where(counted, features, pooled)
    yield Progress("Pooling shallow bins", 0.3)
    tiling = Tiling.by_colour(graph.colours, graph.neighbours)
    return tiling, tiling.pack(features, np.float32)


def _pinned_patches(levels: _Levels, graph: Graph, pins: np.ndarray) -> tuple[Patches, np.ndarray]:
    """A patch takes its commonest pin. Bins in it with another become a patch of their own, so that no pin is lost."""
    patches, n_pins = levels.patches, int(pins.max()) + 1
    commonest = overlap(patches.of_unit, pins, (len(patches.means), n_pins)).argmax(axis=1)[patches.of_unit]
    if (odd := (pins >= 0) & (pins != commonest)).any():
        of_unit = np.unique(patches.of_unit.astype(np.int64) * (n_pins + 1) + odd * (pins + 1), return_inverse=True)[1]
        patches = Patches.of(of_unit, levels.features, levels.counted, graph.neighbours)
    patch_pins = np.full(len(patches.means), -1)
    patch_pins[patches.of_unit[pins >= 0]] = pins[pins >= 0]
    return patches, patch_pins


def _spread(of_unit: np.ndarray, fit: Fit) -> Fit:
    return replace(fit, labels=fit.labels[of_unit], weights=fit.weights[of_unit], confidence=fit.confidence[of_unit])


def _finished(coarse: Fit, fine: Fit) -> Fit:
    """One chain cannot know that others would have found another map, but the patches' chains do."""
    return replace(
        clustering.numbered(fine),
        confidence=np.minimum(fine.confidence, coarse.confidence),
        settled=fine.settled and coarse.settled,
    )


def _part_of_run(steps: Steps[Fit], start: float, span: float) -> Steps[Fit]:
    """With the first preview, and only some of the rest."""
    offered = count()
    while True:
        try:
            stage, fraction, preview = next(steps)
        except StopIteration as end:
            return end.value
        is_due = preview is not None and next(offered) % _STEPS_PER_PREVIEW == 0
        yield Progress(stage, start + span * (fraction or 0), preview if is_due else None)
