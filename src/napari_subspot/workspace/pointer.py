"""Choosing spots with the mouse: a click, a brush or a lasso."""

from collections.abc import Callable, Iterator
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from psygnal import Signal

from .display import Display
from .study import Study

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
        self._sorted: WeakKeyDictionary[Study, _Sorted] = WeakKeyDictionary()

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
        by_row = self._sorted.get(study) or self._sorted.setdefault(study, _Sorted(study.centres))
        try:
            while True:
                path.append(np.array(event.position[-2:]))
                if mode == "brush":
                    caught[by_row.near(path[-2], path[-1], self.brush_radius * study.pitch)] = True
                elif len(path) > 3:
                    caught = by_row.inside(np.array(path))
                if event.type == "mouse_release":
                    break
                self._display.highlight(np.flatnonzero(caught))
                yield
        finally:
            camera.mouse_pan = panning
        if study is self._display.study:
            self._display.highlight(study.selection)
            on_rows(np.flatnonzero(caught))


class _Sorted:
    """Points in order of their first coordinate, so that a stroke or an edge meets only a band of them."""

    def __init__(self, points: np.ndarray) -> None:
        self._order = np.argsort(points[:, 0])
        self._first, self._second = points[:, 0].take(self._order), points[:, 1].take(self._order)

    def inside(self, outline: np.ndarray) -> np.ndarray:
        """A mask of the points that have an odd number of the outline's edges to one side."""
        odd = np.zeros(len(self._order), bool)
        ranks = np.searchsorted(self._first, outline[:, 0])
        for corner in np.flatnonzero(ranks != np.roll(ranks, 1)):
            start, end, band = outline[corner - 1], outline[corner], slice(*sorted(ranks[[corner - 1, corner]]))
            slope = (end[1] - start[1]) / (end[0] - start[0])
            odd[band] ^= self._second[band] < start[1] + slope * (self._first[band] - start[0])
        found = np.zeros(len(odd), bool)
        found[self._order[odd]] = True
        return found

    def near(self, start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
        """The numbers of the points within `radius` of the stroke."""
        band = slice(*np.searchsorted(self._first, [min(start[0], end[0]) - radius, max(start[0], end[0]) + radius]))
        stroke, offsets = end - start, np.c_[self._first[band], self._second[band]] - start
        along = (offsets @ stroke / max(stroke @ stroke, 1e-12)).clip(0, 1)
        return self._order[band][((offsets - along[:, None] * stroke) ** 2).sum(axis=1) <= radius**2]


def inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    return _Sorted(points).inside(outline)
