"""Gene expression on the scale of every map and prediction: log1p(counts at the median depth)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anndata import AnnData
from scipy import sparse

from ..core.features import log_normalise, row_totals
from .counts import Counts, find_counts
from .representations import spread
from .sections import analysed_rows


@dataclass
class Expression:
    """Holds arrays only, and works nothing out until it is asked."""

    counts: Counts
    rows: np.ndarray
    """The spots that are analysed. Others have no expression."""
    _by_gene: sparse.csc_array | None = None

    @classmethod
    def of(cls, adata: AnnData, layer: str | None = None) -> "Expression":
        return cls(find_counts(adata, layer), analysed_rows(adata))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The counts of all spots."""
        return self.counts.csr()

    @cached_property
    def depth(self) -> np.ndarray:
        """Each spot's total over genes, antibodies left out."""
        is_gene = self.counts.is_gene
        return row_totals(self.matrix) if is_gene.all() else (self.matrix @ is_gene.astype(np.float32)).astype(float)

    @cached_property
    def median_depth(self) -> float:
        depth = self.depth[self.rows]
        return float(np.median(depth[depth > 0])) if depth.any() else 1.0

    def index_by_gene(self) -> None:
        """Keep a second copy of the counts, from which single genes come at once."""
        if self._by_gene is None:
            self._by_gene = self.matrix.tocsc()

    def counts_and_logs(
        self, columns: np.ndarray | None, rows: np.ndarray
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Of these genes, or of all. The two matrices store the same entries."""
        counts = self.matrix
        if columns is not None:
            counts = (counts if self._by_gene is None else self._by_gene)[:, columns].tocsr()
        counts = counts[rows]
        return counts, log_normalise(counts, self.depth[rows], self.median_depth)

    def of_genes(self, columns: np.ndarray) -> np.ndarray:
        """Dense, and NaN in the spots that are not analysed."""
        return spread(self.counts_and_logs(columns, self.rows)[1].toarray(), self.rows, len(self.depth))
