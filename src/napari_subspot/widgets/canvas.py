"""What we need of napari's canvas that it has no public way to ask for."""

from typing import Any
from weakref import ref

from ..workspace.workspace import Workspace


class Canvas:
    def __init__(self, workspace: Workspace, canvas: Any) -> None:
        self._canvas, self._rearranging = ref(canvas), False
        workspace.viewer.layers.events.removing.connect(self._make_current)
        if hasattr(canvas, "_pause_scene_graph"):
            workspace.display.rearranging.connect(self._on_rearranging)
            workspace.viewer.canvas.grid.events.enabled.connect(self._pause_if_safe)

    def _make_current(self, _: object) -> None:
        """On removing a layer napari 0.10 flushes OpenGL in whichever context is current, and may crash."""
        if canvas := self._canvas():
            canvas.native.makeCurrent()

    def _on_rearranging(self, rearranging: bool) -> None:
        self._rearranging = rearranging
        self._pause_if_safe()

    def _pause_if_safe(self, _: object = None) -> None:
        """napari would rebuild its scene for each layer that is shown, hidden or moved. Once is enough.

        But not while its grid is on: an overlay would then make a panel that never gets a camera.
        """
        if canvas := self._canvas():
            was_paused = canvas._pause_scene_graph
            canvas._pause_scene_graph = self._rearranging and not canvas.viewer.canvas.grid.enabled
            if was_paused:
                canvas._update_scenegraph()
