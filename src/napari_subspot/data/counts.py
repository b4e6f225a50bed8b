"""Finding the counts, wherever the user's pipeline left them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from . import records

# log1p of a million is 14, and log2 of it 20.
_LARGEST_LOG = 20


@dataclass(frozen=True)
class Counts:
    """A handle that is quick to take; `csr` does the work and needs no AnnData."""

    matrix: Any
    where: str
    columns: np.ndarray | None
    """Where the data's genes are, in a `.raw` that has more."""
    is_gene: np.ndarray
    """False for antibodies and other features that are not transcripts."""

    def csr(self, rows: np.ndarray | None = None, *, genes_only: bool = False) -> sparse.csr_array:
        """float32, and possibly sharing memory with the user's matrix: never write to it."""
        matrix = sparse.csr_array(self.matrix)
        if rows is not None and not np.array_equal(rows, np.arange(matrix.shape[0])):
            matrix = matrix[rows]
        if self.columns is not None:
            matrix = matrix[:, self.columns]
        if genes_only and not self.is_gene.all():
            matrix = matrix[:, self.is_gene]
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        matrix = sparse.csr_array(
            (matrix.data.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape
        )
        if problem := _invalid(matrix.data):
            raise ValueError(f"{self.where} {problem}. Raw counts are needed.")
        if not matrix.data.any():
            raise ValueError(f"{self.where} has no counts in these spots: every value is zero.")
        return matrix


def find_counts(adata: AnnData, layer: str | None = None) -> Counts:
    """The layer asked for, or else X, a layer of counts or `.raw`: the first that holds counts."""
    layers = [name for name in adata.layers if name is not None]
    if layer is not None and layer not in layers:
        raise ValueError(f"layer {layer!r} is not in the data. Its layers are {layers}.")
    if layer is not None:
        records.require_fresh(adata, layer)
        places = [(f"layers[{layer!r}]", adata.layers[layer], None)]
    else:
        places = [("X", adata.X, None)]
        places += [(f"layers[{name!r}]", adata.layers[name], None) for name in layers if _names_counts(name)]
        if adata.raw is not None and adata.raw.var_names.is_unique:
            columns = adata.raw.var_names.get_indexer(adata.var_names)
            places += [(".raw", adata.raw.X, columns)] if (columns >= 0).all() else []
    places = [place for place in places if place[1] is not None and adata.n_vars]
    if not places:
        raise ValueError("The data has no counts. Features made elsewhere can be given as use_rep.")

    samples = [_sample(matrix) for _, matrix, _ in places]
    ours = layer is not None and records.get(adata, layer) is not None
    problems = [_invalid(sample) or (None if ours else _logged(sample)) for sample in samples]
    usable = [i for i, problem in enumerate(problems) if problem is None]
    if not usable:
        raise ValueError(
            f"{places[0][0]} {problems[0]}, and no raw counts were found beside it. "
            "Put them in layers['counts'], or name their layer."
        )
    # Whole numbers beat counts that were scaled to a common depth.
    chosen = next((i for i in usable if not (samples[i] % 1).any()), usable[0])
    where, matrix, columns = places[chosen]
    return Counts(matrix, where, columns, _is_gene(adata))


def _names_counts(name: str) -> bool:
    return name.lower() in ("counts", "count", "raw", "raw_counts", "counts_raw", "umi", "umis")


def _is_gene(adata: AnnData) -> np.ndarray:
    if "feature_types" in adata.var:
        is_gene = (adata.var["feature_types"] == "Gene Expression").to_numpy(bool, na_value=False)
        if is_gene.any():
            return is_gene
    return np.ones(adata.n_vars, bool)


def _sample(matrix: Any) -> np.ndarray:
    if sparse.issparse(matrix):
        return np.asarray(matrix.data[:: max(1, matrix.nnz // 50_000)])
    return np.asarray(matrix[:: max(1, matrix.shape[0] * matrix.shape[1] // 500_000)]).ravel()


def _invalid(values: np.ndarray) -> str | None:
    low, high = values.min(initial=0), values.max(initial=0)
    if not np.isfinite([low, high]).all():
        return "has missing or infinite values"
    return "has negative values, as scaled data does" if low < 0 else None


def _logged(values: np.ndarray) -> str | None:
    values = values[values > 0]
    if len(values) and values.max() < _LARGEST_LOG and (values % 1 != 0).mean() > 0.5:
        return "looks normalised or logged already (small values that are not whole)"
    return None
