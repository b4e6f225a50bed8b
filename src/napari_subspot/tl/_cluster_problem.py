"""What a clustering is asked to do, checked and turned into arrays. `cluster` and `choose_q` share it."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import batches, chain_makers, multiscale
from ..core.geometry import Graph
from ..core.settle import Fit
from ..core.steps import Steps, converted
from ..data import clusters, keys, records
from ..data.representations import spread, take_features
from ..data.sections import Section, analysed_rows, section_codes, sections_of
from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, REDUCE_METHOD, START, Q
from ..pp._reduce import ensure_features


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


def make_ready(adata: AnnData, options: Options) -> list[Section]:
    """Check the request, reduce the counts if need be, and fill in `options.use_rep`."""
    sections = sections_of(adata, analysed_rows(adata), options.library_key, options.connectivity_key)
    _checked_codes(adata, options, sections)
    options.use_rep = options.use_rep or ensure_features(adata, options.recipe, options.library_key)
    return sections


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
        self._init, self._pins = _checked_codes(adata, options, sections)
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
        settings = chain_makers.Settings(
            q,
            self.delta,
            options.nu,
            options.rng,
            n_chains=1 if options.method == "bayesspace" else chain_makers.N_CHAINS,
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


def _checked_codes(
    adata: AnnData, options: Options, sections: Sequence[Section]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Refuse what cannot work before anything is computed or stored. Returns the codes of the start and the pins."""
    rows = np.concatenate([section.rows for section in sections])
    if options.q > len(rows):
        raise ValueError(f"q is {options.q}, but there are only {len(rows)} spots.")
    return _start_codes(adata, options, rows), _pin_codes(adata, options, rows)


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
