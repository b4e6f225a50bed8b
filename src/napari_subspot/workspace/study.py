"""One open AnnData, with what the viewer has worked out about it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from .. import io
from ..data import keys, records
from ..data.annotation import labels_key
from ..data.mosaics import mosaics_of
from ..data.sections import in_tissue
from ..data.subspots import enhancement_record
from ..io.saved import read_subspots, spots_path
from ..pl.maps import Map
from ..pl.sources import Sources
from ..pl.views import View
from .boards import Board, Placement


@dataclass(frozen=True)
class Picture:
    """What one layer shows."""

    name: str
    board: Board
    map: Map
    view: View | None = None
    """How a script would ask for it."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The runs that it was made from, for telling when it has gone stale."""
    stale: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} (stale)" if self.stale else self.name


class Study:
    def __init__(
        self, adata: AnnData, name: str, path: Path | list[Path] | None = None, subspots: AnnData | None = None
    ) -> None:
        self.adata, self.name, self.path = adata, name, path
        self.mosaics = mosaics_of(adata)
        self.placement = Placement.of([mosaic.section for mosaic in self.mosaics])
        self.board = Board.of(self.mosaics, self.placement)
        self.reader_options: dict[str, Any] = {}
        self.pictures: dict[str, Picture] = {}
        """By role, which unlike a layer's name never changes."""
        self.parts: dict[Any, Any] = {}
        """See `Workspace.part`."""
        self.depth: np.ndarray | None = None
        self.selection = np.empty(0, np.intp)
        """Rows of the data. Set it through `Workspace.select`."""
        self.unsaved = False
        """Whether the user has made edits that no file has."""
        self.settings: dict[str, Any] = json.loads(adata.uns.get(keys.VIEWER, "{}"))
        """What the viewer remembers between openings, beside the results' own records."""
        self.sources = Sources(adata)
        self.subspot_board = self.board
        if subspots is not None:
            self.set_subspots(subspots, Board.of(mosaics_of(subspots), self.placement))

    @classmethod
    def open(cls, path: Path, **options: Any) -> "Study":
        path = spots_path(path)
        name = io.sample_name(path, options.get("bin_size"))
        adata = io.read(path, raw=True, **options)
        study = cls(adata, name, path.absolute(), read_subspots(path, adata))
        study.reader_options = options
        return study

    @property
    def source(self) -> Path | list[Path]:
        """What a script has to read."""
        if self.path is None:
            raise ValueError("This data did not come from a file. Save the analysis and open that.")
        return self.path

    @property
    def subspots(self) -> AnnData | None:
        return self.sources.subspots

    def set_subspots(self, subspots: AnnData, board: Board) -> None:
        self.sources.subspots, self.subspot_board = subspots, board

    @property
    def subspots_are_stale(self) -> bool:
        if self.subspots is None:
            return False
        return records.changed_input(self.adata, enhancement_record(self.subspots)["inputs"]) is not None

    def __deepcopy__(self, memo: dict) -> "Study":
        # napari copies a layer's metadata when it duplicates the layer.
        return self

    @property
    def metadata(self) -> dict[str, Any]:
        return {"adata": self.adata, "study": self}

    @cached_property
    def has_image(self) -> bool:
        return any(mosaic.section.image for mosaic in self.mosaics)

    def picture(self, name: str, shown: Map, view: View) -> Picture:
        """Of stored results, as they are now."""
        inputs: dict[str, str] = records.runs_of(
            self.adata, [view.layer, view.table, keys.EXCLUDED if view.genes else None]
        )
        if view.subspots and self.subspots is not None:
            inputs |= enhancement_record(self.subspots)["inputs"]
        elif owner := records.owner_of(self.adata, view.column):
            inputs |= records.runs_of(self.adata, [owner])
        picture = Picture(name, self.subspot_board if view.subspots else self.board, shown, view, inputs)
        return replace(picture, stale=self.is_stale(picture))

    def current(self, view: View) -> View:
        """A view of the clusters shows the domains once they have been edited."""
        return replace(view, column=labels_key(self.adata)) if view.column == keys.CLUSTER else view

    def is_stale(self, picture: Picture) -> bool:
        return records.changed_input(self.adata, picture.inputs) is not None

    @cached_property
    def centres(self) -> np.ndarray:
        """Each spot's place in the world."""
        centres = np.empty((self.adata.n_obs, 2))
        for section in (mosaic.section for mosaic in self.mosaics):
            centres[section.rows] = self.placement.to_world(section.name, section.xy)
        return centres

    @property
    def pitch(self) -> float:
        """In the world."""
        section = self.mosaics[0].section
        return section.geometry.pitch * self.placement.affines[section.name][0, 0]

    @cached_property
    def tissue_box(self) -> np.ndarray:
        """The least and greatest world position of the tissue."""
        on_tissue = in_tissue(self.adata)
        centres = self.centres[on_tissue] if on_tissue.any() else self.centres
        return np.array([centres.min(axis=0) - self.pitch, centres.max(axis=0) + self.pitch])
