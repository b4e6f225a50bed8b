"""Choosing spots with the mouse: a click, a brush or a lasso."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from matplotlib.path import Path
from psygnal import Signal

from .display import Display

Mode = Literal["click", "brush", "lasso"]


class Pointer:
    """While it is armed, dragging chooses spots instead of panning, and they light up as they are caught."""

    changed = Signal()

    def __init__(self, display: Display) -> None:
        self._display, self._viewer = display, display.viewer
        self.mode: Mode | None = None
        self.on_rows: Callable[[np.ndarray], None] | None = None
        self.owner: object = None
        self.brush_radius = 1.2
        """In pitches."""

    def arm(self, mode: Mode, on_rows: Callable[[np.ndarray], None], owner: object = None) -> None:
        """`on_rows` gets the rows of the data that each gesture catches, until `disarm`."""
        if self.mode is None:
            self._viewer.mouse_drag_callbacks.insert(0, self._drag)
        self.mode, self.on_rows, self.owner = mode, on_rows, owner
        self.changed.emit()

    def disarm(self) -> None:
        if self.mode is not None:
            self._viewer.mouse_drag_callbacks.remove(self._drag)
            self.mode = self.on_rows = self.owner = None
            self.changed.emit()

    def _drag(self, _: Any, event: Any) -> Iterator[None]:
        study, mode, on_rows = self._display.study, self.mode, self.on_rows
        if study is None or on_rows is None or event.button != 1:
            return
        if mode == "click":
            row, start = study.board.row_at(event.position), np.array(event.pos)
            yield
            while event.type == "mouse_move":
                yield
            # A drag pans, as ever.
            if row is not None and np.abs(event.pos - start).max() < 4:
                on_rows(np.array([row]))
            return
        camera = self._viewer.scene.camera
        panning, camera.mouse_pan = camera.mouse_pan, False
        path, caught = [np.array(event.position[-2:])], np.zeros(study.adata.n_obs, bool)
        try:
            while True:
                path.append(np.array(event.position[-2:]))
                if mode == "brush":
                    caught |= _near(study.centres, path[-2], path[-1], self.brush_radius * study.pitch)
                elif len(path) > 3:
                    caught = inside(study.centres, np.array(path))
                if event.type == "mouse_release":
                    break
                self._display.highlight(np.flatnonzero(caught))
                yield
        finally:
            camera.mouse_pan = panning
        if study is self._display.study:
            self._display.highlight(study.selection)
            on_rows(np.flatnonzero(caught))


def inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    # Only the points in the outline's box need the exact test, and that needs no more than a few hundred corners.
    found = ((points >= outline.min(axis=0)) & (points <= outline.max(axis=0))).all(axis=1)
    found[found] = Path(outline[:: len(outline) // 200 + 1]).contains_points(points[found])
    return found


def _near(points: np.ndarray, start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
    stroke, offsets = end - start, points - start
    along = (offsets @ stroke / max(stroke @ stroke, 1e-12)).clip(0, 1)
    return ((offsets - along[:, None] * stroke) ** 2).sum(axis=1) <= radius**2
