"""Features for clustering."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from anndata import AnnData

from ..core.features import Reduction, published_components
from ..core.geometry import Graph
from ..core.spatial_features import spatial_components
from ..core.steps import Steps
from ..data import keys, records
from ..data.counts import find_counts
from ..data.representations import spread
from ..data.sections import Section, analysed_rows, library_column, sections_of
from ..parameters.clustering import N_COMPS, N_GENES, REDUCE_METHOD
from ..runs import Run, execute


@dataclass
class Options:
    """The arguments of `reduce`, checked."""

    method: str = REDUCE_METHOD.default
    n_comps: int = N_COMPS.default
    n_genes: int = N_GENES.default
    layer: str | None = None
    library_key: str | None = None

    def __post_init__(self) -> None:
        self.method = REDUCE_METHOD.check(self.method)
        self.n_comps, self.n_genes = N_COMPS.check(self.n_comps), N_GENES.check(self.n_genes)


def reduce(
    adata: AnnData,
    *,
    method: str = REDUCE_METHOD.default,
    n_comps: int = N_COMPS.default,
    n_genes: int = N_GENES.default,
    layer: str | None = None,
    library_key: str | None = None,
    key_added: str = keys.REDUCED,
) -> None:
    """Reduce the counts to a few unsmoothed components.

    `method="pca"` is BayesSpace's recipe: log-normalise, keep the `n_genes` most variable genes, and take
    `n_comps` principal components (fewer if the data has fewer spots or genes).

    `method="auto"` (the default) ranks genes by Moran's I, and components by their covariance between neighbouring
    spots. Where spots have no usable positions it is `"pca"`; `uns[key_added]["recipe"]` says which was
    used. `library_key` tells sections apart, as in `ss.tl.cluster`.

    Writes `obsm[key_added]` (NaN off tissue), the loadings in `varm[key_added]`, and `uns[key_added]`.
    """
    execute(prepare(adata, Options(method, n_comps, n_genes, layer, library_key), key_added))


def prepare(adata: AnnData, options: Options, key_added: str = keys.REDUCED) -> Run[None]:
    params, sizes, layer = asdict(options), (options.n_genes, options.n_comps), options.layer
    library_column(adata, options.library_key)
    records.claim(adata, key_added, adata.obsm, adata.varm)
    counts, rows = find_counts(adata, layer), analysed_rows(adata)
    if len(rows) < 3:
        raise ValueError(f"{len(rows)} spots are too few to reduce.")
    inputs = records.runs_of(adata, [keys.EXCLUDED, layer])
    sections = _placed(adata, rows, options.library_key) if options.method == "auto" else []

    def steps() -> Steps[Reduction]:
        if not sections:
            return (yield from published_components(counts.csr(rows, genes_only=True), *sizes))
        graph = Graph.of([section.geometry for section in sections])
        found = yield from spatial_components(counts.csr(graph.rows, genes_only=True), graph.neighbours, *sizes)
        return replace(found, scores=found.scores[np.argsort(graph.rows)])

    def commit(found: Reduction) -> None:
        scores = found.scores.astype(np.float32)
        genes = np.flatnonzero(counts.is_gene)[found.genes]
        adata.obsm[key_added] = spread(scores, rows, adata.n_obs)
        adata.varm[key_added] = spread(found.loadings.astype(np.float32), genes, adata.n_vars, 0)
        run, recipe = records.fingerprint(scores), "spatial" if sections else "pca"
        records.store(adata, key_added, "pp.reduce", params, run, inputs, variance=found.variances, recipe=recipe)

    return Run("Features", steps(), commit)


def _placed(adata: AnnData, rows: np.ndarray, library_key: str | None) -> list[Section]:
    """No sections if positions are absent or ambiguous: only the tools that need them should refuse the data."""
    try:
        return sections_of(adata, rows, library_key)
    except ValueError:
        return []


def default_features(adata: AnnData) -> str:
    """Where a tool that was given no `use_rep` looks, stepping aside if the usual key is the user's own."""
    key = keys.REDUCED
    while records.is_foreign(adata, key, adata.obsm, adata.varm):
        key += "_subspot"
    return key


def ensure_features(adata: AnnData, method: str = REDUCE_METHOD.default, library_key: str | None = None) -> str:
    """Reduce if that has not been done, or as before if it has gone stale, and return the key."""
    key = default_features(adata)
    if key not in adata.obsm or records.is_stale(adata, key):
        record = records.get(adata, key)
        reduce(adata, key_added=key, **(record["params"] if record else {"method": method, "library_key": library_key}))
    return key
