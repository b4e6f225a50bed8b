"""The same genes in two data sets that may name them differently."""

import numpy as np
from anndata import AnnData

from ..core.shared_genes import require_shared
from .genes import GeneIndex


def find_genes(names: list[str], adata: AnnData) -> np.ndarray:
    """Each name's column, or -1."""
    index = GeneIndex(adata)
    return np.array([-1 if (column := index.get(name)) is None else column for name in names], np.intp)


def matching_genes(first: AnnData, second: AnnData) -> tuple[np.ndarray, np.ndarray]:
    """Columns of each that are the same genes, by name or id and in any letter case, in the order of `first`."""
    own, theirs = GeneIndex(first), GeneIndex(second)
    pairs = [(own.get(name), column) for name in own.spellings if (column := theirs.get(name)) is not None]
    table = np.array(pairs, np.intp).reshape(-1, 2)
    for side in (1, 0):
        table = table[np.sort(np.unique(table[:, side], return_index=True)[1])]
    examples = " and like ".join(", ".join(index.names[:3]) or "nothing" for index in (own, theirs))
    require_shared(len(table), f"The data sets have names like {examples}. Give both the same kind of name.")
    table = table[np.argsort(table[:, 0])]
    return table[:, 0], table[:, 1]
