"""What `subspot diffusion`, `joint` and `transfer` do. Each returns a line that says what it wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from . import io, pl, tl
from .data import keys
from .data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, TRANSFERRED, axis_name, rank_key
from .data.matching import matching_genes
from .data.sections import analysed_rows, has_positions, library_column, sections_of
from .io.writing import write_csv
from .pipeline import distinct_names, save_figure

Arguments = Mapping[str, Any]

_DATA_SET = "data_set"


def map_gradients(
    path: Path, out: Path, mapping: Arguments, roots: Sequence[str], timing: Arguments, genes: Sequence[str]
) -> str:
    if genes and not roots:
        raise ValueError("--gene is drawn along pseudotime, which needs a --root.")
    stem = _stem(out, f"{distinct_names([path])[0]}.diffusion", [path])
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
    stem = _stem(out, "joint" if len(paths) > 1 else f"{distinct_names(list(paths))[0]}.joint", paths)
    adata = _joined(paths) if len(paths) > 1 else io.read(paths[0])
    if (batch_key := batch_key or (_DATA_SET if len(paths) > 1 else library_column(adata))) is None:
        raise ValueError("Give two or more files, or name the column that tells data sets apart with --batch-key.")
    tl.joint_embedding(adata, batch_key, **options)
    figures = {"spectrum": pl.joint_spectrum(adata)}
    if adata.obsm[JOINT].shape[1] > 1:
        figures["embedding"] = pl.embedding(adata, JOINT, batch_key)
    return _save(adata, stem, [batch_key], JOINT, figures)


def transfer_from(path: Path, reference: Path, labels_key: str, out: Path, options: Arguments) -> str:
    stem = _stem(out, f"{distinct_names([path])[0]}.transfer", [path, reference])
    adata = io.read(path)
    tl.transfer_labels(adata, io.read(reference), labels_key, **options)
    columns = [TRANSFERRED, keys.confidence(TRANSFERRED)]
    return _save(adata, stem, columns, None, {"labels": pl.spatial(adata, columns)} if has_positions(adata) else {})


def _joined(paths: Sequence[Path]) -> AnnData:
    """On the genes that all have, under the first one's names. Each section keeps its image."""
    names, parts = distinct_names(list(paths)), [io.read(paths[0])]
    for part in map(io.read, paths[1:]):
        own, theirs = matching_genes(parts[0], part)
        parts = [*(earlier[:, own] for earlier in parts), part[:, theirs]]
    images = {}
    for place, name in enumerate(names):
        part = parts[place] = parts[place].copy()
        part.var_names = parts[0].var_names
        part.var_names_make_unique()
        sections = sections_of(part) if has_positions(part) else []
        libraries = np.full(part.n_obs, name, object)
        for section in sections:
            libraries[section.rows] = library = name if len(sections) == 1 else f"{name} {section.name}"
            images[library] = dict(section.spatial)
        part.obs[keys.LIBRARY] = libraries
    adata = anndata.concat(parts, label=_DATA_SET, keys=names, index_unique="-", merge="first")
    adata.uns[keys.SPATIAL] = images
    return adata


def _stem(out: Path, name: str, inputs: Sequence[Path]) -> Path:
    target = out / f"{name}.h5ad"
    for path in inputs:
        if path.exists() and target.exists() and path.samefile(target):
            raise ValueError(f"The result would replace its input, {path}. Choose another --out.")
    return out / name


def _save(adata: AnnData, stem: Path, columns: list[str], basis: str | None, figures: Mapping[str, Figure]) -> str:
    table = pd.DataFrame(adata.obs[columns]).copy()
    for number, values in enumerate(np.asarray(adata.obsm[basis]).T if basis else (), 1):
        table[axis_name(str(basis), number)] = values
    io.write(adata, f"{stem}.h5ad")
    write_csv(table.iloc[analysed_rows(adata)].reset_index(names="Barcode"), f"{stem}.csv")
    for title, figure in figures.items():
        save_figure(figure, Path(f"{stem}.{title}.png"))
    return f"{adata.n_obs} spots, written to {stem}.*"
