"""From counts to gene programs: one factorisation, or the consensus of many."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from . import agreement
from .agreement import Agreement
from .landmarks import sample_rows
from .nmf import Fits, improve, losses, non_negative_fit, tie_rows, unit_rows
from .noise_rank import programs_above_noise
from .products import Exact
from .program_inputs import Inputs, Recipe, inputs_for
from .replicates import MAX_PASSES, Effort, fit_replicates
from .steps import Progress, Steps, relayed
from .threads import kept_threads, serial_blas

Result = TypeVar("Result")

_REPLICATE_AXES = 30
_GLANCE_PASSES = 20
# Programs are fitted to a random sample of a larger section. Every spot then gets its usages of them.
_MOST_FITTED = 50_000


@dataclass(frozen=True)
class Programs:
    usages: np.ndarray
    """(spots, k), the most used program first."""
    loadings: np.ndarray
    """(all genes, k), as are the scores."""
    scores: np.ndarray
    genes: np.ndarray
    """Those that were factorised."""


class Trial(NamedTuple):
    k: int
    error: float
    silhouette: float
    reproducibility: float


@dataclass(frozen=True)
class Consensus:
    programs: Programs
    trials: list[Trial]
    above_noise: int | None
    """Known only when k was chosen."""
    replicates: np.ndarray
    """Each replicate's programs, on their leading principal axes."""
    members: np.ndarray
    """The consensus program that each of those went into, or -1."""


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    effort: Effort
    max_distance: float
    min_reproducibility: float
    noise_limit: bool


@dataclass(frozen=True)
class Plan:
    """All that is settled before the first replicate, so that replicates can be fitted anywhere."""

    inputs: Inputs
    matrix: Exact
    """The spots that replicates are fitted to."""
    settings: Settings
    efforts: dict[int, Effort]
    """For each k to try, rising."""
    most: int
    """The largest k that may be chosen."""
    above_noise: int | None
    """Known only when k is to be chosen."""


class Single(NamedTuple):
    programs: Programs
    error: float
    converged: bool


def single(
    counts: sparse.csr_array, k: int, labels: np.ndarray | None, recipe: Recipe, effort: Effort
) -> Steps[Single]:
    """One fit, in which spots with the same label (from 0; -1 for none) have the same usages."""
    yield Progress("Choosing genes")
    inputs = inputs_for(recipe, counts, k)
    tied, untie = (inputs.matrix, None) if labels is None else tie_rows(inputs.matrix, labels)
    matrix = Exact(tied if labels is not None else _sampled(tied, effort.seed))
    fit = Fits.random(matrix, k, [(effort.seed,)])
    converged = yield from _staged(improve(matrix, fit, effort.solver, effort.tolerance, MAX_PASSES), "Fitting")
    if matrix.shape != tied.shape:
        yield Progress("Fitting every spot")
        fit = _fit_to(matrix := Exact(tied), fit.programs[0])
    with serial_blas():
        usages = fit.usages[0].T * np.linalg.norm(fit.programs[0], axis=1)
        usages = usages if untie is None else untie @ usages
        order = _by_use(usages)
        loadings = np.zeros((counts.shape[1], k), np.float32)
        loadings[inputs.genes] = unit_rows(fit.programs[0][order]).T
        programs = Programs(usages[:, order], loadings, gene_scores(inputs, usages[:, order]), inputs.genes)
        # Tying spots together leaves their differences unexplained.
        explained = matrix.squared_norm - losses(matrix, fit)[0]
    return Single(programs, float(1 - explained / np.square(inputs.matrix.data).sum(dtype=float)), bool(converged[0]))


def consensus(counts: sparse.csr_array, ks: Sequence[int], settings: Settings, *, choose: bool) -> Steps[Consensus]:
    """The programs for the one k given or, with `choose`, for the largest of the rising `ks` that qualifies."""
    planned = yield from plan(counts, ks, settings, choose=choose)
    return (yield from agree(planned, lambda k: fit_replicates(planned.matrix, k, planned.efforts[k])))


def plan(counts: sparse.csr_array, ks: Sequence[int], settings: Settings, *, choose: bool) -> Steps[Plan]:
    yield Progress("Choosing genes", 0)
    inputs = inputs_for(settings.recipe, counts, ks[0])
    matrix = Exact(_sampled(inputs.matrix, settings.effort.seed))
    ks = [k for k in ks if k <= min(matrix.shape)]
    above_noise = None
    if choose:
        above_noise = yield from programs_above_noise(
            _sampled(counts, settings.effort.seed)[:, inputs.genes], settings.effort.seed
        )
    most = above_noise if above_noise and settings.noise_limit else ks[-1]
    if most < ks[0]:
        raise ValueError(
            f"No k from {ks[0]} up stands above the noise: the spots show only {most} distinct "
            f"program{'s' * (most > 1)}. Give k yourself to fit programs all the same."
        )

    # Fits of noise are the slowest to settle, and serve only to complete the curves.
    glance = replace(settings.effort, n_starts=1, exact_passes=_GLANCE_PASSES)
    return Plan(inputs, matrix, settings, {k: settings.effort if k <= most else glance for k in ks}, most, above_noise)


def agree(planned: Plan, replicates_of: Callable[[int], Steps[np.ndarray]]) -> Steps[Consensus]:
    inputs, matrix, settings, most = planned.inputs, planned.matrix, planned.settings, planned.most
    ks, above_noise, choose = list(planned.efforts), planned.above_noise, planned.above_noise is not None
    trials, chosen = [], None
    for place, k in enumerate(ks):
        fitting = replicates_of(k)
        replicates = yield from _staged(fitting, f"Fitting {k} programs", sum(ks[:place]) / sum(ks), k / sum(ks))
        with serial_blas():
            agreed, medians, trial = _judge(matrix, replicates, settings)
        trials.append(trial)
        qualifies = k <= most and trial.reproducibility >= settings.min_reproducibility
        if medians is not None and (qualifies or not choose):
            chosen = replicates, agreed, medians
    if chosen is None:
        raise ValueError(_no_consensus([trial for trial in trials if trial.k <= most], settings, choose))

    replicates, agreed, medians = chosen
    if matrix.shape != inputs.matrix.shape:
        yield Progress("Fitting every spot", 1)
        matrix = Exact(inputs.matrix)
    fit = _fit_to(matrix, medians / medians.sum(axis=1, keepdims=True))
    if settings.recipe.name == "couturier":
        yield from _staged(improve(matrix, fit, "cd", settings.effort.tolerance, MAX_PASSES), "Refitting", 1)
    yield Progress("Scoring genes", 1)
    with serial_blas():
        usages = fit.usages[0].T * fit.programs[0].sum(axis=1)
        order = _by_use(usages)
        programs = (_kotliar_result if settings.recipe.name == "kotliar" else _couturier_result)(
            inputs, usages[:, order]
        )
        members = np.append(np.argsort(order), -1)[agreed.clusters.ravel()]
        return Consensus(programs, trials, above_noise, _principal_coordinates(replicates), members)


def shares(usages: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. A spot that uses no program stays at 0."""
    totals = usages.sum(axis=1, keepdims=True)
    return usages / np.where(totals > 0, totals, 1)


def gene_scores(inputs: Inputs, usages: np.ndarray) -> np.ndarray:
    """(all genes, k): least squares, without an intercept, of each z-scored gene on the usages."""
    usages = usages.astype(float)
    cross = inputs.expression.T @ usages - np.outer(inputs.mean, usages.sum(axis=0))
    cross /= np.where(inputs.deviation > 0, inputs.deviation, np.inf)[:, None]
    return (cross @ np.linalg.pinv(usages.T @ usages, hermitian=True)).astype(np.float32)


def _sampled(matrix: sparse.csr_array, seed: int) -> sparse.csr_array:
    if matrix.shape[0] <= _MOST_FITTED:
        return matrix
    return matrix[sample_rows(matrix.shape[0], _MOST_FITTED, np.random.default_rng(seed))]


def _judge(matrix: Exact, replicates: np.ndarray, settings: Settings) -> tuple[Agreement, np.ndarray | None, Trial]:
    if settings.recipe.name == "kotliar":
        agreed = agreement.of_close_programs(replicates, settings.max_distance, settings.effort.seed)
    else:
        agreed = agreement.of_good_replicates(replicates, settings.effort.seed)
    medians = agreed.medians(replicates)
    error = np.nan if medians is None else losses(matrix, _fit_to(matrix, medians))[0] / matrix.squared_norm
    return agreed, medians, Trial(replicates.shape[1], float(error), agreed.silhouette, agreed.reproducibility)


def _no_consensus(trials: Sequence[Trial], settings: Settings, choose: bool) -> str:
    best = max(trials, key=lambda trial: trial.reproducibility)
    if choose and best.reproducibility < settings.min_reproducibility:
        return (
            f"No k from {trials[0].k} to {trials[-1].k} is reproducible: the best, k = {best.k}, reaches "
            f"{best.reproducibility:.2f}, and {settings.min_reproducibility:g} is needed. "
            "Raise n_starts, lower min_reproducibility, or give k yourself."
        )
    other = "a larger max_distance" if settings.recipe.name == "kotliar" else "more n_starts"
    return f"The replicates do not agree on {best.k} programs, so there is no consensus. Try a smaller k or {other}."


def _fit_to(matrix: Exact, programs: np.ndarray) -> Fits:
    with serial_blas():
        return Fits.of(non_negative_fit(programs, matrix.per_spot(programs))[None], programs[None])


def _by_use(usages: np.ndarray) -> np.ndarray:
    return np.argsort(-shares(usages).sum(axis=0), kind="stable")


def _loadings(inputs: Inputs, usages: np.ndarray) -> np.ndarray:
    """The expression of every gene in a spot that uses one program alone."""
    mixtures = shares(usages)
    return non_negative_fit(mixtures.T, (inputs.expression.T @ mixtures).T).T


def _couturier_result(inputs: Inputs, usages: np.ndarray) -> Programs:
    return Programs(shares(usages), _loadings(inputs, usages), gene_scores(inputs, shares(usages)), inputs.genes)


def _kotliar_result(inputs: Inputs, usages: np.ndarray) -> Programs:
    loadings, deviation = _loadings(inputs, usages), inputs.deviation[inputs.genes, None]
    scaled = loadings[inputs.genes] / deviation
    refitted = non_negative_fit(scaled.T, (inputs.expression[:, inputs.genes] @ (scaled / deviation)).T).T
    return Programs(shares(refitted), loadings, gene_scores(inputs, usages), inputs.genes)


def _principal_coordinates(replicates: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(agreement.inner_products(replicates - replicates.mean(axis=(0, 1))))
    return (axes * np.sqrt(variances.clip(0)))[:, ::-1][:, :_REPLICATE_AXES].astype(np.float32)


def _staged(
    work: Generator[Progress | None, None, Result], stage: str, start: float | None = None, span: float = 0
) -> Steps[Result]:
    """`work` as one stage of a run, covering `span` of its progress from `start`."""

    def change(step: Progress | None) -> Progress:
        return Progress(stage, None if start is None else start + span * ((step and step.fraction) or 0))

    with kept_threads():
        return (yield from relayed(work, change))
