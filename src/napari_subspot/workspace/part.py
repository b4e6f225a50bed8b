"""What the workspace's features have in common."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from ..pl.maps import Map
from ..pl.views import View
from ..runs import Run
from .fits import SPOT_LAYERS, SUBSPOT_LAYERS
from .jobs import Job
from .study import Study

if TYPE_CHECKING:
    from .workspace import Workspace

_FIXED_NAMES = (*SPOT_LAYERS.roles, *SUBSPOT_LAYERS.roles)


class Part:
    """One feature's settings for one study, and how it turns them into runs and pictures."""

    jobs: ClassVar[tuple[str, ...]] = ()
    """The names of the jobs that it starts, which its dock follows and stops."""

    def __init__(self, workspace: "Workspace", study: Study) -> None:
        self.workspace, self.study, self.adata = workspace, study, study.adata

    @property
    def running(self) -> bool:
        return any(name in self.workspace.jobs.active for name in self.jobs)

    def resume(self) -> None:
        """Its dock has opened, or its study has come to the front."""

    def stop(self) -> None:
        self.workspace.jobs.stop(*self.jobs)

    def _start(
        self,
        name: str,
        prepare: Callable[[], Run[Any]],
        on_done: Callable[[Any], None],
        on_preview: Callable[[Any], None] | None = None,
        on_abandoned: Callable[[], None] | None = None,
    ) -> None:
        """Replace any job of this name. A refused request still ends the one before it, which is outdated."""
        with self.workspace.reporting():
            try:
                run = prepare()
            except ValueError:
                self.workspace.jobs.stop(name)
                raise
            self.workspace.jobs.start(name, Job(run, on_done, on_preview, on_abandoned))

    def _show_views(self, job: str, views: Mapping[str, View]) -> None:
        """Work out a map for each role, and show them side by side."""

        def done(maps: list[Map]) -> None:
            for (role, view), shown in zip(views.items(), maps, strict=True):
                name = (
                    self.study.pictures[role].name
                    if role in _FIXED_NAMES and role in self.study.pictures
                    else shown.title
                )
                self.workspace.display.publish(role, self.study.picture(name, shown, view))
            self.workspace.display.show(*views)

        self._start(job, lambda: Run("Maps", self.study.sources.maps(list(views.values())), lambda maps: maps), done)
