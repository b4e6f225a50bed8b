"""A saved analysis: `<name>.h5ad`, with `<name>.subspots.h5ad` beside it."""

import warnings
from pathlib import Path

from anndata import AnnData

from ..data.annotation import store_subspot_domains
from ..data.sections import sections_of
from ..data.subspots import SPOT, is_subspots, spots_of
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


def read_subspots(path: Path, adata: AnnData) -> AnnData | None:
    """Those saved beside the spots at `path`, as far as they belong to `adata`."""
    if path.suffix.lower() != ".h5ad" or not subspots_path(path).exists():
        return None
    subspots = read(subspots_path(path))
    if not is_subspots(subspots):
        return None
    ours = subspots.obs[SPOT].isin(adata.obs_names).to_numpy()
    if ours.any() and adata.obs_names.is_unique:
        subspots = subspots if ours.all() else subspots[ours].copy()
        found, sections = sections_of(spots_of(subspots)[0]), {section.name for section in sections_of(adata)}
        if all(section.name in sections and section.geometry.lattice for section in found):
            return subspots
    warnings.warn(f"{subspots_path(path)} does not belong to {path.name}, and is left out.", stacklevel=2)
    return None


def write_analysis(path: Path, adata: AnnData, subspots: AnnData | None) -> list[Path]:
    """Each file is replaced whole. Subspots name their clustering, so a pair from two saves shows as stale."""
    write(adata, path)
    if subspots is not None:
        store_subspot_domains(adata, subspots)
        write(subspots, subspots_path(path))
        return [path, subspots_path(path)]
    if subspots_path(path).exists() and is_subspots(read(subspots_path(path))):
        # They belonged to the analysis that was just replaced.
        subspots_path(path).unlink()
    return [path]
