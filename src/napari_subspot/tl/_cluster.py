"""Spatial clustering of spots."""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import batches, clustering, multiscale
from ..core.geometry import Graph
from ..core.settle import Fit
from ..core.steps import Steps, converted
from ..data import annotation, clusters, keys, records
from ..data.colours import carry_colours, colours_of
from ..data.representations import spread, take_features
from ..data.sections import Section, analysed_rows, section_codes, sections_of
from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, REDUCE_METHOD, START, Q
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
    pins: str | None = None
    connectivity_key: str | None = None
    correct_batches: bool = True

    def __post_init__(self) -> None:
        self.q, self.nu = Q.check(self.q), NU.check(self.nu)
        self.delta, self.n_sweeps = DELTA.check_optional(self.delta), N_SWEEPS.check_optional(self.n_sweeps)
        self.start, self.precision = START.check(self.start), PRECISION.check(self.precision)
        if self.init is not None and self.method not in (None, "bayesspace"):
            raise ValueError(f"init starts one chain of method='bayesspace', not of {self.method!r}.")
        implied = CLUSTER_METHOD.default if self.init is None else "bayesspace"
        self.method = CLUSTER_METHOD.check(self.method or implied)

    @property
    def recipe(self) -> str:
        """How to reduce the counts if there are no features yet."""
        return "pca" if self.method == "bayesspace" else REDUCE_METHOD.default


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
    sections = sections_of(adata, analysed_rows(adata), library_key, connectivity_key)
    _claim(adata, key_added)
    check_request(adata, options, sections)
    options.use_rep = use_rep or ensure_features(adata, options.recipe, library_key)
    execute(prepare(adata, options, sections, key_added))


def default_delta(sections: Sequence[Section]) -> float:
    lattice = sections[0].geometry.lattice
    return 2.0 if lattice and not lattice.hexagonal else 3.0


def corrects_batches(adata: AnnData, params: Mapping[str, Any]) -> bool:
    """Other features are the user's own, or come from tools that have seen to it."""
    record = records.get(adata, params.get("use_rep") or keys.REDUCED)
    return bool(params.get("correct_batches", True) and record and record["tool"] == "pp.reduce")


class Problem:
    """The arrays that a clustering needs, taken from the data. `cache` keeps what later runs can use again."""

    def __init__(self, adata: AnnData, options: Options, sections: Sequence[Section], cache: MutableMapping) -> None:
        assert options.use_rep is not None
        self._options, self._sections, self._cache = options, sections, cache
        self._correcting = corrects_batches(adata, asdict(options))
        self._init, self._pins = check_request(adata, options, sections)
        self.features = take_features(adata, options.use_rep, np.concatenate([section.rows for section in sections]))

    @cached_property
    def graph(self) -> Graph:
        return Graph.of([section.geometry for section in self._sections])

    @property
    def delta(self) -> float:
        return default_delta(self._sections) if self._options.delta is None else self._options.delta

    def steps(self, q: int) -> Steps[Fit]:
        """The previews and the result have an entry for every row of the data."""
        options, rows = self._options, self.graph.rows
        settings = clustering.Settings(
            q,
            self.delta,
            options.nu,
            options.rng,
            n_chains=1 if options.method == "bayesspace" else clustering.N_CHAINS,
            start=options.start,
            shared_precision=options.precision == "shared",
            n_sweeps=options.n_sweeps,
        )
        init, pins = (None if codes is None else codes[rows] for codes in (self._init, self._pins))
        if "features" not in self._cache:
            codes = section_codes(self._sections) * self._correcting
            self._cache["features"] = yield from batches.correct_batches(self.features[rows], codes)
        largest = max(len(section.rows) for section in self._sections)
        sampling = multiscale.cluster(self._cache["features"], self.graph, settings, init, self._cache, pins, largest)
        return (yield from converted(sampling, partial(clusters.in_rows, rows=rows, n_rows=len(self.features))))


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


def check_request(
    adata: AnnData, options: Options, sections: Sequence[Section]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Refuse what cannot work before anything is computed or stored. Returns the codes of the start and the pins."""
    rows = np.concatenate([section.rows for section in sections])
    if options.q > len(rows):
        raise ValueError(f"q is {options.q}, but there are only {len(rows)} spots.")
    return _start_codes(adata, options, rows), _pin_codes(adata, options, rows)


def _claim(adata: AnnData, key: str) -> None:
    # Joining sections drops `uns`; our own three columns are still ours.
    if not (keys.weight(key) in adata.obs and keys.confidence(key) in adata.obs):
        records.claim(adata, key, adata.obs)


def _pin_codes(adata: AnnData, options: Options, rows: np.ndarray) -> np.ndarray | None:
    if options.pins is None:
        return None
    if options.pins not in adata.obs or options.init is not None:
        raise ValueError("pins must name a column of obs, and cannot be combined with init.")
    # Numbered by where they first appear, so that renaming them changes nothing.
    codes, names = pd.factorize(adata.obs[options.pins].iloc[rows])
    if len(names) > options.q:
        raise ValueError(f"Spots are pinned to {len(names)} labels, so q must be at least that, not {options.q}.")
    return spread(codes, rows, adata.n_obs, -1) if len(names) else None


def _start_codes(adata: AnnData, options: Options, rows: np.ndarray) -> np.ndarray | None:
    if options.init is None:
        return None
    if not isinstance(options.init, str) or options.init not in adata.obs:
        raise ValueError(f"init must name a column of obs, which has {list(adata.obs)}.")
    codes, names = pd.factorize(adata.obs[options.init].iloc[rows], sort=True)
    if (codes < 0).any():
        raise ValueError(f"init {options.init!r} has no label for {(codes < 0).sum()} spots.")
    if len(names) != options.q:
        raise ValueError(f"init {options.init!r} has {len(names)} labels, but q is {options.q}.")
    return spread(codes, rows, adata.n_obs, 0)


def colours_for(adata: AnnData, key: str, labels: np.ndarray) -> list[str]:
    if key not in adata.obs:
        return colours_of(adata, key, labels.max() + 1)
    old = clusters.categorical(adata.obs[key])
    return carry_colours(old.codes, colours_of(adata, key, len(old.categories)), labels)
