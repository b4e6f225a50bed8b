"""What both denoising models give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass
class Denoised:
    counts: sparse.csr_array
    fraction: np.ndarray
    """Of each barcode's observed counts, the share that was ambient."""
    gene_counts: np.ndarray
    """Each gene's observed total in the cells or tissue..."""
    ambient_counts: np.ndarray
    """...and how much of that was ambient."""
    fits: list[dict[str, Any]] = field(default_factory=list)
    """A row for each section."""
    labels: pd.Categorical | None = None
    start_labels: pd.Categorical | None = None
    """Before any relabelling."""


def assemble(pieces: Sequence[tuple[np.ndarray, sparse.csr_array]], n_rows: int) -> sparse.csr_array:
    """One matrix from (rows, their counts), with nothing in the other rows."""
    rows = np.concatenate([rows for rows, _ in pieces])
    stacked = pieces[0][1] if len(pieces) == 1 else sparse.vstack([counts for _, counts in pieces], format="csr")
    if (np.diff(rows) < 0).any():
        stacked, rows = stacked[np.argsort(rows)], np.sort(rows)
    starts = stacked.indptr[np.searchsorted(rows, np.arange(n_rows + 1))]
    # The indices may still be the user's own.
    return sparse.csr_array((stacked.data, stacked.indices.copy(), starts), (n_rows, stacked.shape[1]))
