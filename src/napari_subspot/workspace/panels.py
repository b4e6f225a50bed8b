"""Maps side by side in napari's grid, each on its own copy of the image."""

from collections.abc import Sequence

from napari.components import ViewerModel
from napari.layers import Image, Layer

from .painting import set_visible


class Panels:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.count = 1
        self.copies: list[Layer] = []
        """Of the backdrop, for the second and later panels. Spare ones are hidden, which is quicker than removal."""

    def expect(self, count: int) -> None:
        """Layers are quicker to show and hide while the grid is off."""
        if self.count > 1 and count != self.count:
            self._viewer.canvas.grid.enabled = False

    def arrange(self, maps: Sequence[Layer], backdrops: Sequence[Layer]) -> None:
        """napari's grid takes layers in runs of equal length: here a section's images, then one map."""
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        step, count = len(backdrops), max(len(maps), 1)
        while len(self.copies) < (count - 1) * step:
            self.copies.append(_copy_of(backdrops[len(self.copies) % step]))
            layers.append(self.copies[-1])
        for place, layer in enumerate(self.copies):
            set_visible(layer, place < (count - 1) * step)
        if count > 1:
            images = [*backdrops, *self.copies]
            order = [item for i, layer in enumerate(maps) for item in (*images[i * step :][:step], layer)]
            for place, layer in enumerate(order):
                if layers[place] is not layer:
                    layers.move(layers.index(layer), place)
            shape = (1, count) if count == 2 else (-1, -1)
            grid.update({"stride": step + 1, "shape": shape, "spacing": 6, "enabled": True})
        elif self.count > 1:
            grid.enabled = False
        if len(maps) == 1 and backdrops and layers.index(maps[0]) < layers.index(backdrops[-1]):
            layers.move(layers.index(maps[0]), len(layers))
        self.count = count

    def collapse(self, maps: Sequence[Layer]) -> None:
        """Keep the first panel only. Once the user has removed a layer, the grid's runs no longer line up."""
        self.count, self._viewer.canvas.grid.enabled = 1, False
        for layer in (*self.copies, *maps[1:]):
            layer.visible = False


def caption(layers: Sequence[Layer]) -> None:
    for layer in layers:
        layer.name_overlay.update({"visible": True, "box": True, "color": "white", "box_color": "#000000aa"})


def _copy_of(backdrop: Layer) -> Layer:
    kept = ("rgb", "affine", "units", "contrast_limits", "interpolation2d", "multiscale")
    options = {name: getattr(backdrop, name) for name in kept}
    return Image(backdrop.data, name=backdrop.name, metadata=backdrop.metadata["study"].metadata, **options)
