"""Which row of an AnnData each drawn tile stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from .sections import Section, sections_of
from .subspots import is_subspots, part_rows, spots_of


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
    """Of the spots in `rows`, or of all subspots."""
    if is_subspots(adata):
        spots, parents = spots_of(adata)
        return [Mosaic(section, part_rows(adata, parents, section)) for section in sections_of(spots)]
    return [Mosaic(section, section.geometry.rows[:, None]) for section in sections_of(adata, rows, library_key)]


def whole_mosaics(sections: Sequence[Section], parts: int) -> list[Mosaic]:
    """Of the subspots that enhancing these sections will give, before there is an AnnData of them."""
    spots = np.sort(np.concatenate([section.rows for section in sections]))
    firsts = [np.searchsorted(spots, section.geometry.rows) * parts for section in sections]
    return [Mosaic(section, first[:, None] + np.arange(parts)) for section, first in zip(sections, firsts, strict=True)]
