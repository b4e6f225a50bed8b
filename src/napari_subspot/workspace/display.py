"""Which of the current study's pictures are on screen, alone or side by side."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal

from ..parameters.general import OPACITY
from ..pl.maps import Categories, Values
from . import painting
from .panels import Panels, caption
from .study import Picture, Study


class Display:
    """A layer's eye in napari's list is the one record of whether it is shown."""

    changed = Signal()
    rearranging = Signal(bool)
    """True before, and False after, a series of changes to napari's layers."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.study: Study | None = None
        self.layers: dict[str, Layer] = {}
        self.outlines = False
        self.arranging = False
        """True while layers come and go by our doing, not the user's."""
        self._opacity: float = OPACITY.default
        self._painted: dict[str, Picture] = {}
        self._panels = Panels(viewer)
        self._selection: tuple[Layer, Picture] | None = None
        self._highlighted = self._styling = False
        self._fitted: tuple | None = None
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.canvas.events.size.connect(self._on_resized)

    @property
    def shown(self) -> list[str]:
        """Roles, from the bottom layer up."""
        roles = {id(layer): role for role, layer in self.layers.items()}
        return [roles[id(layer)] for layer in self.viewer.layers if layer.visible and id(layer) in roles]

    @property
    def pictures(self) -> list[Picture]:
        return [self.study.pictures[role] for role in self.shown] if self.study else []

    @property
    def opacity(self) -> float:
        return self._opacity

    @opacity.setter
    def opacity(self, value: float) -> None:
        self._opacity = value
        self._apply_opacity()
        self.changed.emit()

    def batch(self) -> AbstractContextManager[None]:
        """Many changes meanwhile are told as one."""
        return self.changed.paused(lambda *_: ())

    def set_outlines(self, outlines: bool) -> None:
        self.outlines = outlines
        for role, picture in self._painted.items():
            if isinstance(picture.map, Categories):
                painting.repaint(self.layers[role], picture, picture, outlines=outlines, thumbnail=False)
        self._apply_opacity()
        self.changed.emit()

    def switch(self, study: Study | None) -> None:
        """Show this study's image and none of another's maps."""
        with self._arrangement():
            self._arrange([])
            self._remove([*self.layers.values(), *self._panels.copies, *(self._selection or ())[:1]])
            self.study = study
            for layer in self.viewer.layers:
                if "study" in layer.metadata:
                    layer.visible = layer.metadata["study"] is study and "backdrop" in layer.metadata
            if study is not None:
                self.highlight(study.selection)
                self._use_unit(study.placement.unit)
                bar = self.viewer.canvas.overlays.scale_bar
                bar.update({"visible": study.placement.unit == "um", "box": True, "gridded": False})
                self.zoom_to_tissue()

    def publish(self, role: str, picture: Picture, *, final: bool = True) -> None:
        """A preview is painted only if it is on screen."""
        assert self.study is not None
        self.study.pictures[role] = picture
        if (layer := self.layers.get(role)) is None:
            return
        if not painting.suits(layer, picture):
            shown = self.shown
            self.withdraw(role, keep_pictures=True)
            self.show(*shown)
        elif final or layer.visible:
            self._paint(role, thumbnail=final)
            self.changed.emit()

    def withdraw(self, *roles: str, keep_pictures: bool = False) -> None:
        with self._arrangement():
            remaining = [role for role in self.shown if role not in roles]
            for role in roles:
                if self.study and not keep_pictures:
                    self.study.pictures.pop(role, None)
            self._remove([self.layers[role] for role in roles if role in self.layers])
            if self._panels.count > 1:
                self._arrange(remaining)

    def show(self, *roles: str) -> None:
        """Just these, and side by side if there are several."""
        assert self.study is not None
        roles = tuple(role for role in roles if role in self.study.pictures)
        if list(roles) == self.shown and self._panels.count == max(len(roles), 1):
            return
        with self._arrangement():
            self._panels.expect(len(roles))
            for role in roles:
                self.ensure_layer(role)
            for role, layer in self.layers.items():
                painting.set_visible(layer, role in roles)
            self._arrange(roles)
            if roles:
                self.viewer.layers.selection.active = self.layers[roles[-1]]

    def ensure_layer(self, role: str) -> None:
        """List the picture among napari's layers, hidden if it is new."""
        assert self.study is not None
        if role in self.layers:
            return
        layer = self.layers[role] = self._new_layer(self.study.pictures[role])
        self._paint(role, thumbnail=False)
        self._apply_opacity()
        layer.events.visible.connect(self._on_visible)
        layer.events.opacity.connect(self._on_opacity)
        if isinstance(self._painted[role].map, Values):
            for emitter in (layer.events.contrast_limits, layer.events.colormap, layer.events.gamma):
                emitter.connect(self._on_scale)
        self._append(layer)

    def highlight(self, rows: np.ndarray) -> None:
        """Light up these spots, over whatever single map is shown."""
        assert self.study is not None
        self._highlighted = len(rows) > 0
        if self._highlighted:
            codes = np.full(self.study.adata.n_obs, -1, np.int16)
            codes[rows] = 0
            picture = Picture("Selection", self.study.board, Categories("Selection", codes, ["selected"], ["white"]))
            if self._selection is None:
                layer = self._new_layer(picture)
                self._selection = (layer, picture)
                painting.repaint(layer, picture, None, outlines=False, thumbnail=False)
                layer.opacity = 0.65
                self._append(layer)
            else:
                painting.repaint(self._selection[0], picture, self._selection[1], outlines=False, thumbnail=False)
        self._place_highlight()

    def _place_highlight(self) -> None:
        if self._selection is not None:
            layers, layer = self.viewer.layers, self._selection[0]
            painting.set_visible(layer, self._highlighted and self._panels.count == 1)
            if layer.visible and layers[-1] is not layer:
                layers.move(layers.index(layer), len(layers))

    def _new_layer(self, picture: Picture) -> Layer:
        assert self.study is not None
        units = (self.study.placement.unit,) * 2
        return painting.new_layer(picture, metadata=self.study.metadata, units=units, visible=False)

    def _append(self, layer: Layer) -> None:
        with self._arrangement():
            active = self.viewer.layers.selection.active
            self.viewer.layers.append(layer)
            self.viewer.layers.selection.active = active

    def zoom_to_tissue(self) -> None:
        if self.study is not None:
            box = self.study.tissue_box
            room = self.viewer.canvas.viewbox_size(self.viewer.layers)
            self.viewer.scene.camera.center = tuple(box.mean(axis=0))
            self.viewer.scene.camera.zoom = 0.92 * min(room / np.ptp(box, axis=0))
            self._fitted = self._camera()

    def _camera(self) -> tuple:
        return tuple(np.round(self.viewer.scene.camera.center[-2:], 2))

    def _on_resized(self, _: Any) -> None:
        """Opening a dock narrows the canvas. The tissue stays in view, unless the user has moved away."""
        if self._fitted == self._camera():
            self.zoom_to_tissue()

    def _paint(self, role: str, *, thumbnail: bool) -> None:
        assert self.study is not None
        picture, before = self.study.pictures[role], self._painted.get(role)
        if picture is not before:
            self._painted[role], self._styling = picture, True
            try:
                painting.repaint(self.layers[role], picture, before, outlines=self.outlines, thumbnail=thumbnail)
            finally:
                self._styling = False

    def _apply_opacity(self) -> None:
        for role, layer in self.layers.items():
            with layer.events.opacity.blocker(self._on_opacity):
                layer.opacity = self._opacity if self._is_translucent(role) else 1

    def _is_translucent(self, role: str) -> bool:
        hollow = self.outlines and isinstance(self._painted[role].map, Categories)
        return self.study is not None and self.study.has_image and not hollow

    def _on_opacity(self, event: Any) -> None:
        """napari's own controls count as much as the dock's, so that a figure matches the screen."""
        if any(layer is event.source and self._is_translucent(role) for role, layer in self.layers.items()):
            self.opacity = event.source.opacity

    def _on_scale(self, event: Any) -> None:
        for role, layer in self.layers.items():
            if layer is event.source and self.study is not None and not self._styling:
                self.study.pictures[role] = self._painted[role] = painting.as_adjusted(layer, self._painted[role])
                self.changed.emit()

    def _arrange(self, roles: Sequence[str]) -> None:
        ours = [layer for layer in self.viewer.layers if layer.metadata.get("study") is self.study]
        maps, before = [self.layers[role] for role in roles], self._panels.count
        caption(maps)
        self._panels.arrange(maps, [layer for layer in ours if "backdrop" in layer.metadata])
        self._place_highlight()
        if self._panels.count != before:
            self.zoom_to_tissue()

    def _remove(self, layers: Sequence[Layer]) -> None:
        if layers:
            with self.viewer.layers.batched_update():
                for layer in layers:
                    self.viewer.layers.remove(layer)

    def _use_unit(self, unit: str) -> None:
        """napari warns of mixed units, and drops the scale bar's, even if the other layers are hidden."""
        for layer in self.viewer.layers:
            if "study" in layer.metadata and str(layer.units[-1]) != {"um": "micrometer"}.get(unit, unit):
                layer.units = (unit,) * layer.ndim
                # A hidden layer would keep its old unit in its cached extent.
                layer._clear_extent()

    def _on_inserted(self, event: Any) -> None:
        if isinstance(study := event.value.metadata.get("study"), Study):
            self._use_unit(study.placement.unit)

    @contextmanager
    def _arrangement(self) -> Iterator[None]:
        outer, self.arranging = self.arranging, True
        if not outer:
            self.rearranging.emit(True)
        try:
            yield
        finally:
            self.arranging = outer
            if not outer:
                self.rearranging.emit(False)
        if not outer:
            self.changed.emit()

    def _on_visible(self, _: Any) -> None:
        for role, layer in self.layers.items():
            if layer.visible:
                self._paint(role, thumbnail=False)
        if not self.arranging:
            caption([self.layers[role] for role in self.shown])
            self.changed.emit()

    def _on_removed(self, event: Any) -> None:
        self._panels.copies = [layer for layer in self._panels.copies if layer is not event.value]
        if self._selection and self._selection[0] is event.value:
            self._selection = None
        for role in [role for role, layer in self.layers.items() if layer is event.value]:
            self.layers.pop(role).events.visible.disconnect(self._on_visible)
            del self._painted[role]
        if not self.arranging:
            if self._panels.count > 1:
                self._panels.collapse([self.layers[role] for role in self.shown])
                self.zoom_to_tissue()
            self.changed.emit()
