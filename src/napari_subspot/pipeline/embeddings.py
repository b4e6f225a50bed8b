"""What `subspot diffusion`, `joint` and `transfer` do. Each returns a line that says what it wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from .. import io, pl, tl
from ..data import keys
from ..data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, TRANSFERRED, axis_name, rank_key
from ..data.sections import analysed_rows, has_positions, library_column
from .outputs import Inputs, name_of, pictures_of, require_folder, write_beside

Arguments = Mapping[str, Any]


def map_gradients(
    path: Path, out: Path, mapping: Arguments, roots: Sequence[str], timing: Arguments, genes: Sequence[str]
) -> str:
    if genes and not roots:
        raise ValueError("--gene is drawn along pseudotime, which needs a --root.")
    stem = _stem(out, f"{name_of(path)}.diffusion", [path])
    adata = io.read(path)
    tl.diffusion_map(adata, **mapping)
    figures = {}
    if roots:
        tl.pseudotime(adata, roots, **timing)
        if has_positions(adata):
            figures["pseudotime"] = pl.spatial(adata, [PSEUDOTIME, rank_key(PSEUDOTIME)])
        if genes:
            figures["genes"] = pl.gene_trend(adata, genes)
    if adata.obsm[DIFFUSION].shape[1] > 1:
        figures["embedding"] = pl.embedding(adata, DIFFUSION, PSEUDOTIME if roots else None)
    return _save(adata, stem, [PSEUDOTIME] if roots else [], DIFFUSION, figures)


def embed_jointly(paths: Sequence[Path], out: Path, batch_key: str | None, options: Arguments) -> str:
    stem = _stem(out, "joint" if len(paths) > 1 else f"{name_of(paths[0])}.joint", paths)
    adata = io.read(paths if len(paths) > 1 else paths[0])
    if (batch_key := batch_key or (keys.LIBRARY if len(paths) > 1 else library_column(adata))) is None:
        raise ValueError("Give two or more files, or name the column that tells data sets apart with --batch-key.")
    tl.joint_embedding(adata, batch_key, **options)
    figures = {"spectrum": pl.joint_spectrum(adata)}
    if adata.obsm[JOINT].shape[1] > 1:
        figures["embedding"] = pl.embedding(adata, JOINT, batch_key)
    return _save(adata, stem, [batch_key], JOINT, figures)


def transfer_from(path: Path, reference: Path, labels_key: str, out: Path, options: Arguments) -> str:
    stem = _stem(out, f"{name_of(path)}.transfer", [path, reference])
    adata = io.read(path)
    tl.transfer_labels(adata, io.read(reference), labels_key, **options)
    columns = [TRANSFERRED, keys.confidence(TRANSFERRED)]
    return _save(adata, stem, columns, None, {"labels": pl.spatial(adata, columns)} if has_positions(adata) else {})


def _stem(out: Path, name: str, inputs: Sequence[Path]) -> Path:
    require_folder(out)
    Inputs(inputs).protect_from(out / f"{name}.h5ad")
    return out / name


def _save(adata: AnnData, stem: Path, columns: list[str], basis: str | None, figures: Mapping[str, Figure]) -> str:
    table = pd.DataFrame(adata.obs[columns]).copy()
    for number, values in enumerate(np.asarray(adata.obsm[basis]).T if basis else (), 1):
        table[axis_name(str(basis), number)] = values
    io.write(adata, f"{stem}.h5ad")
    write_beside(stem, {"": table.iloc[analysed_rows(adata)].reset_index(names="Barcode")}, pictures_of(figures))
    return f"{adata.n_obs:,} spots, written to {stem}.*"
