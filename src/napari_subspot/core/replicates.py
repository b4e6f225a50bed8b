"""Many factorisations of one matrix, each the best of a few random starts."""

import time
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .nmf import Fits, improve, losses, unit_rows
from .products import Exact, Matrix, Sketch
from .steps import Progress, Steps
from .threads import n_threads, parallel_map, serial_blas, taken
from .vectors import PANEL

MAX_PASSES = 1000

_BATCH_ROWS = 3 * PANEL
_START_TOLERANCE = 1e-3
# How often a run reports. Where it is interrupted has no bearing on the result.
_STEP_SECONDS = 0.2

_Task = Generator[None, None, None]


@dataclass(frozen=True)
class Effort:
    n_replicates: int
    n_starts: int
    solver: str
    tolerance: float
    seed: int
    exact_passes: int = MAX_PASSES
    """The most that a replicate gets on the matrix itself, after its starts on a sketch."""


def batches_of(k: int, effort: Effort) -> list[np.ndarray]:
    """The replicates that are fitted together. A batch gives the same programs wherever it is run."""
    size = max(1, min(_BATCH_ROWS // k, -(-effort.n_replicates // 2)))
    return np.split(np.arange(effort.n_replicates), range(size, effort.n_replicates, size))


def fit_replicates(
    matrix: Exact, k: int, effort: Effort, batches: Sequence[np.ndarray] | None = None
) -> Steps[np.ndarray]:
    """Programs of unit length: (replicates, k, genes), of all the batches unless some are given."""
    batches = batches or batches_of(k, effort)
    yield Progress("Fitting", 0)
    rough = _rough(matrix, k, effort)
    programs = np.empty((effort.n_replicates, k, matrix.shape[1]), np.float32)
    done: list[int] = []

    def fit(replicates: np.ndarray) -> _Task:
        best, least = None, np.full(len(replicates), np.inf)
        for start in range(effort.n_starts):
            fits = Fits.random(matrix, k, [(effort.seed, k, replicate, start) for replicate in replicates])
            tolerance = effort.tolerance if rough is matrix else _START_TOLERANCE
            yield from improve(rough, fits, effort.solver, tolerance, MAX_PASSES)
            loss = losses(matrix, fits)
            best = best or fits
            best.put(loss < least, fits.take(loss < least))
            least = np.minimum(loss, least)
            done.append(len(replicates))
        assert best is not None
        if rough is not matrix:
            yield from improve(matrix, best, effort.solver, effort.tolerance, effort.exact_passes)
        programs[replicates] = unit_rows(best.programs)
        done.append(len(replicates))

    for _ in _side_by_side([fit(batch) for batch in batches]):
        yield Progress("Fitting", sum(done) / (effort.n_replicates * (effort.n_starts + 1)))
    return programs[np.concatenate(batches)]


def _rough(matrix: Exact, k: int, effort: Effort) -> Matrix:
    """What starts are run on. Most passes only find the right valley, and a sketch has the same valleys."""
    rank = max(48, 3 * k)
    # A sketch has negative entries, which multiplicative updates cannot take.
    if effort.solver == "mu" or 2 * rank > min(matrix.shape):
        return matrix
    with serial_blas():
        return Sketch.of(matrix, rank, np.random.default_rng(effort.seed))


def _side_by_side(tasks: Sequence[_Task]) -> _Task:
    """Run the tasks on all threads, pausing them every so often."""
    waiting = deque(tasks)

    def work(until: float, _: int) -> None:
        while task := taken(waiting):
            for _step in task:
                if time.perf_counter() > until:
                    waiting.appendleft(task)
                    return

    while waiting:
        parallel_map(partial(work, time.perf_counter() + _STEP_SECONDS), range(n_threads()))
        yield
