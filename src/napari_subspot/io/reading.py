"""From a path to the reader that suits it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import anndata

from ..data import records
from ..data.joining import join_sections
from ..data.sections import in_tissue
from .files import UnreadableError, reading
from .samples import Sample, find_samples
from .spaceranger import read_sample


def read(path: str | PathLike[str] | Sequence[str | PathLike[str]], raw: bool = False) -> anndata.AnnData:
    """Read a Space Ranger folder or an .h5ad file.

    `raw=True` keeps off-tissue spots, from the raw matrix if there is one; `obs["in_tissue"]` marks them.
    An .h5ad that holds our results always opens whole.
    """
    if not isinstance(path, str | PathLike):
        sections: dict[str, anndata.AnnData] = {}
        for one in path:
            adata, stem = read(one, raw), sample_name(one)
            names = (stem, *(f"{stem}-{copy}" for copy in range(2, len(sections) + 2)))
            sections[next(name for name in names if name not in sections)] = adata
        return join_sections(sections)
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if _is_h5ad(path):
        return _read_h5ad(path, raw)
    return read_sample(_only_sample(path), raw=raw)


def can_read(path: str | PathLike[str]) -> bool:
    """Whether `path` is meant for us, by its names alone."""
    path = Path(path)
    return _is_h5ad(path) or (path.exists() and bool(find_samples(path)))


def sample_name(path: str | PathLike[str]) -> str:
    path = Path(path).expanduser()
    return path.stem if _is_h5ad(path) else _only_sample(path).name


def _is_h5ad(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


def _only_sample(path: Path) -> Sample:
    samples = find_samples(path)
    if not samples:
        raise UnreadableError(
            f"{path} has no count matrix. Expected an .h5ad file, or a Space Ranger folder with "
            "filtered_feature_bc_matrix.h5 or a matrix.mtx."
        )
    if len(samples) > 1:
        names = ", ".join(sample.name for sample in samples)
        raise UnreadableError(f"{path} holds {len(samples)} samples ({names}). Open one's folder or matrix file.")
    return samples[0]


def _read_h5ad(path: Path, raw: bool) -> anndata.AnnData:
    with reading(path, "an .h5ad file"):
        adata = anndata.read_h5ad(path)
    formats = records.formats(adata)
    if max(formats, default=0) > records.FORMAT:
        raise UnreadableError(f"{path} was saved by a newer napari-subspot. Upgrade to open it.")
    on_tissue = in_tissue(adata)
    return adata if raw or formats or on_tissue.all() else adata[on_tissue].copy()
