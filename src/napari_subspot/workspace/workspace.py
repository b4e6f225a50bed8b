"""One viewer's studies, jobs and display."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from napari.components import ViewerModel
from psygnal import Signal

from ..data import keys
from ..data.joining import join_sections
from ..io.names import distinct
from .backdrops import backdrop_layers
from .display import Display
from .jobs import Jobs
from .pointer import Pointer
from .study import Study

Part = TypeVar("Part")


class Workspace:
    study_changed = Signal()
    results_changed = Signal()
    """Something was stored in the current study."""

    selection_changed = Signal()
    study_closed = Signal(Study)
    told = Signal(str)
    """Good news for the user, such as a saved file."""

    _of_viewer: ClassVar[WeakValueDictionary[int, "Workspace"]] = WeakValueDictionary()

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.jobs = Jobs()
        self.display = Display(viewer)
        self.pointer = Pointer(self.display)
        self.wait_for: Callable[[str, Callable[[], Any]], Any] = lambda message, work: work()
        """Does work during which nothing else may touch the data. A window puts in one that keeps it alive."""
        self._known: list[Study] = []
        self.results_changed.connect(self._mark_stale)
        viewer.layers.events.inserted.connect(self._on_layers)
        viewer.layers.events.removed.connect(self._on_layers)
        self.poll()

    @classmethod
    def of(cls, viewer: ViewerModel) -> "Workspace":
        """The one that all docks of a viewer share. Whoever uses it keeps it alive."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        if (workspace := cls._of_viewer.get(id(viewer))) is None:
            workspace = cls._of_viewer[id(viewer)] = cls(viewer)
        return workspace

    @property
    def study(self) -> Study | None:
        return self.display.study

    @property
    def studies(self) -> list[Study]:
        """A study is open for as long as its image is among the layers. They keep the order of their opening."""
        found = (layer.metadata.get("study") for layer in self.viewer.layers if "backdrop" in layer.metadata)
        studies = [study for study in found if isinstance(study, Study)]
        return list(dict.fromkeys([*(study for study in self._known if study in studies), *studies]))

    def part(self, kind: Callable[["Workspace", Study], Part], study: Study | None = None) -> Part:
        """The current study's one instance of a feature, such as `Clustering`, which remembers its settings."""
        study = study or self.study
        assert study is not None
        if kind not in study.parts:
            study.parts[kind] = kind(self, study)
        part = study.parts[kind]
        part.workspace = self
        return part

    def poll(self) -> None:
        """Catch up with opened and closed sections and with the jobs. The GUI thread calls it on a timer."""
        studies = self.studies
        opened = [study for study in studies if study not in self._known]
        closed = [study for study in self._known if study not in studies]
        changed, self._known = studies != self._known, studies
        if opened or (changed and self.study not in studies):
            self.switch((opened or studies)[-1] if studies else None)
        elif changed:
            self.study_changed.emit()
        for study in closed:
            self.study_closed.emit(study)
        with self.display.batch():
            self.jobs.poll()

    def switch(self, study: Study | None) -> None:
        if study is not self.study:
            with self.display.batch():
                self.jobs.stop(*self.jobs.active)
                self.display.switch(study)
                if study is not None and (saved := study.settings.get("display")):
                    self.display.opacity = saved["opacity"]
                    self.display.set_outlines(saved["outlines"])
                self.study_changed.emit()

    def join_studies(self) -> None:
        """Open all the separate sections once more, as one study that is clustered together."""
        studies = [study for study in self.studies if len(study.mosaics) == 1]
        with self.reporting():
            names = distinct(study.name for study in studies)
            sections = {name: study.adata for name, study in zip(names, studies, strict=True)}
            paths = [study.path for study in studies if isinstance(study.path, Path)]
            name, source = f"{len(studies)} sections", paths if len(paths) == len(studies) else None
            study = self.wait_for("Joining…", lambda: Study(join_sections(sections), name, source))
            for data, options, _ in backdrop_layers(study):
                self.viewer.add_image(data, **options)

    def select(self, rows: np.ndarray) -> None:
        """The one selection that the tissue, the plots and the tools share."""
        assert self.study is not None
        self.study.selection = rows
        self.display.highlight(rows)
        self.selection_changed.emit()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A request that the tools refuse is told to the user, like a run that fails."""
        try:
            yield
        except (ValueError, OSError) as error:
            self.jobs.failed.emit(error)

    def describe(self, world: tuple[float, ...]) -> str:
        """What lies under the cursor."""
        study = self.study
        if study is None or (row := study.board.row_at(world)) is None:
            return ""
        facts = {}
        roles = [keys.CLUSTER, keys.weight(keys.CLUSTER), *self.display.shown]
        for picture in (study.pictures[role] for role in roles if role in study.pictures):
            if (unit := picture.board.row_at(world)) is not None:
                facts[picture.name] = picture.map.describe(unit)
        if study.depth is not None:
            facts["Depth"] = f"{study.depth[row]:,.0f}"
        singular = {"Clusters": "Cluster", "Weights": "Weight"}
        told = " · ".join(f"{singular.get(name, name)} {value}" for name, value in facts.items())
        return f"{study.adata.obs_names[row]}\n{told}"

    def _mark_stale(self) -> None:
        if study := self.study:
            for role, picture in list(study.pictures.items()):
                if study.is_stale(picture) != picture.stale:
                    self.display.publish(role, replace(picture, stale=not picture.stale))

    def _on_layers(self, _: Any = None) -> None:
        # Changing layers from within their own event upsets napari's list, so the answer waits for `poll`.
        if not self.display.arranging:
            if self.study not in self.studies:
                self.jobs.drop_study_jobs()
            self.jobs.changed.emit()
