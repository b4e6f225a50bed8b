"""A saved analysis: `<name>.h5ad`, with `<name>.subspots.h5ad` beside it."""

from pathlib import Path

from anndata import AnnData

from ..data.subspots import is_subspots
from .reading import read
from .writing import write

_ENDING = ".subspots.h5ad"


def spots_path(path: Path) -> Path:
    """Either file of the pair stands for both."""
    if not path.name.lower().endswith(_ENDING):
        return path
    spots = path.with_name(path.name[: -len(_ENDING)] + ".h5ad")
    if path.exists() and not spots.exists():
        raise FileNotFoundError(f"{path} holds only subspots. Put {spots.name} beside it.")
    return spots


def subspots_path(path: Path) -> Path:
    return path.with_name(path.stem + _ENDING)


def read_subspots(path: Path) -> AnnData | None:
    """Those saved beside the spots at `path`, if any."""
    if path.suffix.lower() != ".h5ad" or not subspots_path(path).exists():
        return None
    subspots = read(subspots_path(path))
    return subspots if is_subspots(subspots) else None


def write_analysis(path: Path, adata: AnnData, subspots: AnnData | None) -> None:
    """Each file is replaced whole. Subspots name the clustering that they belong to, so a pair from two
    different saves shows as stale."""
    write(adata, path)
    if subspots is not None:
        write(subspots, subspots_path(path))
