"""What all docks share: their frame, and following the workspace for exactly as long as they are open."""

from typing import Any, ClassVar, Generic, TypeVar

from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QDockWidget, QFrame, QScrollArea, QWidget

from ..workspace.part import Part
from ..workspace.workspace import Workspace
from .controls import stack
from .launcher import Launcher
from .pointer_button import PointerButton
from .pump import Pump
from .run_bar import RunBar
from .view_panel import ViewPanel
from .welcome import Welcome

Feature = TypeVar("Feature", bound=Part)


class Dock(QScrollArea, Generic[Feature]):
    """A subclass builds its controls, passes them to `assemble`, and fills in the hooks below."""

    feature: ClassVar[Any]
    run_bar: RunBar | None = None

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.workspace = Workspace.of(napari_viewer)
        Pump.attach(self.workspace)
        self.view = ViewPanel(self.workspace)
        self.launcher = Launcher(self.workspace.viewer, self)
        self.welcome = Welcome(self.workspace)
        self._body = QWidget()
        self._following = False
        self._frame: QDockWidget | None = None
        self._later = QTimer(self)
        self._later.setSingleShot(True)
        self._later.timeout.connect(self._refresh_all)

    @property
    def part(self) -> Feature:
        return self.workspace.part(self.feature)

    def load(self) -> None:
        """Set the controls from a study that has come to the front."""

    def resumed(self) -> None:
        """The feature has shown its stored results, or started to make them."""

    def refresh(self) -> None:
        """Results, the selection or what is shown have changed."""

    def start(self) -> None:
        """The run bar's button was clicked while nothing ran."""
        self.request()

    def idle_text(self) -> str:
        """For the run bar while nothing runs: the result, or what to do next."""
        return ""

    def assemble(self, *widgets: QWidget, stretch: QWidget | None = None) -> None:
        """`stretch` takes the spare height. Every dock has the launcher at its head and the legend at its foot."""
        body = stack(self._body, *widgets, spacing=5)
        if stretch is not None:
            body.setStretchFactor(stretch, 1)
        body.addStretch()
        body.addWidget(self.view)
        content = QWidget()
        stack(content, self.launcher, self.welcome, self._body, spacing=10).setContentsMargins(6, 2, 6, 0)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(340)
        self._follow(True)

    def request(self, **changes: Any) -> None:
        """Run with these settings changed. A control can still be set after its section has closed."""
        if self.workspace.study is not None:
            self.part.request(**changes)  # type: ignore[attr-defined]

    def start_or_stop(self) -> None:
        if self.part.running:
            self.part.stop()
        else:
            self.start()

    def sizeHint(self) -> QSize:
        return QSize(350, 900)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._follow(True)
        # The tab has no room for napari's "Name (plugin)".
        if isinstance(frame := self.parentWidget(), QDockWidget):
            frame.setWindowTitle(frame.windowTitle().partition(" (")[0])
            if frame is not self._frame:
                self._frame = frame
                frame.visibilityChanged.connect(self._release_mouse)
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent | None) -> None:
        # A closed dock gets no other event. A spontaneous one is only the window being minimised.
        if event is not None and not event.spontaneous():
            self._follow(False)
        super().hideEvent(event)

    def event(self, event: QEvent | None) -> bool:
        # napari takes the widget out of a dock that it closes, which may never have been shown.
        if event is not None and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._follow(False)
        return super().event(event)

    def _follow(self, following: bool) -> None:
        if following == self._following:
            return
        self._following = following
        workspace = self.workspace
        links = [
            (workspace.study_changed, self._on_study),
            (workspace.results_changed, self._on_results),
            (workspace.selection_changed, self._on_results),
            (workspace.display.changed, self._on_results),
            (workspace.jobs.changed, self._on_jobs),
            (workspace.viewer.cursor.events.position, self.view.follow_cursor),
        ]
        for signal, slot in links:
            (signal.connect if following else signal.disconnect)(slot)
        if following:
            self._on_study()
            return
        self._later.stop()
        self._release_mouse()
        if workspace.study is not None:
            self.part.stop()

    def _release_mouse(self, visible: bool = False) -> None:
        """A tool that stayed armed behind another tab would turn a pan into an edit."""
        if not visible and self.workspace.pointer.owner in (self, *self.findChildren(PointerButton)):
            self.workspace.pointer.disarm()

    def _on_study(self) -> None:
        is_open = self.workspace.study is not None
        self.welcome.setVisible(not is_open)
        self._body.setVisible(is_open)
        self.view.describe("")
        if is_open:
            self.load()
            self.part.resume()
            self.resumed()
            self._refresh_all()

    def _on_results(self) -> None:
        """One edit brings several signals. Docks behind other tabs answer them once, and afterwards."""
        if self.visibleRegion().isEmpty():
            self._later.start()
        else:
            self._refresh_all()

    def _refresh_all(self) -> None:
        self._later.stop()
        if self.workspace.study is not None:
            self.view.refresh()
            self.refresh()
            self._on_jobs()

    def _on_jobs(self) -> None:
        if self.run_bar is not None and self.workspace.study is not None:
            active = self.workspace.jobs.active
            progress = next((active[name].progress for name in self.part.jobs if name in active), None)
            self.run_bar.show_state(progress, "" if progress else self.idle_text())
