"""CellSweep on an AnnData: which barcodes are empty, and what the cells' types are."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..core import cellsweep
from ..core.droplets import knee_cutoff
from ..core.features import column_totals, published_components, row_totals
from ..core.starts import start_labels
from ..core.steps import Progress, Steps, within
from ..core.threads import serial_blas
from ..data import keys
from ..data.counts import Counts
from ..data.exclusion import excluded
from ..data.sections import in_tissue, library_column
from ._denoised import Denoised, assemble

if TYPE_CHECKING:
    from ._denoise import Options

_MOST_TYPES = 500
_CELLS_PER_GROUP, _MOST_GROUPS = 50, 12


def prepare(adata: AnnData, counts: Counts, options: "Options", notes: list[str]) -> Callable[[], Steps[Denoised]]:
    n_rows, n_genes = adata.shape
    given_empty, left_out = _given_empties(adata, options), excluded(adata)
    given_labels, names = _given_labels(adata, options)
    column = library_column(adata, options.library_key)
    libraries, library_names = pd.factorize(adata.obs[column].astype(str)) if column else (np.zeros(n_rows), [""])

    def steps() -> Steps[Denoised]:
        yield Progress("Finding empty barcodes", 0)
        matrix = counts.csr()
        totals = row_totals(matrix)
        groups = [libraries == code for code in range(len(library_names))]
        empty = np.zeros(n_rows, bool)
        for group in groups:
            empty[group] = _by_total(totals[group], options) if given_empty is None else given_empty[group]
        is_cell = ~empty & ~left_out & (totals > 0)
        labels, types = given_labels, names
        if missing := int((labels[is_cell] < 0).sum()):
            if options.labels_key is not None:
                raise ValueError(
                    f"{missing} of the {is_cell.sum()} barcodes that are not empty have no label in "
                    f"obs[{options.labels_key!r}]. Label them, or mark them as empty with empty_key."
                )
            labels, types = np.full(n_rows, -1), [str(number + 1) for number in range(_MOST_GROUPS)]
            labels[is_cell] = yield from _own_groups(matrix[is_cell], options.rng)

        found = Denoised(matrix, np.where(empty, 1, np.nan).astype(np.float32), np.zeros(n_genes), np.zeros(n_genes))
        pieces, final = [], np.full(n_rows, -1)
        for place, (name, group) in enumerate(zip(library_names, groups, strict=True)):
            rows, empties = np.flatnonzero(group & is_cell), group & empty
            if not len(rows):
                raise ValueError("Every barcode is empty, so there are no cells to denoise.")
            used, codes = np.unique(labels[rows], return_inverse=True)
            pool = column_totals(matrix[empties]) if (totals[empties] > 0).sum() >= cellsweep.FEWEST_EMPTIES else None
            if pool is None:
                notes.append(
                    f"There are fewer than {cellsweep.FEWEST_EMPTIES} empty barcodes, so the ambient pool was "
                    "modelled as a mix of the cell types. The raw matrix would measure it."
                )
            cells = matrix if len(rows) == n_rows else matrix[rows]
            settings = cellsweep.Settings(preprint=options.version == "preprint")
            mixture = cellsweep.Mixture(cells, codes, pool, int(group.sum()), settings)
            swept = yield from within(cellsweep.sweep(mixture), place, len(groups))
            pieces.append((rows, swept.counts))
            final[rows], found.fraction[rows] = used[swept.labels], (1 - swept.beta) * swept.alpha + swept.beta
            found.gene_counts += column_totals(cells)
            fit = {"section": name, "beta": swept.beta, "iterations": swept.iterations, "converged": swept.converged}
            found.fits.append(fit | {"empties": int(empties.sum()), "like ambient": _like_ambient(swept, types, used)})
            if not swept.converged:
                notes.append(f"CellSweep was still changing at its limit of {swept.iterations} iterations.")
        found.counts = assemble(pieces, n_rows)
        found.ambient_counts = found.gene_counts - column_totals(found.counts)
        found.labels = pd.Categorical.from_codes(final, types).remove_unused_categories()
        found.start_labels = pd.Categorical.from_codes(labels, types).remove_unused_categories()
        return found

    return steps


def _given_empties(adata: AnnData, options: "Options") -> np.ndarray | None:
    if options.empty_key is not None:
        column = adata.obs.get(options.empty_key)
        if column is None or not column.isin([True, False]).all():
            raise ValueError(f"empty_key {options.empty_key!r} must be a column of obs that is all true or false.")
        return column.to_numpy(bool)
    by_total = options.umi_cutoff is not None or options.expected_cells is not None
    return None if by_total or in_tissue(adata).all() else ~in_tissue(adata)


def _by_total(totals: np.ndarray, options: "Options") -> np.ndarray:
    if options.umi_cutoff is not None:
        return totals < options.umi_cutoff
    if options.expected_cells is not None:
        return totals < np.sort(totals)[-min(options.expected_cells, len(totals))]
    return totals < (knee_cutoff(totals) or 0)


def _given_labels(adata: AnnData, options: "Options") -> tuple[np.ndarray, list[str]]:
    key = options.labels_key or keys.CLUSTER
    if key not in adata.obs:
        if options.labels_key is not None:
            raise ValueError(f"labels_key {key!r} is not a column of obs.")
        return np.full(adata.n_obs, -1), []
    codes, names = pd.factorize(adata.obs[key], sort=True)
    if len(names) > _MOST_TYPES:
        raise ValueError(
            f"obs[{key!r}] has {len(names)} different values; at most {_MOST_TYPES} cell types are allowed."
        )
    return codes, list(map(str, names))


def _own_groups(cells: sparse.csr_array, seed: int) -> Steps[np.ndarray]:
    """k-means of the components. Groups stay large, because a small one's profile would absorb its ambient RNA."""
    if cells.shape[0] < 4:
        return np.zeros(cells.shape[0], int)
    reduction = yield from within(published_components(cells, 2000, 15), 0, 10)
    n_groups = int(np.clip(cells.shape[0] // _CELLS_PER_GROUP, 2, _MOST_GROUPS))
    with serial_blas():
        return start_labels(reduction.scores, n_groups, "kmeans", np.random.default_rng(seed))


def _like_ambient(swept: cellsweep.Swept, names: list[str], used: np.ndarray) -> str:
    """The types whose profile is so near the pool's that their ambient share is poorly determined."""
    overlap = np.minimum(swept.profiles, swept.ambient).sum(axis=1)
    return ", ".join(names[code] for code in used[overlap > 0.8])
