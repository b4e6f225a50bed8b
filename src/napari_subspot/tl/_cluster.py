"""Spatial clustering of spots."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
from anndata import AnnData

from ..core.settle import Fit
from ..data import annotation, clusters, keys, records
from ..data.colours import carry_colours, colours_of
from ..data.sections import Section
from ..parameters.clustering import DELTA, NU, PRECISION, START
from ..runs import Run, execute, seed_of
from ._cluster_problem import Options, Problem, make_ready


def cluster(
    adata: AnnData,
    q: int,
    *,
    delta: float | None = DELTA.default,
    nu: float = NU.default,
    use_rep: str | None = None,
    init: str | None = None,
    pins: str | None = None,
    n_sweeps: int | None = None,
    method: str | None = None,
    start: str = START.default,
    precision: str = PRECISION.default,
    library_key: str | None = None,
    connectivity_key: str | None = None,
    correct_batches: bool = True,
    key_added: str = keys.CLUSTER,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Find `q` tissue domains with the BayesSpace model.

    Parameters
    ----------
    delta
        Smoothing, R's `gamma`: 3 by default, or 2 on a square lattice.
    nu
        Degrees of freedom of the t errors; `math.inf` gives the normal model.
    use_rep
        Features in `obsm`. By default those of `ss.pp.reduce`, which is run first if need be (with the
        published recipe for `method="bayesspace"`).
    init
        A column of `obs` to start from. It implies `method="bayesspace"`.
    pins
        A column of `obs` in which a few spots have labels. They keep them, and the map is built around them.
    n_sweeps
        Run exactly this many and report the second half. By default the run stops when it has settled.
        In a consensus, these are the sweeps of each chain after its rough map.
    method
        `"consensus"` (the default) pools many chains, each of which draws a rough map from smoothed features and
        redraws its borders on the unsmoothed ones. `"bayesspace"` is one chain of the published model.
    start
        `"mixture"` or `"kmeans"`.
    precision
        `"shared"` or `"per_cluster"`.
    connectivity_key
        A graph in `obsp` to use instead of the lattice or the six nearest neighbours.
    correct_batches
        With several sections, shift each one's features onto the others'. Only features from `ss.pp.reduce`
        are corrected, and what is stored does not change.

    Writes `obs[key_added]` ("1", "2", … by falling size), `obs[f"{key_added}_weight"]`,
    `obs[f"{key_added}_confidence"]`, `uns[f"{key_added}_colors"]` and `uns[key_added]`.
    """
    options = Options(
        q,
        delta,
        nu,
        use_rep,
        init,
        n_sweeps,
        method,
        start,
        precision,
        library_key,
        seed_of(rng),
        pins,
        connectivity_key,
        bool(correct_batches),
    )
    _claim(adata, key_added)
    execute(prepare(adata, options, make_ready(adata, options), key_added))


def prepare(
    adata: AnnData,
    options: Options,
    sections: Sequence[Section],
    key_added: str = keys.CLUSTER,
    cache: MutableMapping | None = None,
    colours_of_fit: Callable[[np.ndarray], list[str]] | None = None,
) -> Run[None]:
    _claim(adata, key_added)
    problem = Problem(adata, options, sections, {} if cache is None else cache)
    inputs = records.runs_of(adata, [keys.EXCLUDED, options.use_rep, options.pins])
    notes: list[str] = []

    def commit(fit: Fit) -> None:
        found = int(fit.labels.max()) + 1
        colours = (colours_of_fit or partial(colours_for, adata, key_added))(fit.labels)
        clusters.store_columns(adata, key_added, fit, clusters.numbered_names(found), colours)
        params, run = asdict(options) | {"delta": problem.delta}, records.fingerprint(fit.labels, fit.weights)
        records.store(adata, key_added, "tl.cluster", params, run, inputs, **clusters.diagnostics(fit))
        if not (problem.graph.neighbours >= 0).any():
            notes.append("No spot has a neighbour, so the clustering ignores positions.")
        if found < options.q:
            notes.append(f"Only {found} of the {options.q} clusters survived: the data supports no more.")
        notes.extend(clusters.unsettled_note(fit, options.n_sweeps))
        if key_added == keys.CLUSTER and annotation.is_annotated(adata):
            waiting = annotation.store(adata, annotation.Edits.of(adata)).waiting
            if waiting:
                notes.append(f"No cluster matches {', '.join(waiting)} now. The names are kept until one does.")

    return Run("Clusters", problem.steps(options.q), commit, notes)


def _claim(adata: AnnData, key: str) -> None:
    # Joining sections drops `uns`; our own three columns are still ours.
    if not (keys.weight(key) in adata.obs and keys.confidence(key) in adata.obs):
        records.claim(adata, key, adata.obs)


def colours_for(adata: AnnData, key: str, labels: np.ndarray) -> list[str]:
    if key not in adata.obs:
        return colours_of(adata, key, labels.max() + 1)
    old = clusters.categorical(adata.obs[key])
    return carry_colours(old.codes, colours_of(adata, key, len(old.categories)), labels)
