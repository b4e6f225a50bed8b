"""What we need of napari's canvas that it has no public way to ask for."""

from typing import Any
from weakref import ref

from ..workspace.workspace import Workspace


class Canvas:
    def __init__(self, workspace: Workspace, canvas: Any) -> None:
        self._canvas = ref(canvas)
        workspace.viewer.layers.events.removing.connect(self._make_current)
        if hasattr(canvas, "_pause_scene_graph"):
            workspace.display.rearranging.connect(self._pause)

    def _make_current(self, _: object) -> None:
        """On removing a layer napari 0.10 flushes OpenGL in whichever context is current, and may crash."""
        if canvas := self._canvas():
            canvas.native.makeCurrent()

    def _pause(self, paused: bool) -> None:
        """napari would rebuild its scene for each layer that is shown, hidden or moved. Once is enough."""
        if canvas := self._canvas():
            canvas._pause_scene_graph = paused
            canvas._update_scenegraph()
