"""Finding one sample's files, in Space Ranger's folders or flat with a prefix, as GEO has them."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .files import UnreadableError, plain_name

_MATRIX_NAME = r"(?P<prefix>.*?)[._-]?(?:(?P<kind>raw|filtered)[._-]?)?"
_BC_MATRIX = r"(?:(?:feature|gene)_(?:bc|cell)|cell_feature)_matri(?:x|ces)"
_MATRIX_FILE = re.compile(rf"{_MATRIX_NAME}(?:{_BC_MATRIX}(?:_h5)?[._-]?)?(?:\.h5|matrix\.mtx(?:\.gz)?)", re.IGNORECASE)
_MATRIX_FOLDER = re.compile(rf"{_MATRIX_NAME}{_BC_MATRIX}", re.IGNORECASE)
_COMPANIONS = ("barcodes.tsv", "features.tsv", "genes.tsv", "_positions.csv", "_positions_list.csv", "cells.csv")
_OTHER_H5 = ("molecule_info.h5", "feature_slice.h5", "probe_bc_matrix.h5", "analysis.h5")
BIN_FOLDER = re.compile(r"square_(\d+)um")
_UNTELLING_FOLDER = re.compile(rf"outs|binned_outputs|segmented_outputs|{BIN_FOLDER.pattern}")
# Deep enough for most tissues, and few enough on a whole slide for the map to follow a slider.
_USUAL_BIN = 16


@dataclass(frozen=True)
class Matrix:
    path: Path
    prefix: str
    raw: bool


@dataclass(frozen=True)
class Sample:
    folder: Path
    matrices: list[Matrix]
    other_prefixes: list[str]
    """Of the samples that share the folder."""

    @property
    def bin_size(self) -> int | None:
        return int(found[1]) if (found := BIN_FOLDER.fullmatch(self.folder.name)) else None

    @property
    def name(self) -> str:
        telling = telling_name(self.folder) + (f"_{self.bin_size}um" if self.bin_size else "")
        prefix = self.matrices[0].prefix
        # In Space Ranger's layout the folder is the sample, whatever its matrix was renamed to.
        in_own_folder = not self.other_prefixes and (self.folder / "spatial").is_dir()
        return telling if in_own_folder else prefix or telling

    def matrix(self, *, raw: bool) -> Matrix:
        """The kind asked for if it is there; HDF5 reads faster than text."""
        return min(self.matrices, key=lambda matrix: (matrix.raw != raw, matrix.path.suffix.lower() != ".h5"))

    def find(self, *endings: str) -> Path | None:
        """The sample's file with the first of these endings, in the folder or in its `spatial`."""
        folders = [*filter(_is_spatial_folder, listing(self.folder)), self.folder]
        paths = [path for folder in folders for path in listing(folder) if path.is_file() and self._owns(path)]
        for ending in endings:
            found = [path for path in paths if plain_name(path).endswith(ending)]
            found = [path for path in found if self._prefix_of(path)] or found
            found = [path for path in found if plain_name(path) == ending] or found
            if len(set(map(plain_name, found))) > 1:
                names = ", ".join(path.name for path in found)
                raise UnreadableError(f"{self.folder} has several {ending} files ({names}). Keep just one.")
            if found:
                return found[0]
        return None

    def _owns(self, path: Path) -> bool:
        return not self.other_prefixes or self._prefix_of(path) == self.matrices[0].prefix

    def _prefix_of(self, path: Path) -> str:
        """The longest sample prefix that the file or its `spatial` folder carries."""
        name = path.name if path.parent == self.folder else f"{path.parent.name}/{path.name}"
        prefixes = filter(None, [self.matrices[0].prefix, *self.other_prefixes])
        carried = [p for p in prefixes if re.search(rf"(^|/){re.escape(p)}[._-]", name, re.IGNORECASE)]
        return max(carried, key=len, default="")


def find_samples(path: Path, depth: int = 3) -> list[Sample]:
    """Every sample at or just under `path`. A matrix's own file or folder stands for its sample."""
    path = path.absolute()
    if _is_spatial_folder(path) and (samples := _samples_in(path.parent)):
        return samples
    if path.is_file() or _MATRIX_FOLDER.fullmatch(path.name):
        inside = [folder for folder in (path, *path.parents[:2]) if _MATRIX_FOLDER.fullmatch(folder.name)]
        samples = _samples_in(inside[0].parent if inside else path.parent)
        own = [s for s in samples if any(path in (m.path, *m.path.parents) for m in s.matrices)]
        if own or not plain_name(path).endswith(_COMPANIONS):
            return own
        samples = samples or (_samples_in(path.parent.parent) if _is_spatial_folder(path.parent) else [])
        return [sample for sample in samples if sample._owns(path)]
    if (samples := _samples_in(path)) or depth == 0:
        return samples
    if (path / "outs").is_dir():
        return find_samples(path / "outs", depth)
    children = [child for child in listing(path) if child.is_dir() and child.suffix.lower() != ".zarr"]
    return [sample for child in children if os.access(child, os.R_OK) for sample in find_samples(child, depth - 1)]


def chosen_bin(sizes: list[int], wanted: int | None, path: Path) -> int:
    if not sizes:
        raise UnreadableError(f"bin_size is for Visium HD, and {path} has no bins.")
    if wanted is not None and wanted not in sizes:
        there = ", ".join(map(str, sorted(set(sizes))))
        raise UnreadableError(f"{path} has no bins of {wanted} µm. Its bin sizes are {there}.")
    return wanted or min(sizes, key=lambda size: abs(math.log(size / _USUAL_BIN)))


def telling_name(folder: Path) -> str:
    names = (parent.name for parent in (folder, *folder.parents))
    return next(name for name in names if not _UNTELLING_FOLDER.fullmatch(name)) or "section"


def has_spatial_folder(path: Path) -> bool:
    return any((folder / "spatial").is_dir() for folder in (path, path / "outs"))


def listing(folder: Path) -> list[Path]:
    """Without hidden files, such as the twins that macOS adds to archives."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _is_spatial_folder(path: Path) -> bool:
    return path.name.lower().endswith("spatial") and path.is_dir()


def _samples_in(folder: Path) -> list[Sample]:
    by_prefix: dict[str, list[Matrix]] = {}
    for path in listing(folder):
        if path.is_dir() and (named := _MATRIX_FOLDER.fullmatch(path.name)):
            # Cell Ranger 2 has a further folder, named after the genome.
            files = [file for pattern in ("*matrix.mtx*", "*/matrix.mtx*") for file in sorted(path.glob(pattern))]
        elif path.is_file() and (named := _MATRIX_FILE.fullmatch(path.name)):
            files = [] if plain_name(path).endswith(_OTHER_H5) else [path]
        else:
            continue
        for file in files:
            if not file.name.startswith("."):
                matrix = Matrix(file, named["prefix"], (named["kind"] or "").lower() == "raw")
                by_prefix.setdefault(matrix.prefix, []).append(matrix)
    if len(by_prefix) == 2 and "" in by_prefix:
        # One sample, of which only some files were renamed.
        return [Sample(folder, [m for prefix in sorted(by_prefix, reverse=True) for m in by_prefix[prefix]], [])]
    return [Sample(folder, found, [p for p in by_prefix if p != prefix]) for prefix, found in by_prefix.items()]
