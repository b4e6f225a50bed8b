"""Opening files, with one kind of message for all that can go wrong inside them."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes


class UnreadableError(ValueError):
    """The message names the file and the cause."""


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Parsers fail on a damaged file in many ways, none of which names it."""
    try:
        yield
    except (UnreadableError, MemoryError, PermissionError):
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0] or type(error).__name__
        raise UnreadableError(
            f"{path} could not be read as {kind}. It may be cut short, damaged or of another kind ({detail})."
        ) from error


def open_binary(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def plain_name(path: Path) -> str:
    """For recognising a file, however it is capitalised or compressed."""
    return path.name.lower().removesuffix(".gz")


def read_text(path: Path) -> str:
    with reading(path, "text"), open_binary(path) as file:
        text = from_bytes(file.read(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise UnreadableError(f"{path} is not a text file.")
    return str(text)
