"""Spatial clustering of spots."""

from collections.abc import MutableMapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import clustering
from ..core.geometry import Graph
from ..core.settle import Fit
from ..core.steps import Steps, converted
from ..data import clusters, keys, records
from ..data.colours import carry_colours, colours_of
from ..data.representations import take_features
from ..data.sections import Section, analysed_rows, sections_of
from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, START, Q
from ..pp._reduce import ensure_features
from ..runs import Run, execute, seed_of


@dataclass
class Options:
    """The arguments of `cluster`, checked."""

    q: int
    delta: float | None = DELTA.default
    nu: float = NU.default
    use_rep: str | None = None
    init: str | None = None
    n_sweeps: int | None = None
    method: str | None = None
    start: str = START.default
    precision: str = PRECISION.default
    library_key: str | None = None
    rng: int = 0

    def __post_init__(self) -> None:
        self.q, self.nu = Q.check(self.q), NU.check(self.nu)
        self.delta, self.n_sweeps = DELTA.check_optional(self.delta), N_SWEEPS.check_optional(self.n_sweeps)
        self.start, self.precision = START.check(self.start), PRECISION.check(self.precision)
        if self.init is not None and self.method not in (None, "bayesspace"):
            raise ValueError(f"init starts one chain of method='bayesspace', not of {self.method!r}.")
        implied = CLUSTER_METHOD.default if self.init is None else "bayesspace"
        self.method = CLUSTER_METHOD.check(self.method or implied)


def cluster(
    adata: AnnData,
    q: int,
    *,
    delta: float | None = DELTA.default,
    nu: float = NU.default,
    use_rep: str | None = None,
    init: str | None = None,
    n_sweeps: int | None = None,
    method: str | None = None,
    start: str = START.default,
    precision: str = PRECISION.default,
    library_key: str | None = None,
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
        Features in `obsm`. By default those of `ss.pp.reduce`, which is run first if need be.
    init
        A column of `obs` to start from. It implies `method="bayesspace"`.
    n_sweeps
        Run exactly this many and report the second half. By default the run stops when it has settled.
    method
        `"consensus"` (the default) pools several chains; `"bayesspace"` is one chain of the published model.
    start
        `"mixture"` or `"kmeans"`.
    precision
        `"shared"` or `"per_cluster"`.

    Writes `obs[key_added]` ("1", "2", … by falling size), `obs[f"{key_added}_weight"]`,
    `obs[f"{key_added}_confidence"]`, `uns[f"{key_added}_colors"]` and `uns[key_added]`.
    """
    options = Options(q, delta, nu, use_rep, init, n_sweeps, method, start, precision, library_key, seed_of(rng))
    sections = sections_of(adata, analysed_rows(adata), library_key)
    _check_request(adata, options, sections, key_added)
    options.use_rep = use_rep or ensure_features(adata)
    execute(prepare(adata, options, sections, key_added))


def default_delta(sections: Sequence[Section]) -> float:
    lattice = sections[0].geometry.lattice
    return 2.0 if lattice and not lattice.hexagonal else 3.0


def prepare(
    adata: AnnData,
    options: Options,
    sections: Sequence[Section],
    key_added: str = keys.CLUSTER,
    starts: MutableMapping | None = None,
) -> Run[None]:
    """The previews and the result are `Fit`s with an entry for every row of `adata`."""
    assert options.use_rep is not None
    init = _check_request(adata, options, sections, key_added)
    features = take_features(adata, options.use_rep, np.concatenate([section.rows for section in sections]))
    inputs = records.runs_of(adata, [options.use_rep])
    params, notes = asdict(options), list[str]()

    def steps() -> Steps[Fit]:
        graph = Graph.of([section.geometry for section in sections])
        if options.delta is None:
            params["delta"] = default_delta(sections)
        if not (graph.neighbours >= 0).any():
            notes.append("No spot has a neighbour, so the clustering ignores positions.")
        settings = clustering.Settings(
            options.q,
            params["delta"],
            options.nu,
            options.rng,
            n_chains=1 if options.method == "bayesspace" else clustering.N_CHAINS,
            start=options.start,
            shared_precision=options.precision == "shared",
            n_sweeps=options.n_sweeps,
        )
        first = None if init is None else init[graph.rows]
        sampling = clustering.cluster(features[graph.rows], graph, settings, first, starts)
        return (yield from converted(sampling, partial(clusters.in_rows, rows=graph.rows, n_rows=len(features))))

    def commit(fit: Fit) -> None:
        found = int(fit.labels.max()) + 1
        colours = colours_for(adata, key_added, fit.labels)
        clusters.store_columns(adata, key_added, fit, clusters.numbered_names(found), colours)
        run = records.fingerprint(fit.labels, fit.weights)
        records.store(adata, key_added, "tl.cluster", params, run, inputs, **clusters.diagnostics(fit))
        if found < options.q:
            notes.append(f"Only {found} of the {options.q} clusters survived: the data supports no more.")
        notes.extend(clusters.unsettled_note(fit, options.n_sweeps))

    return Run("Clusters", steps(), commit, notes)


def _check_request(adata: AnnData, options: Options, sections: Sequence[Section], key: str) -> np.ndarray | None:
    """Refuse what cannot work before anything is computed or stored. Returns the codes to start from."""
    rows = np.concatenate([section.rows for section in sections])
    if options.q > len(rows):
        raise ValueError(f"q is {options.q}, but there are only {len(rows)} spots.")
    # Joining sections drops `uns`; our own three columns are still ours.
    if not (keys.weight(key) in adata.obs and keys.confidence(key) in adata.obs):
        records.claim(adata, key, adata.obs)
    if options.init is None:
        return None
    if not isinstance(options.init, str) or options.init not in adata.obs:
        raise ValueError(f"init must name a column of obs, which has {list(adata.obs)}.")
    codes, names = pd.factorize(adata.obs[options.init].iloc[rows], sort=True)
    if (codes < 0).any():
        raise ValueError(f"init {options.init!r} has no label for {(codes < 0).sum()} spots.")
    if len(names) != options.q:
        raise ValueError(f"init {options.init!r} has {len(names)} labels, but q is {options.q}.")
    start = np.zeros(adata.n_obs, np.uint8)
    start[rows] = codes
    return start


def colours_for(adata: AnnData, key: str, labels: np.ndarray) -> list[str]:
    if key not in adata.obs:
        return colours_of(adata, key, labels.max() + 1)
    old = clusters.categorical(adata.obs[key])
    return carry_colours(old.codes, colours_of(adata, key, len(old.categories)), labels)
