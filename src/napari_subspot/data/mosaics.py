"""Which row of an AnnData each drawn tile stands for."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from .sections import Section, sections_of


@dataclass(frozen=True)
class Mosaic:
    """The tiles of one section: its spots, or their parts."""

    section: Section
    rows: np.ndarray
    """(spots in the geometry's order, parts): a row of the data, or -1."""

    @property
    def parts(self) -> int:
        return self.rows.shape[1]

    def outlines(self) -> tuple[np.ndarray, np.ndarray]:
        """Each tile's corners as (x, y), and its row."""
        present = self.rows >= 0
        return self.section.geometry.outlines(self.parts)[present], self.rows[present]


def mosaics_of(adata: AnnData, rows: np.ndarray | None = None, library_key: str | None = None) -> list[Mosaic]:
    return [Mosaic(section, section.geometry.rows[:, None]) for section in sections_of(adata, rows, library_key)]
