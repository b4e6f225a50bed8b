"""Writing files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import anndata
import pandas as pd


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[Path]:
    """A draft to write to, which replaces `path` only once it is complete and on disk."""
    path = Path(path).expanduser().resolve()
    draft = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except (OSError, RuntimeError) as error:
        cause = os.strerror(number) if (number := getattr(error, "errno", None)) else str(error).partition("\n")[0]
        raise OSError(f"{path} was not written ({cause}). Any earlier file is unchanged.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write(adata: anndata.AnnData, path: str | PathLike[str]) -> None:
    """Save as .h5ad. If that fails or is interrupted, an earlier file at `path` stays whole."""
    if Path(path).suffix.lower() != ".h5ad":
        raise ValueError(f"path must end in .h5ad, not {str(path)!r}.")
    with atomic(path) as draft, anndata.settings.override(allow_write_nullable_strings=True):
        try:
            adata.write_h5ad(draft)
        except TypeError as error:
            where = " ".join(getattr(error, "__notes__", ()))
            raise ValueError(
                f"{path} was not written, because something in the data cannot be saved, such as a column that mixes "
                f"kinds of value ({error}. {where}). Any earlier file is unchanged."
            ) from error


def write_csv(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.rename(columns=as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].map(as_text, na_action="ignore"))
    with atomic(path) as draft:
        table.to_csv(draft, index=False, lineterminator="\n", float_format="%.6g")


def as_text(cell: object) -> str:
    text = str(cell)
    return f"'{text}" if text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_bytes(content: bytes, path: str | PathLike[str]) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)
