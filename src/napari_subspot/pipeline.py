"""What `subspot run` does with one section."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from anndata import AnnData
from matplotlib.figure import Figure

from . import io, pl, tl
from .data import keys
from .data.genes import GeneIndex
from .data.sections import analysed_rows, in_tissue, sections_of
from .io.saved import write_analysis
from .io.writing import write_csv
from .pl import View


@dataclass(frozen=True)
class Recipe:
    cluster: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `ss.tl.cluster`."""
    enhance: bool = True
    genes: Sequence[str] = ()


def analyse(path: Path, name: str, out: Path, recipe: Recipe) -> AnnData:
    """Nothing is written until every result is in hand."""
    if path.exists() and (out / f"{name}.h5ad").exists() and path.samefile(out / f"{name}.h5ad"):
        raise ValueError(f"The result would replace its input, {path}. Choose another --out.")
    adata = io.read(path)
    index = GeneIndex(adata)
    genes = [index.names[column] for column in dict.fromkeys(index.columns(recipe.genes))]
    tl.cluster(adata, **recipe.cluster)
    subspots = _enhanced(adata, recipe)
    figures = _figures(adata, subspots, genes)

    write_analysis(out / f"{name}.h5ad", adata, subspots)
    table = adata.obs.loc[in_tissue(adata), list(keys.FIT_COLUMNS)].reset_index(names="Barcode")
    write_csv(table, out / f"{name}.clusters.csv")
    for title, figure in zip(_distinct(map(file_name, figures)), figures.values(), strict=True):
        save_figure(figure, out / f"{name}.{title}.png")
    return adata


def _enhanced(adata: AnnData, recipe: Recipe) -> AnnData | None:
    if not recipe.enhance:
        return None
    if not all(section.geometry.lattice for section in sections_of(adata, analysed_rows(adata))):
        warnings.warn("The positions lie on no lattice, so there are no subspots.", stacklevel=2)
        return None
    return tl.enhance(adata, rng=recipe.cluster.get("rng", 0))


def _figures(adata: AnnData, subspots: AnnData | None, genes: Sequence[str]) -> dict[str, Figure]:
    labels, *diagnostics = map(View, keys.FIT_COLUMNS)
    views = {"clusters": [labels], "diagnostics": diagnostics}
    if subspots is not None:
        views["subspots"] = [View(keys.CLUSTER, subspots=True)]
    for gene in genes:
        views[f"gene.{gene}"] = [View(genes=gene), *[View(genes=gene, subspots=True)] * (subspots is not None)]
    return {title: pl.spatial(adata, panels, subspots=subspots) for title, panels in views.items()}


def save_figure(figure: Figure, path: Path, dpi: float = 300) -> None:
    with io.atomic(path) as draft:
        figure.savefig(draft, dpi=dpi)


def file_name(text: str) -> str:
    """Without the characters that some file system forbids."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", text)[:100]


def distinct_names(paths: list[Path]) -> list[str]:
    """Names for the outputs, such that two sections never overwrite each other on any file system."""
    return _distinct(map(_name, paths))


def _distinct(stems: Iterable[str]) -> list[str]:
    names: dict[str, str] = {}
    for stem in stems:
        name, copies = stem, 1
        while name.casefold() in names:
            copies += 1
            name = f"{stem}-{copies}"
        names[name.casefold()] = name
    return list(names.values())


def _name(path: Path) -> str:
    try:
        return io.sample_name(path)
    except (ValueError, OSError):
        # Reading it will say what is wrong.
        return path.name
