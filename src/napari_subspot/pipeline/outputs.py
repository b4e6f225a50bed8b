"""Naming and writing a command's files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .. import io
from ..io.names import distinct, file_name
from ..io.writing import write_bytes, write_csv
from ..pl.paper import figure_bytes

DPI = 200


def name_of(path: Path, bin_size: int | None = None) -> str:
    try:
        return io.sample_name(path, bin_size)
    except (ValueError, OSError):
        # Reading it will say what is wrong.
        return path.name


def require_folder(out: Path) -> None:
    """Before the work, so that none is lost for want of a place to put it."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"--out must be a folder, but {nearest} is a file.")


class Inputs:
    """Known by identity and not by name, since links and letter case give one file several names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._identities = {_identity(path) for path in paths if path.exists()}

    def protect_from(self, result: Path) -> None:
        if result.exists() and _identity(result) in self._identities:
            raise ValueError(f"The result would replace the input {result}. Choose another --out.")


def _identity(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_dev, status.st_ino


def pictures_of(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    return {title: figure_bytes(figure, "png", DPI) for title, figure in figures.items()}


def write_beside(stem: Path, tables: Mapping[str, pd.DataFrame], pictures: Mapping[str, bytes]) -> list[str]:
    """As `<stem>.<title>.csv` and `<stem>.<title>.png`. Returns the files' names."""
    names = []
    for title, table in tables.items():
        names.append(".".join(filter(None, [stem.name, title, "csv"])))
        write_csv(table, stem.with_name(names[-1]))
    # A title may hold a gene's name.
    for title, png in zip(distinct(map(file_name, pictures)), pictures.values(), strict=True):
        names.append(f"{stem.name}.{title}.png")
        write_bytes(png, stem.with_name(names[-1]))
    return names


def save_figure(figure: Figure, path: Path, dpi: float = 300) -> None:
    write_bytes(figure_bytes(figure, path.suffix.lower().lstrip("."), dpi), path)
