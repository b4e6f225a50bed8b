"""Opening files, with one kind of message for all that can go wrong inside them."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from ..data.image_files import UnusableImageError

MOST_TEXT_BYTES = 1_000_000_000
"""Of a file that is read whole. Tables of counts are not."""


class UnreadableError(ValueError):
    """The message names the file and the cause."""


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Parsers fail on a damaged file in many ways, none of which names it."""
    try:
        yield
    except (UnreadableError, UnusableImageError, MemoryError, PermissionError):
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0] or type(error).__name__
        raise UnreadableError(
            f"{path} could not be read as {kind}. It may be cut short, damaged or of another kind ({detail})."
        ) from error


def existing(path: str | PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100  (resolving would lose a link's name)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    return path


def existing_file(path: str | PathLike[str]) -> Path:
    if (path := existing(path)).is_dir():
        raise UnreadableError(f"{path} is a folder. Choose a file.")
    return path


def open_binary(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def plain_name(path: Path) -> str:
    """For recognising a file, however it is capitalised or compressed."""
    return path.name.lower().removesuffix(".gz")


def read_text(path: Path) -> str:
    with reading(path, "text"), open_binary(path) as file:
        # Seeking unpacks a gzipped file without keeping it.
        file.seek(MOST_TEXT_BYTES)
        if file.read(1):
            raise UnreadableError(f"{path} holds more than {MOST_TEXT_BYTES:,} bytes of text, which is the limit.")
        file.seek(0)
        return str(_decoded(file.read(), path))


def open_text(path: Path) -> IO[str]:
    """For a file too large to hold, in the encoding of its first lines."""
    with open_binary(path) as file:
        encoding = _decoded(file.read(65_536), path).encoding
    return io.TextIOWrapper(open_binary(path), encoding)


def _decoded(content: bytes, path: Path) -> CharsetMatch:
    # A table is not prose, so guessing by language is turned off: it takes a UTF-8 α for two Latin letters.
    match = from_bytes(content, steps=1, chunk_size=1, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise UnreadableError(f"{path} is not a text file.")
    return match
