"""From a path to the reader that suits it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from anndata import AnnData

from ..data.joining import join_sections
from ..parameters.inputs import BIN_SIZE
from .attaching import attach_image, warn_of_misfits
from .files import UnreadableError, existing, existing_file
from .h5ad import read_anndata
from .names import distinct
from .samples import Sample, chosen_bin, find_samples, has_spatial_folder, listing
from .spaceranger import read_sample
from .spatial_data import read_store
from .table_reading import read_table_sample
from .table_samples import TableSample, find_table_samples, is_table

AnyPath = str | PathLike[str]
Source = Sample | TableSample | Path
"""A path is an .h5ad file or a Zarr store."""


def read(
    path: AnyPath | Sequence[AnyPath],
    raw: bool = False,
    *,
    bin_size: int | None = None,
    positions: AnyPath | None = None,
    image: AnyPath | None = None,
    table: str | None = None,
) -> AnnData:
    """Read a Space Ranger or Cell Ranger folder, a table of counts, an .h5ad file or a SpatialData store.

    A list of paths gives their sections joined on the genes that they share, told apart by `obs["library_id"]`.

    Parameters
    ----------
    raw
        Keep off-tissue spots, from the raw matrix if there is one; `obs["in_tissue"]` marks them.
        An .h5ad that holds our results always opens whole.
    bin_size
        The side of Visium HD bins in µm: by default 16, or the nearest size that is there.
    positions
        The table of positions for a matrix or a table of counts, if it is not found beside them.
    image
        A full-resolution image to attach.
    table
        Which table of a SpatialData store to read, if it has several.
    """
    bin_size = BIN_SIZE.check_optional(bin_size)
    if not isinstance(path, str | PathLike):
        if positions is not None or image is not None:
            raise ValueError("positions and image belong to one section, so they cannot go with a list of paths.")
        paths = list(path)
        named = dict(zip(distinct(sample_name(one, bin_size) for one in paths), paths, strict=True))
        return join_sections({name: read(one, raw, bin_size=bin_size, table=table) for name, one in named.items()})

    path = existing(path)
    positions, image = (
        None if positions is None else existing_file(positions),
        None if image is None else existing(image),
    )
    source = _only_source(path, bin_size)
    is_store = isinstance(source, Path) and source.is_dir()
    if table is not None and not is_store:
        raise ValueError(f"table chooses within a SpatialData store, which {path} is not.")
    if isinstance(source, Sample):
        adata = read_sample(source, raw=raw, positions=positions)
    elif isinstance(source, TableSample):
        adata = read_table_sample(source, raw=raw, positions=positions, with_image=image is None)
    elif positions is not None:
        raise ValueError(f"positions goes with a matrix or a table of counts. {path} holds its own.")
    elif is_store:
        opened = path.name if path.parent == source / "tables" else None
        adata = read_store(source, raw=raw, table=table or opened, bin_size=bin_size)
    else:
        adata = read_anndata(source, raw=raw)
    if not isinstance(source, Path) and not adata.X.data.any():
        raise UnreadableError(f"{path} has no counts: every value in its matrix is zero.")
    if image is not None:
        attach_image(adata, image)
    warn_of_misfits(adata)
    return adata


def can_read(path: AnyPath) -> bool:
    """Whether `path` is meant for us, by its names and the first lines of any tables."""
    path = Path(path).absolute()
    if is_table(path):
        return any(not isinstance(found, TableSample) or found.is_placed for found in _sources(path))
    if _is_store(path):
        return _has_tables(path)
    return _is_h5ad(path) or (path.exists() and (bool(_sources(path)) or has_spatial_folder(path)))


def sample_name(path: AnyPath, bin_size: int | None = None) -> str:
    source = _only_source(existing(path), bin_size)
    return source.stem if isinstance(source, Path) else source.name


def _is_h5ad(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


def _is_store(path: Path) -> bool:
    is_zarr = any((path / name).is_file() for name in ("zarr.json", ".zgroup"))
    return is_zarr and (path.suffix.lower() == ".zarr" or _has_tables(path))


def _has_tables(store: Path) -> bool:
    return (store / "tables").is_dir() or (store / "obs").is_dir()


def _sources(path: Path) -> list[Source]:
    if _is_h5ad(path):
        return [path]
    if path.parent.name == "tables" and _is_store(path.parent.parent):
        return [path.parent.parent]
    if _is_store(path):
        return [path]
    if is_table(path):
        tables = find_table_samples(path)
        # A table beside a 10x matrix, such as its positions or barcodes, stands for that sample.
        return [*tables] if any(table.is_placed for table in tables) else [*(find_samples(path) or tables)]
    if (samples := find_samples(path)) or not path.is_dir():
        return [*samples]
    return [*find_table_samples(path)] or [file for file in listing(path) if _is_h5ad(file) or _is_store(file)]


def _only_source(path: Path, bin_size: int | None) -> Source:
    sources = _sources(path)
    bins = [source for source in sources if isinstance(source, Sample) and source.bin_size]
    if bins or (bin_size is not None and sources and not isinstance(sources[0], Path)):
        size = chosen_bin([sample.bin_size or 0 for sample in bins], bin_size, path)
        # Space Ranger 4 writes segmented cells beside the bins; they open by their own folder.
        slides = {sample.folder.parent.parent for sample in bins}
        others = [s for s in sources if s not in bins and not (isinstance(s, Sample) and s.folder.parent in slides)]
        sources = [*(sample for sample in bins if sample.bin_size == size), *others]
    if not sources:
        raise UnreadableError(
            f"{path} has no count matrix. Expected a Space Ranger folder with filtered_feature_bc_matrix.h5 or a "
            "matrix.mtx, a table of counts with its positions, an .h5ad file or a SpatialData store."
        )
    if len(sources) > 1:
        names = ", ".join(s.counts.name if isinstance(s, TableSample) else s.name for s in sources)
        raise UnreadableError(
            f"{path} holds {len(sources)} samples ({names}). Open one's folder or matrix file, or list several."
        )
    return sources[0]
