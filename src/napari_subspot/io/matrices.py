"""10x Genomics' feature-barcode matrices, as HDF5 or as three Matrix Market files."""

import io
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse
from scipy.io import mminfo, mmread

from ..core.threads import n_threads, parallel_map
from .files import UnreadableError, open_binary, plain_name, read_text, reading
from .limits import require_matrix_fits


def read_matrix(path: Path) -> AnnData:
    """`path` is an .h5 file, or a matrix.mtx with its barcodes and features beside it."""
    with reading(path, "a feature-barcode matrix"):
        counts, barcodes, features = _read_h5(path) if path.suffix.lower() == ".h5" else _read_market(path)
        counts.check_format(full_check=True)
    if counts.shape != (len(barcodes), len(features)):
        raise UnreadableError(
            f"{path} has {counts.shape[0]} barcodes and {counts.shape[1]} features, but its lists name "
            f"{len(barcodes)} and {len(features)}. One of them may be cut short."
        )
    if not pd.Index(barcodes).is_unique:
        raise UnreadableError(f"{path} lists the barcode {barcodes[pd.Index(barcodes).duplicated()][0]!r} twice.")
    features.index = make_index_unique(pd.Index(features.pop("name").to_numpy()))
    counts.sum_duplicates()
    return AnnData(counts, obs=pd.DataFrame(index=barcodes), var=features)


def _read_h5(path: Path) -> tuple[sparse.csr_matrix, np.ndarray, pd.DataFrame]:
    with h5py.File(path) as file:
        if "matrix" in file:
            group = file["matrix"]
            columns = {"name": "name", "gene_ids": "id", "feature_types": "feature_type", "genome": "genome"}
            listed = group["features"]
        elif len(file) == 1:
            # Cell Ranger 2 names the group after the genome.
            listed = group = next(iter(file.values()))
            columns = {"name": "gene_names", "gene_ids": "genes"}
        else:
            raise UnreadableError(f"{path} has no 'matrix' group; its groups are {list(file)}.")
        n_genes, n_barcodes = map(int, group["shape"])
        require_matrix_fits(path, n_barcodes, n_genes, len(group["data"]))
        features = pd.DataFrame({ours: _text(listed[name]) for ours, name in columns.items() if name in listed})
        # Stored by columns of barcodes, which are the rows of the transpose.
        arrays = _numbers(group["data"], np.float32), _numbers(group["indices"], np.int32), group["indptr"][:]
        return sparse.csr_matrix(arrays, (n_barcodes, n_genes)), _text(group["barcodes"]), features


def _numbers(dataset: h5py.Dataset, dtype: type) -> np.ndarray:
    """Inflating is nearly all of a section's reading time. HDF5 does it under a lock, and with a slower library."""
    if dataset.compression != "gzip" or dataset.id.get_create_plist().get_nfilters() != 1 + dataset.shuffle:
        return dataset.astype(dtype)[:]
    from imagecodecs import deflate_decode

    values: np.ndarray = np.empty(len(dataset), dtype)
    (length,), stored, shuffled = dataset.chunks, dataset.dtype, dataset.shuffle

    def inflate(starts: range) -> None:
        planes = np.empty((stored.itemsize, length), np.uint8)
        chunk = np.empty(length, stored) if shuffled else planes.ravel().view(stored)
        for start in starts:
            skipped_filters, packed = dataset.id.read_direct_chunk((start,))
            if skipped_filters:
                values[start : start + length] = dataset[start : start + length]
                continue
            if len(deflate_decode(packed, out=planes.ravel().data)) != planes.size:
                raise ValueError(f"a chunk of {dataset.name} is short")
            for byte, plane in enumerate(planes if shuffled else ()):
                chunk.view(np.uint8)[byte :: stored.itemsize] = plane
            values[start : start + length] = chunk[: len(values) - start]

    if dataset.id.get_num_chunks() * length < len(values):
        return dataset.astype(dtype)[:]
    parallel_map(inflate, [range(first * length, len(values), n_threads() * length) for first in range(n_threads())])
    return values


def _text(dataset: h5py.Dataset) -> np.ndarray:
    return np.array([value.decode() for value in dataset[:].tolist()], object)


def _read_market(path: Path) -> tuple[sparse.csr_matrix, np.ndarray, pd.DataFrame]:
    with open_binary(path) as file:
        n_genes, n_barcodes, n_entries, *_ = mminfo(io.BytesIO(file.read(65_536)))
        require_matrix_fits(path, n_barcodes, n_genes, n_entries, bytes_each=24)
        file.seek(0)
        counts = sparse.csr_matrix(mmread(file, spmatrix=False).T, dtype=np.float32)
    barcodes = _companion(path, "barcodes.tsv")[0].to_numpy()
    listed = _companion(path, "features.tsv", "genes.tsv")
    features = pd.DataFrame({"name": listed[min(1, listed.shape[1] - 1)], "gene_ids": listed[0]})
    if listed.shape[1] > 2:
        features["feature_types"] = listed[2]
    return counts, barcodes, features


def _companion(matrix: Path, *endings: str) -> pd.DataFrame:
    prefix = plain_name(matrix).removesuffix("matrix.mtx")
    for path in sorted(matrix.parent.iterdir()):
        if plain_name(path) in [prefix + ending for ending in endings]:
            if not (lines := [line.split("\t") for line in read_text(path).splitlines() if line.strip()]):
                raise UnreadableError(f"{path} is empty.")
            return pd.DataFrame(lines)
    raise UnreadableError(f"{matrix} needs a {matrix.name[: len(prefix)]}{endings[0]} beside it.")
