"""Two labellings against each other, and domains against sections."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.labels import adjusted_rand, overlap
from ..data.annotation import labels_key
from ..data.clusters import labelled_rows
from ..data.sections import library_column


def compare(adata: AnnData, other: str, key: str | None = None) -> pd.DataFrame:
    """Count the spots with each pair of labels: `key` (by default, the domains) in rows and `other` in columns.

    `attrs["ari"]` is the adjusted Rand index. Spots without both labels are left out.
    """
    key = key or labels_key(adata)
    (our_rows, ours), (their_rows, theirs) = labelled_rows(adata, key), labelled_rows(adata, other)
    _, first, second = np.intersect1d(our_rows, their_rows, return_indices=True)
    if len(first) < 2:
        raise ValueError(f"{len(first)} spots have a label in both {key!r} and {other!r}.")
    counts = overlap(ours.codes[first], theirs.codes[second], (len(ours.categories), len(theirs.categories)))
    table = pd.DataFrame(counts, ours.categories.rename(key), theirs.categories.rename(other))
    table.attrs["ari"] = adjusted_rand(counts)
    return table


def shares(adata: AnnData, key: str | None = None, *, library_key: str | None = None) -> pd.DataFrame:
    """Sections × domains: the share of each section's spots that lies in each domain."""
    if (column := library_column(adata, library_key)) is None:
        raise ValueError("There is only one section. Several are told apart by obs['library_id'].")
    counts = compare(adata, column, key).T
    return counts.div(counts.sum(axis=1), axis=0)
