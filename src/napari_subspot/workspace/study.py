"""One open AnnData, with what the viewer has worked out about it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from .. import io
from ..data.mosaics import mosaics_of
from ..data.sections import in_tissue
from ..pl.maps import Map
from .boards import Board, Placement


@dataclass(frozen=True)
class Picture:
    """What one layer shows."""

    name: str
    board: Board
    map: Map


class Study:
    def __init__(self, adata: AnnData, name: str, path: Path | None = None) -> None:
        self.adata, self.name, self.path = adata, name, path
        self.mosaics = mosaics_of(adata)
        self.placement = Placement.of([mosaic.section for mosaic in self.mosaics])
        self.board = Board.of(self.mosaics, self.placement)
        self.pictures: dict[str, Picture] = {}
        """By role, which unlike a layer's name never changes."""
        self.parts: dict[Any, Any] = {}
        """See `Workspace.part`."""
        self.depth: np.ndarray | None = None

    @classmethod
    def open(cls, path: Path) -> "Study":
        return cls(io.read(path, raw=True), io.sample_name(path), path)

    def __deepcopy__(self, memo: dict) -> "Study":
        # napari copies a layer's metadata when it duplicates the layer.
        return self

    @property
    def metadata(self) -> dict[str, Any]:
        return {"adata": self.adata, "study": self}

    @cached_property
    def has_image(self) -> bool:
        return any(mosaic.section.image for mosaic in self.mosaics)

    def tissue_box(self) -> np.ndarray:
        """The least and greatest world position of the tissue."""
        on_tissue = in_tissue(self.adata)
        sections = [mosaic.section for mosaic in self.mosaics]
        world = np.vstack([self.placement.to_world(s.name, s.xy[on_tissue[s.rows]]) for s in sections])
        margin = sections[0].geometry.pitch * self.placement.affines[sections[0].name][0, 0]
        return np.array([world.min(axis=0) - margin, world.max(axis=0) + margin])
