"""A clustering's three columns, for spots and subspots alike."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.settle import Fit
from . import keys, records
from .representations import spread
from .sections import analysed_rows

MOST_CATEGORIES = 254
"""What a byte can tell apart, beside none."""

_TRACE_POINTS = 500


def in_rows(fit: Fit, rows: np.ndarray, n_rows: int) -> Fit:
    """A fit with one entry for each row of the data; spots left out are unlabelled."""
    return replace(
        fit,
        labels=spread(fit.labels.astype(np.int16), rows, n_rows, -1),
        weights=spread(fit.weights, rows, n_rows),
        confidence=spread(fit.confidence, rows, n_rows),
    )


def numbered_names(count: int) -> list[str]:
    """From 1, as in R BayesSpace and Loupe, and so that a name is also its value in napari's Labels layer."""
    return [str(number) for number in range(1, count + 1)]


def store_columns(adata: AnnData, key: str, fit: Fit, names: Sequence[str], colours: Sequence[str]) -> None:
    adata.obs[key] = pd.Categorical.from_codes(fit.labels, list(names))
    adata.obs[keys.weight(key)] = fit.weights
    adata.obs[keys.confidence(key)] = fit.confidence
    adata.uns[keys.colours(key)] = list(colours)


def diagnostics(fit: Fit) -> dict[str, object]:
    return {
        "sweeps": len(fit.trace),
        "burn_in": fit.burn_in,
        "settled": fit.settled,
        "log_likelihood": float(fit.trace[fit.burn_in :].mean()),
        "trace": fit.trace[:: -(-len(fit.trace) // _TRACE_POINTS)].copy(),
    }


def unsettled_note(fit: Fit, n_sweeps: int | None) -> list[str]:
    if fit.settled or n_sweeps is not None:
        return []
    return [f"The labels were still changing at the limit of {len(fit.trace)} sweeps. Look at the confidence."]


def categorical(column: pd.Series) -> pd.Categorical:
    return column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)


def natural_order(names: Iterable[str]) -> list[str]:
    """L2 before L10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()), name))


def labelled_rows(adata: AnnData, key: str) -> tuple[np.ndarray, pd.Categorical]:
    """The analysed spots that have a label in `obs[key]`, and those labels as text."""
    if key not in adata.obs:
        hint = "Run ss.tl.cluster first." if key == keys.CLUSTER else f"It has {list(adata.obs)}."
        raise ValueError(f"key {key!r} is not a column of obs. {hint}")
    records.require_fresh(adata, key)
    rows = analysed_rows(adata)
    rows = rows[adata.obs[key].notna().to_numpy()[rows]]
    labels = categorical(adata.obs[key])[rows].remove_unused_categories()
    if len(labels.categories) > MOST_CATEGORIES:
        raise ValueError(f"obs[{key!r}] has {len(labels.categories)} different values; the limit is {MOST_CATEGORIES}.")
    return rows, labels.rename_categories(list(map(str, labels.categories)))


def label_columns(adata: AnnData) -> list[str]:
    """The columns of `obs` that a map can show as categories."""
    texts = adata.obs.select_dtypes(exclude="number")
    return [str(key) for key in texts if 0 < texts[key].nunique() <= MOST_CATEGORIES]
