"""What `subspot run` does with one section."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from anndata import AnnData
from matplotlib.figure import Figure

from . import io, pl, tl
from .data import keys
from .data.sections import in_tissue
from .io.writing import write_csv


@dataclass(frozen=True)
class Recipe:
    cluster: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `ss.tl.cluster`."""


def analyse(path: Path, name: str, out: Path, recipe: Recipe) -> AnnData:
    """Nothing is written until every result is in hand."""
    if path.exists() and (out / f"{name}.h5ad").exists() and path.samefile(out / f"{name}.h5ad"):
        raise ValueError(f"The result would replace its input, {path}. Choose another --out.")
    adata = io.read(path)
    tl.cluster(adata, **recipe.cluster)
    columns = list(keys.FIT_COLUMNS)
    figures = {"clusters": pl.spatial(adata), "diagnostics": pl.spatial(adata, columns[1:])}

    io.write(adata, out / f"{name}.h5ad")
    write_csv(adata.obs.loc[in_tissue(adata), columns].reset_index(names="Barcode"), out / f"{name}.clusters.csv")
    for title, figure in figures.items():
        save_figure(figure, out / f"{name}.{title}.png")
    return adata


def save_figure(figure: Figure, path: Path, dpi: float = 300) -> None:
    with io.atomic(path) as draft:
        figure.savefig(draft, dpi=dpi)


def distinct_names(paths: list[Path]) -> list[str]:
    """Names for the outputs, such that two sections never overwrite each other on any file system."""
    names: list[str] = []
    for path in paths:
        name = stem = _name(path)
        copies = 1
        while name.casefold() in map(str.casefold, names):
            copies += 1
            name = f"{stem}-{copies}"
        names.append(name)
    return names


def _name(path: Path) -> str:
    try:
        return io.sample_name(path)
    except (ValueError, OSError):
        # Reading it will say what is wrong.
        return path.name
