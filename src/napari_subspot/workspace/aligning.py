"""Attaching an image to the open study, and moving it under the spots."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer

from ..data import keys
from ..data.alignment import Alignment
from ..data.images import ATTACHED, alignment_of, attached_levels
from ..data.sections import Section, in_tissue
from ..io import attaching
from ..pl.maps import Categories
from ..pl.sources import Sources
from .backdrops import backdrop_affine, backdrop_layers
from .part import Part
from .study import Picture, Study

if TYPE_CHECKING:
    from .workspace import Workspace

TISSUE = "tissue"
"""The role of the picture against which an image is judged."""


class Aligning(Part):
    jobs = ("image",)

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        self.sections = {mosaic.section.name: mosaic.section for mosaic in study.mosaics}
        self.library = next(iter(self.sections))

    @property
    def section(self) -> Section:
        return self.sections[self.library]

    @property
    def alignment(self) -> Alignment:
        return alignment_of(self.section.spatial)

    @property
    def attached(self) -> Any:
        return self.section.spatial.get(ATTACHED)

    @property
    def misfit(self) -> str | None:
        return attaching.misfit_of(self.adata, self.section)

    def describe(self) -> str:
        if record := self.attached:
            name, (height, width) = Path(record["path"]).name, record["size"]
            if not attached_levels(record):
                return f"{name} has gone or changed, so only its overview is shown. Attach it again."
            return f"{name}, {width:,} × {height:,} pixels. {record['note']}".strip()
        if image := self.section.image:
            height, width = image.pixels.shape[:2]
            return f"The section's own image, {width:,} × {height:,} pixels. Attach the original to see the cells."
        return "This section has no image. Attach a TIFF, JPEG or PNG."

    def resume(self) -> None:
        if TISSUE not in self.study.pictures:
            tissue = Categories("Tissue", in_tissue(self.adata).astype(np.int16) - 1, ["Spots on tissue"], ["#009E73"])
            self.workspace.display.publish(TISSUE, Picture("Tissue", self.study.board, tissue))

    def attach(self, path: Path) -> None:
        section = self.section
        self._start("image", lambda: attaching.prepare(self.adata, section, path), lambda _: self._redraw())

    def detach(self) -> None:
        self.stop()
        attaching.detach(self.adata, self.section)
        self._redraw()

    def align(self, **changes: Any) -> None:
        with self.workspace.reporting():
            attaching.store_alignment(self.adata, self.section, Alignment.of(asdict(self.alignment) | changes))
            self._drop_copies()
            for layer in self._backdrops():
                if layer.metadata.get("section") == self.library:
                    layer.affine = backdrop_affine(self.study, self.section)
            self._announce()

    def mirror(self, *, vertically: bool = False) -> None:
        """As seen on screen, however the image is turned."""
        now = self.alignment
        self.align(flip=not now.flip, turn=_wrapped(180 * vertically - now.turn))

    def quarter_turn(self) -> None:
        self.align(turn=_wrapped(self.alignment.turn + 90))

    def reset(self) -> None:
        self.align(**asdict(Alignment()))

    def fit_around_spots(self) -> None:
        """A rough start: the image centred on the spots, and a little larger than they span."""
        image, now, xy = self.section.image, self.alignment, self.section.xy
        if image is not None:
            low, high = xy.min(axis=0), xy.max(axis=0)
            corners = np.array([[x, y] for x in (low[0], high[0]) for y in (low[1], high[1])])
            share = (np.ptp(image.to_pixels(corners), axis=0) / image.pixels.shape[:2]).max() or 1
            x, y = (low + high) / 2 - image.centre[::-1]
            fitted = replace(now, scale=now.scale * share * 1.1, shift_x=now.shift_x + x, shift_y=now.shift_y + y)
            self.align(**asdict(fitted))

    def _backdrops(self) -> list[Layer]:
        return [layer for layer in self._layers() if "backdrop" in layer.metadata]

    def _layers(self) -> list[Layer]:
        return [layer for layer in self.workspace.viewer.layers if layer.metadata.get("study") is self.study]

    def _drop_copies(self) -> None:
        """Panels side by side have copies of the image, which the display makes again when it needs them."""
        display = self.workspace.display
        kept = [*self._backdrops(), *display.layers.values()]
        if copies := [layer for layer in self._layers() if isinstance(layer, Image) and layer not in kept]:
            display.show(*display.shown[-1:])
            for layer in copies:
                self.workspace.viewer.layers.remove(layer)

    def _redraw(self) -> None:
        """New layers go in before the old ones leave, since a study closes with its last image."""
        self._drop_copies()
        layers, display, old = self.workspace.viewer.layers, self.workspace.display, self._backdrops()
        active, place = layers.selection.active, layers.index(old[0])
        for layer in old:
            layer.name = "Earlier image"
        for offset, (data, options, _) in enumerate(backdrop_layers(self.study)):
            layers.insert(place + offset, Image(data, **options))
        for layer in old:
            layers.remove(layer)
        if active in layers:
            layers.selection.active = active
        vars(self.study).pop("has_image", None)
        # Maps are opaque where there is no image under them.
        display.opacity = display.opacity
        self._announce()

    def _announce(self) -> None:
        self.study.unsaved = True
        # Subspots are saved and drawn with their own record of the images.
        if self.study.subspots is not None and keys.SPATIAL in self.adata.uns:
            self.study.subspots.uns[keys.SPATIAL] = self.adata.uns[keys.SPATIAL]
            # What is kept for predicting genes was guided by the image as it lay before.
            self.study.sources = Sources(self.adata, self.study.subspots)
        self.workspace.results_changed.emit()


def _wrapped(degrees: float) -> float:
    return 180 - (180 - degrees) % 360
