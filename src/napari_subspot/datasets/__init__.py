"""Data to try things on: the bundled sample, the simulator behind it, and public sections."""

from pathlib import Path

from anndata import AnnData

from ..io import read
from ._simulate import simulate

__all__ = ["sample", "sample_path", "simulate", "visium"]


def sample_path() -> Path:
    """The bundled sample's Space Ranger folder."""
    return Path(__file__).parent / "simulated_section"


def sample(raw: bool = False) -> AnnData:
    """A small simulated section with seven domains, outliers, off-tissue spots and bleed."""
    return read(sample_path(), raw=raw)


def visium(sample_id: str = "V1_Adult_Mouse_Brain") -> AnnData:
    """One of 10x Genomics' public sections, which squidpy downloads and keeps."""
    import squidpy

    adata = squidpy.datasets.visium(sample_id)
    adata.var_names_make_unique()
    return adata
