"""Running chains until their labels stop changing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from .chain import Chain
from .consensus import pool
from .labels import best_match
from .model import TILE
from .steps import Progress, Steps
from .threads import parallel_map

# A unit whose new label's frequency rose by less than this has not changed: it is merely undecided.
_REAL_CHANGE = 0.3

# Unit updates in one step: some tens of milliseconds.
_STEP = 600_000


@dataclass(frozen=True)
class Schedule:
    window: int
    limit: int
    """Sweeps, after which the run ends unsettled."""
    tolerance: float = 0.003
    """A run has settled when less than this share of the units changed label between two windows."""
    n_sweeps: int | None = None
    """Run exactly this many instead, and report the second half."""


@dataclass(frozen=True)
class Fit:
    labels: np.ndarray
    weights: np.ndarray
    confidence: np.ndarray
    trace: np.ndarray
    """The chains' mean pseudo-log-likelihood at each sweep."""
    burn_in: int
    settled: bool
    best_likelihood: float = np.nan
    """The highest of the chains' means over the last window."""
    means: list[np.ndarray] = field(default_factory=list)
    """Posterior means of whatever else the chains tally."""


@dataclass(frozen=True)
class _Window:
    """Copies of the chains' tallies, each with the chains on its first axis."""

    totals: list[np.ndarray]
    n_sweeps: int

    def __add__(self, other: "_Window") -> "_Window":
        totals = [ours + theirs for ours, theirs in zip(self.totals, other.totals, strict=True)]
        return _Window(totals, self.n_sweeps + other.n_sweeps)


class _Run:
    def __init__(self, chains: Sequence[Chain], stage: str, expected: int) -> None:
        self.chains, self.stage, self.expected = chains, stage, expected
        self.tiling = chains[0].tiling
        self.trace = np.empty(0)
        self._likelihoods = np.zeros(len(chains))
        self.earlier: _Window | None = None

    def window(self, length: int) -> Steps[_Window]:
        for chain in self.chains:
            chain.clear_tally()
        step = max(1, _STEP // (len(self.chains) * self.tiling.n_tiles * TILE))
        done, likelihoods = 0, np.zeros(len(self.chains))
        while done < length:
            # The first step is short, so that a first map is on screen at once.
            count = min(step if len(self.trace) else min(step, 10), length - done)
            fits = parallel_map(partial(Chain.run, n_sweeps=count), self.chains)
            self.trace = np.append(self.trace, np.mean(fits, axis=0))
            done += count
            likelihoods += np.sum(fits, axis=1)
            self._likelihoods = likelihoods / done
            yield Progress(self.stage, self._fraction(), partial(self._preview, done))
        return self._tallied(length)

    def vote(self, window: _Window) -> tuple[np.ndarray, np.ndarray]:
        chains, _, q, _ = window.totals[0].shape
        slots = window.totals[0].swapaxes(1, 2).reshape(chains, q, -1)
        return pool(slots.take(self.tiling.slots, axis=2) / window.n_sweeps)

    def fit(self, window: _Window, *, settled: bool) -> Fit:
        frequencies, labels = self.vote(window)
        confidence = frequencies[labels, np.arange(len(labels))].clip(max=1)
        weights, *means = (self.tiling.unpack(total.mean(axis=0)) / window.n_sweeps for total in window.totals[1:])
        burn_in = len(self.trace) - window.n_sweeps
        return Fit(labels, weights, confidence, self.trace, burn_in, settled, self._likelihoods.max(), means)

    def changed_share(self, before: _Window, after: _Window) -> float:
        (old, _), (new, labels) = self.vote(before), self.vote(after)
        old = old[best_match(new @ old.T)]
        units = np.arange(len(labels))
        return float(((old.argmax(axis=0) != labels) & ((new - old)[labels, units] > _REAL_CHANGE)).mean())

    def _fraction(self) -> float:
        share = len(self.trace) / self.expected
        # Nobody knows when a run will settle, so past the usual length the bar only creeps.
        return share if share < 0.8 else 1 - 0.16 / share

    def _tallied(self, n_sweeps: int) -> _Window:
        return _Window([np.stack(totals) for totals in zip(*(c.totals for c in self.chains), strict=True)], n_sweeps)

    def _preview(self, n_sweeps: int) -> Fit:
        latest = self._tallied(n_sweeps)
        return self.fit(self.earlier + latest if self.earlier else latest, settled=False)


def settle(
    chains: Sequence[Chain], schedule: Schedule, stage: str, repair: Callable[[Chain], bool] | None = None
) -> Steps[Fit]:
    """Sweep until two windows in a row agree, and report those two. What came before is burn-in.

    `repair` may change a chain between windows early in the run, and says whether it did.
    """
    run = _Run(chains, stage, schedule.n_sweeps or 4 * schedule.window)

    def repaired() -> bool:
        return repair is not None and any([repair(chain) for chain in chains])  # noqa: C419  (all get a turn)

    if schedule.n_sweeps is not None:
        burn_in = schedule.n_sweeps // 2
        for done in range(0, burn_in, schedule.window):
            if done:
                repaired()
            run.earlier = yield from run.window(min(schedule.window, burn_in - done))
        kept = yield from run.window(schedule.n_sweeps - burn_in)
        # Whether the run was long enough is judged by the same rule, on its last stretch of burn-in.
        return run.fit(kept, settled=bool(run.earlier and run.changed_share(run.earlier, kept) < schedule.tolerance))

    yield from run.window(schedule.window)
    while True:
        if len(run.trace) <= 3 * schedule.window and repaired():
            run.earlier = None
        latest = yield from run.window(schedule.window)
        if run.earlier:
            settled = run.changed_share(run.earlier, latest) < schedule.tolerance
            if settled or len(run.trace) >= schedule.limit:
                return run.fit(run.earlier + latest, settled=settled)
        run.earlier = latest
