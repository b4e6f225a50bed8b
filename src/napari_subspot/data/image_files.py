"""The levels that an image file stores.

These formats are known here and not in `io`, because figures read an attached image long after it was opened.
"""

import gzip
import logging
import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Pillow

from .pyramids import Level

MOST_PIXELS_AT_ONCE = 400_000_000
"""Of a JPEG, a PNG, or one tile or strip of a TIFF: what cannot be decoded in parts."""
LONGEST_SIDE = 500_000

TIFF_ENDINGS = (".tif", ".tiff", ".btf", ".tf8", ".svs")
ENDINGS = (*TIFF_ENDINGS, ".jpg", ".jpeg", ".png")

_pillows_limit = threading.Lock()


class UnusableImageError(ValueError):
    """The file is sound, but cannot be shown. The message names it and the remedy."""


def stored_levels(path: Path) -> list[Level]:
    """Sharpest first. No pixel is decoded yet."""
    status = path.stat()
    return _opened(path, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _opened(path: Path, _version: tuple[int, int]) -> list[Level]:
    if path.name.lower().endswith(tuple(f"{ending}.gz" for ending in TIFF_ENDINGS)):
        raise UnusableImageError(f"{path} cannot be read in parts while it is gzipped. Unpack it first.")
    opener = _ome_zarr if path.is_dir() else _tiff if path.suffix.lower() in TIFF_ENDINGS else _picture
    levels = opener(path)
    if max(levels[0].size) > LONGEST_SIDE:
        raise UnusableImageError(f"{path} is {max(levels[0].size):,} pixels long; the limit is {LONGEST_SIDE:,}.")
    return levels


def decode(path: Path, shrink: int = 1) -> np.ndarray:
    """A whole JPEG or PNG. Only a JPEG can shrink while it is decoded, by 2, 4 or 8."""
    with _open(path) as file:
        picture = _header(file, path)
        picture.draft(None, (picture.width // shrink, picture.height // shrink))
        # Converting 16-bit grey would clip it.
        as_stored = picture.mode in ("RGB", "F") or picture.mode.startswith("I")
        return np.asarray(picture if as_stored else picture.convert("RGB"))


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _header(file: Any, path: Path) -> Pillow.Image:
    """Pillow's limit of size is too low for a microscope's image, so ours stands in for it while we open one."""
    with _pillows_limit:
        usual, Pillow.MAX_IMAGE_PIXELS = Pillow.MAX_IMAGE_PIXELS, None
        try:
            picture = Pillow.open(file)
        finally:
            Pillow.MAX_IMAGE_PIXELS = usual
    _require_decodable(path, picture.size)
    return picture


def _require_decodable(path: Path, block: Sequence[int]) -> None:
    if math.prod(block) > MOST_PIXELS_AT_ONCE:
        raise UnusableImageError(
            f"{path} must be decoded {math.prod(block):,} pixels at once; the limit is {MOST_PIXELS_AT_ONCE:,}. "
            "Save it as a tiled TIFF."
        )


def _picture(path: Path) -> list[Level]:
    with _open(path) as file:
        picture = _header(file, path)
    lock = threading.Lock()

    def fetch(decoded: Callable[[], np.ndarray], rows: slice, columns: slice) -> np.ndarray:
        with lock:
            return np.atleast_3d(decoded())[rows, columns]

    shrinks = (1, 2, 4, 8) if picture.format == "JPEG" and min(picture.size) >= 64 else (1,)
    sizes = [(math.ceil(picture.height / shrink), math.ceil(picture.width / shrink)) for shrink in shrinks]
    return [
        Level(size, (1, 1), partial(fetch, cache(partial(decode, path, shrink))))
        for size, shrink in zip(sizes, shrinks, strict=True)
    ]


def _tiff(path: Path) -> list[Level]:
    import tifffile
    import zarr

    levels = []
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        for number, level in enumerate(file.series[0].levels):
            page = level.keyframe
            if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > path.stat().st_size:
                raise EOFError("its pixels run past its end")
            if level.dataoffset is None:
                array = zarr.open_array(file.series[0].aszarr(level=number), mode="r")
                found = _level(array.__getitem__, level.axes, array.shape, array.chunks)
                _require_decodable(path, found.block)
            else:
                layout = np.dtype(file.byteorder + level.dtype.char), level.dataoffset, level.shape
                found = _level(partial(_mapped, path, *layout), level.axes, level.shape, [1] * level.ndim)
            levels.append(found if page.photometric != tifffile.PHOTOMETRIC.PALETTE else _painted(found, page.colormap))
    return levels


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """tifffile logs that pages are missing and goes on, which would show one channel of three as the image."""
    damage = []

    def hear(record: logging.LogRecord) -> bool:
        if found := re.search("invalid page offset|corrupted tag list|TiffTag 270", record.getMessage()):
            damage.append(found[0])
        return not found

    logger = logging.getLogger("tifffile")
    logger.addFilter(hear)
    try:
        yield
    finally:
        logger.removeFilter(hear)
    if damage:
        raise EOFError("some of its pages or its description are missing")


def _mapped(path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], key: tuple) -> np.ndarray:
    """Mapped afresh each time, so that pages that were read do not stay in the process's memory."""
    return np.array(np.memmap(path, dtype, "r", offset, shape)[key])


def _painted(level: Level, colormap: Any) -> Level:
    return Level(level.size, level.block, lambda *window: colormap.T[level.fetch(*window)[..., 0]])


def _ome_zarr(path: Path) -> list[Level]:
    import zarr

    group: Any = zarr.open_group(path, mode="r")
    description = group.attrs.get("ome", group.attrs)["multiscales"][0]
    axes = "".join(axis["name"][0].upper() for axis in description["axes"])
    arrays = [group[dataset["path"]] for dataset in description["datasets"]]
    return [_level(array.__getitem__, axes, array.shape, array.chunks) for array in arrays]


def _level(read: Callable[[tuple], Any], axes: str, shape: Sequence[int], chunks: Sequence[int]) -> Level:
    """The first three channels, of the first plane of any stack."""
    channel = next((axis for axis in "SC" if axis in axes), None)
    shown = [axis for axis in ("Y", "X", channel) if axis]
    order = [sorted(shown, key=axes.index).index(axis) for axis in shown]

    def fetch(rows: slice, columns: slice) -> np.ndarray:
        parts = {"Y": rows, "X": columns, channel: slice(0, 3)}
        return np.atleast_3d(np.transpose(read(tuple(parts.get(axis, 0) for axis in axes)), order))

    y, x = axes.index("Y"), axes.index("X")
    return Level((shape[y], shape[x]), (chunks[y], chunks[x]), fetch)
