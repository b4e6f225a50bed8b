"""Figures, tables, the script and the saved analysis."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import export
from ..core.steps import Progress, Steps, finish
from ..data import keys, records
from ..io.labels import write_labels
from ..io.saved import write_analysis
from ..io.writing import write_bytes
from ..parameters.results import DPI, WIDTH
from ..pl.layout import Bounds, panels_of
from ..pl.views import View
from ..runs import Run
from .enhancing import Enhancing
from .genes import Genes
from .part import Part
from .saving import save_file
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace


@dataclass
class FigureSettings:
    width_mm: int = WIDTH.default
    dpi: int = DPI.default
    whole: bool = True
    """Otherwise just what the window shows."""
    panels: list[tuple[str, View]] = field(default_factory=list)
    """Titles and views. Without any, the figure is what is on screen."""


class Exporting(Part):
    jobs = ("figure",)

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        super().__init__(workspace, study)
        saved = dict(study.settings.get("figure", {}))
        panels = [(title, View(**view)) for title, view in saved.pop("panels", [])]
        self.figure = FigureSettings(**saved, panels=panels)

    def restore(self) -> None:
        """Show what was on screen when the analysis was saved."""
        self.workspace.part(Enhancing).resume()
        views = {role: View(**view) for role, view in self.study.settings.pop("shown", {}).items()}
        if set(views) - set(self.study.pictures):
            self._show_views("figure", views)
        elif views:
            self.workspace.display.show(*views)

    def retitle(self, place: int, title: str) -> None:
        self.figure.panels[place] = title, replace(self.figure.panels[place][1], title=title)

    def on_screen(self) -> list[tuple[str, View]]:
        pictures = self.workspace.display.pictures
        if unready := [picture.name for picture in pictures if picture.view is None or picture.stale]:
            raise ValueError(f"{unready[0]} is stale or not finished. Let it finish, or run it again.")
        return [(picture.name, picture.view) for picture in pictures if picture.view] or [("Image", View())]

    def add_panels(self) -> None:
        with self.workspace.reporting():
            self.figure.panels += self.on_screen()

    def draw(self, kind: str, deliver: Callable[[bytes], Any]) -> None:
        """Hand the figure, as a PNG, PDF or SVG file's bytes, to `deliver`."""
        self._start("figure", lambda: Run("Figure", self._drawing(kind), deliver), lambda _: None)

    def save_figure(self, path: Path) -> None:
        with self.workspace.reporting():
            drawing = self._drawing(path.suffix.lower().lstrip("."))
            save_file(self.workspace, path, lambda: write_bytes(finish(drawing), path))

    def save_labels(self, path: Path) -> None:
        save_file(self.workspace, path, lambda: write_labels(self.adata, path))

    def save_script(self, path: Path) -> None:
        with self.workspace.reporting():
            options: dict[str, Any] = self._options()
            options |= {"dpi": self.figure.dpi, "reader_options": self.study.reader_options}
            text = export.script(
                self.adata, self.study.source, subspots=self._subspots(), views=self._views(), **options
            )
            save_file(self.workspace, path, lambda: write_bytes(text.encode(), path))

    def methods(self) -> str:
        return export.methods(self.adata, self._subspots())

    def save(self, path: Path) -> None:
        display, genes = self.workspace.display, self.study.parts.get(Genes)
        settings = self.study.settings
        settings["figure"] = asdict(self.figure)
        if self.workspace.study is self.study:
            settings["display"] = {"opacity": display.opacity, "outlines": display.outlines}
            shown = zip(display.shown, display.pictures, strict=True)
            settings["shown"] = {
                role: asdict(picture.view) for role, picture in shown if picture.view and not picture.stale
            }
        if genes:
            settings["genes"] = {name: getattr(genes, name) for name in ("names", "versions", "blend", "model")}
        self.adata.uns[keys.VIEWER] = json.dumps(settings)
        if save_file(self.workspace, path, lambda: write_analysis(path, self.adata, self.study.subspots)):
            self.study.unsaved = False
            self.workspace.results_changed.emit()

    def _drawing(self, kind: str) -> Steps[bytes]:
        views, options, dpi, sources = self._views(), self._options(), self.figure.dpi, self.study.sources
        mapping, arrange = sources.maps(views), panels_of(sources, views, options.pop("bounds"))

        def steps() -> Steps[bytes]:
            from ..pl.panels import draw_panels
            from ..pl.paper import figure_bytes

            maps = yield from mapping
            yield Progress("Drawing", 0.5)
            return figure_bytes(draw_panels(arrange(maps), **options), kind, dpi)

        return steps()

    def _views(self) -> list[View]:
        views = [self.study.current(view) for _, view in self.figure.panels or self.on_screen()]
        for view in views:
            if view.subspots and (self.study.subspots is None or self.study.subspots_are_stale):
                raise ValueError("A panel shows subspots of an earlier clustering. Press Enhance again, or remove it.")
            records.require_fresh(self.adata, view.table or records.owner_of(self.adata, view.column) or "")
        return views

    def _subspots(self) -> Any:
        return None if self.study.subspots_are_stale else self.study.subspots

    def _options(self) -> dict[str, Any]:
        display = self.workspace.display
        bounds = None if self.figure.whole else self._window_bounds()
        return {
            "opacity": display.opacity,
            "outlines": display.outlines,
            "width_mm": self.figure.width_mm,
            "bounds": bounds,
        }

    def _window_bounds(self) -> Bounds:
        if len(self.study.mosaics) > 1:
            raise ValueError("A figure of several sections shows each of them whole. Choose Whole section.")
        viewer = self.workspace.viewer
        half = np.divide(viewer.canvas.viewbox_size(viewer.layers), 2 * viewer.scene.camera.zoom)
        corners = viewer.scene.camera.center[-2:] + half * np.array([[-1], [1]])
        left, top, right, bottom = (
            self.study.placement.to_section(self.study.mosaics[0].section.name, corners).ravel().round(2).tolist()
        )
        return left, top, right, bottom
