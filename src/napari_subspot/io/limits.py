"""Limits of size, checked from a file's header before its content takes any memory."""

from pathlib import Path

import psutil

from .files import UnreadableError

MOST_SPOTS = 2_000_000
MOST_BARCODES = 12_000_000
"""A raw matrix lists every barcode that could occur, of which few are kept."""
MOST_GENES = 1_000_000
MOST_ENTRIES = 2_000_000_000


def require_matrix_fits(path: Path, n_barcodes: int, n_genes: int, n_entries: int, bytes_each: int = 8) -> None:
    require_at_most(path, n_barcodes, MOST_BARCODES, "barcodes")
    require_at_most(path, n_genes, MOST_GENES, "genes")
    require_at_most(path, n_entries, MOST_ENTRIES, "stored counts")
    require_memory(path, n_entries * bytes_each)


def require_spots_fit(path: Path, n_spots: int) -> None:
    require_at_most(path, n_spots, MOST_SPOTS, "spots")


def require_at_most(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnreadableError(
            f"{path} has {count:,} {what}; the limit is {limit:,}. Open a part of it, or larger bins."
        )


def require_memory(path: Path, n_bytes: int) -> None:
    if n_bytes > (total := psutil.virtual_memory().total):
        raise UnreadableError(
            f"{path} needs {n_bytes / 2**30:,.1f} GiB of memory, and this computer has {total / 2**30:,.1f}. "
            "Open a part of it, or larger bins."
        )
