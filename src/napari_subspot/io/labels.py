"""Labels as Loupe Browser's CSV: a column of barcodes, then one for each annotation."""

import re
import warnings
from itertools import count
from os import PathLike

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import records
from ..data.annotation import labels_key
from ..data.clusters import natural_order
from .files import UnreadableError, existing_file
from .tables import read_cells
from .writing import write_csv


def write_labels(adata: AnnData, path: str | PathLike[str], key: str | None = None) -> None:
    """Write `obs[key]`, by default the domains, for the spots that have a label."""
    key = key or labels_key(adata)
    if key not in adata.obs:
        raise ValueError(f"key {key!r} is not a column of obs. Run ss.tl.cluster first.")
    records.require_fresh(adata, key)
    write_csv(adata.obs[[key]].dropna().reset_index(names="Barcode"), path)


def read_labels(adata: AnnData, path: str | PathLike[str]) -> list[str]:
    """Add each column of the file to `obs`, matched by barcode, and return the names that they got.

    A name that is taken gets a number, so nothing is overwritten.
    """
    path = existing_file(path)
    cells = read_cells(path).map(_unescaped)
    places = [_places(adata.obs_names, cells[column]) for column in cells]
    barcodes = int(np.argmax([(place >= 0).sum() for place in places]))
    place = places[barcodes]
    if (place < 0).all():
        raise UnreadableError(f"{path} names none of the spots, which have names such as {adata.obs_names[0]!r}.")
    # The header is the row before the first barcode, or one that says so, or else there is none.
    says_so = np.flatnonzero(cells[barcodes].str.fullmatch(r"(?i)barcodes?|spots?|spot_?id|"))
    first = int((place >= 0).argmax())
    header = int(says_so[0]) if len(says_so) and says_so[0] < first else min(first - 1, 0)
    titles = cells.iloc[header] if header >= 0 else pd.Series(path.stem, cells.columns)
    # An untitled column in front holds row numbers.
    labelled = [column for column in cells if column > barcodes or (column < barcodes and titles[column])]
    if not labelled:
        raise UnreadableError(f"{path} has barcodes but no column of labels.")
    body, place = cells.iloc[header + 1 :][labelled], place[header + 1 :]
    if strangers := int((place < 0).sum()):
        warnings.warn(f"{strangers} of the {len(place)} barcodes in {path} are not in the data.", stacklevel=2)
    body = body[place >= 0].assign(row=place[place >= 0]).drop_duplicates().set_index("row")
    if not body.index.is_unique:
        raise UnreadableError(f"{path} gives {adata.obs_names[body.index[body.index.duplicated()][0]]!r} two labels.")

    added = []
    for column, labels in body.reindex(range(adata.n_obs)).items():
        key = stem = str(titles[column] or path.stem).replace("/", "_")
        numbers = count(2)
        while key in adata.obs or key in adata.uns:
            key = f"{stem} {next(numbers)}"
        labels = labels.where(~labels.isin(["", "NA"]))
        adata.obs[key] = pd.Categorical(labels.to_numpy(object), natural_order(labels.dropna().unique()))
        records.store(
            adata, key, "read_labels", {"path": str(path)}, records.fingerprint(adata.obs[key].array.codes), {}
        )
        added.append(key)
    return added


def _places(names: pd.Index, barcodes: pd.Series) -> np.ndarray:
    """Exact names first; then without letter case or the "-1" that some tools drop."""
    place = names.get_indexer(barcodes)
    bare = [pd.Index(texts).str.upper().str.replace(r"[-.]1$", "", regex=True) for texts in (names, barcodes)]
    return np.where(place >= 0, place, bare[0].get_indexer(bare[1])) if bare[0].is_unique else place


def _unescaped(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?='*[=+\-@])", "", cell)
