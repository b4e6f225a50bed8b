"""Counts without the RNA that drifted in from elsewhere."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..core.droplets import round_keeping_totals
from ..core.features import column_totals
from ..core.pattern_change import moved_share
from ..core.steps import Progress, Steps
from ..data import keys, records
from ..data.counts import find_counts
from ..data.sections import has_positions, in_tissue
from ..parameters.denoising import CELLSWEEP_VERSION, DENOISE_MODEL, EXPECTED_CELLS, UMI_CUTOFF
from ..runs import Run, execute, seed_of
from . import _bleed, _cellsweep
from ._denoised import Denoised


@dataclass
class Options:
    """The arguments of `denoise`, checked."""

    model: str = DENOISE_MODEL.default
    labels_key: str | None = None
    empty_key: str | None = None
    umi_cutoff: float | None = None
    expected_cells: int | None = None
    version: str = CELLSWEEP_VERSION.default
    integer: bool = False
    layer: str | None = None
    library_key: str | None = None
    rng: int = 0

    def __post_init__(self) -> None:
        self.model, self.version = DENOISE_MODEL.check(self.model), CELLSWEEP_VERSION.check(self.version)
        self.umi_cutoff = UMI_CUTOFF.check_optional(self.umi_cutoff)
        self.expected_cells = EXPECTED_CELLS.check_optional(self.expected_cells)


def denoise(
    adata: AnnData,
    model: str = DENOISE_MODEL.default,
    *,
    labels_key: str | None = None,
    empty_key: str | None = None,
    umi_cutoff: float | None = None,
    expected_cells: int | None = None,
    version: str = CELLSWEEP_VERSION.default,
    integer: bool = False,
    layer: str | None = None,
    library_key: str | None = None,
    key_added: str = keys.DENOISED,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Remove ambient RNA. Give it the raw matrix, from `ss.read(path, raw=True)`; the counts are never changed.

    Parameters
    ----------
    model
        `"bleed"` returns molecules to their spot and needs off-tissue spots. `"cellsweep"` removes a shared
        ambient pool. `"auto"` takes the first for a slide and the second for droplets, and records why.
    labels_key
        CellSweep's cell types. By default our clusters, or else groups that it finds itself.
    empty_key, umi_cutoff, expected_cells
        CellSweep's empty barcodes: a true-or-false column of `obs`, those below a total, or all but the
        deepest. By default the off-tissue spots, or else those below the knee of the barcode-rank curve.
    version
        `"package"` is `cellsweep` 1.0; `"preprint"` is the method as first described.
    integer
        Round at random to whole counts, keeping each barcode's total.

    Writes the sparse `layers[key_added]`, `obs["ambient_fraction"]`, `var["ambient_fraction"]` (both prefixed
    by any other `key_added`) and `uns[key_added]`. Each section is denoised on its own.
    """
    options = Options(
        model,
        labels_key,
        empty_key,
        umi_cutoff,
        expected_cells,
        version,
        bool(integer),
        layer,
        library_key,
        seed_of(rng),
    )
    execute(prepare(adata, options, key_added))


def choose_model(adata: AnnData, options: Options) -> tuple[str, str]:
    """The model, and the reason for it."""
    if options.model != "auto":
        return options.model, "It was asked for."
    if not has_positions(adata):
        return (
            "cellsweep",
            "The barcodes have no positions, so they are taken for droplets that share one ambient pool.",
        )
    if not in_tissue(adata).all():
        return "bleed", "Off-tissue spots show how far RNA drifts on this slide, and spots mix cell types."
    if any(given is not None for given in (options.empty_key, options.umi_cutoff, options.expected_cells)):
        return "cellsweep", "No spot is off tissue, and empty barcodes were specified."
    raise ValueError(_bleed.NO_BACKGROUND)


def prepare(adata: AnnData, options: Options, key_added: str = keys.DENOISED) -> Run[None]:
    """The bleed model's one preview is an `Early`."""
    fraction_key = keys.AMBIENT if key_added == keys.DENOISED else f"{key_added}_{keys.AMBIENT}"
    records.claim(adata, key_added, adata.layers)
    if records.get(adata, key_added) is None:
        records.claim(adata, fraction_key, adata.obs, adata.var)
    if options.layer == key_added:
        raise ValueError(f"layer and key_added are both {key_added!r}, which would overwrite the counts.")
    counts = find_counts(adata, options.layer)
    model, reason = choose_model(adata, options)
    notes: list[str] = []
    fit: Callable[[], Steps[Denoised]]
    if model == "bleed":
        fit, inputs = _bleed.prepare(adata, counts, options.library_key, notes), {}
    else:
        fit, inputs = _cellsweep.prepare(adata, counts, options, notes), records.runs_of(adata, [keys.EXCLUDED])

    def steps() -> Steps[tuple[Denoised, sparse.csr_array, np.ndarray, np.ndarray]]:
        found = yield from fit()
        matrix = (
            round_keeping_totals(found.counts, np.random.default_rng(options.rng)) if options.integer else found.counts
        )
        yield Progress("Comparing with the raw counts", 1)
        totals, cells = column_totals(matrix), np.flatnonzero(np.diff(matrix.indptr))
        return found, matrix, totals, moved_share(counts.csr(), matrix, cells, (found.gene_counts, totals))

    def commit(result: tuple[Denoised, sparse.csr_array, np.ndarray, np.ndarray]) -> None:
        found, matrix, totals, moved = result
        adata.layers[key_added] = sparse.csr_matrix(matrix)
        adata.obs[fraction_key] = found.fraction
        adata.var[fraction_key] = (
            found.ambient_counts / np.where(found.gene_counts > 0, found.gene_counts, np.nan)
        ).clip(0, 1)
        adata.varm[key_added] = pd.DataFrame(
            {"counts": found.gene_counts, "ambient": found.ambient_counts, "moved": moved}, adata.var_names
        )
        if found.labels is not None:
            adata.obs[f"{key_added}_label"], adata.obs[f"{key_added}_start"] = found.labels, found.start_labels
        more: dict[str, Any] = {
            "model": model,
            "reason": reason,
            "fraction_key": fraction_key,
            "fits": pd.DataFrame(found.fits),
        }
        run = records.fingerprint(totals, found.fraction)
        records.store(adata, key_added, "pp.denoise", asdict(options), run, inputs, **more)

    return Run("Denoising", steps(), commit, notes)


def most_affected(adata: AnnData, key: str = keys.DENOISED, count: int = 200) -> pd.DataFrame:
    """Genes by how much their pattern changed, among those with enough counts to tell."""
    table = adata.varm[key]
    table = table[table["counts"] >= max(1, min(200, table["counts"].quantile(0.75)))]
    share = (table["ambient"] / table["counts"]).clip(0, 1)
    columns = {"moved": table["moved"], "ambient": share, "counts": table["counts"].round().astype(int)}
    return pd.DataFrame(columns).nlargest(count, "moved").reset_index(names="gene")
