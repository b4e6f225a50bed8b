"""What napari calls: the reader and the sample. And how the command starts napari.

napari imports this whenever a folder or a table is dropped, so all else is imported on another thread, when needed.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    def is_ours() -> bool:
        from .io import can_read

        return all(map(can_read, _listed(path)))

    return _read if _wait_for("Looking at the files…", is_ours) else None


def open_sample() -> list[LayerData]:
    def layers() -> list[LayerData]:
        from .datasets import sample_path

        return _layers([sample_path()])

    return _opened(layers)


def launch(paths: Sequence[Path], **reader_options: Any) -> None:
    """Files are read before the window opens, so that a bad one is reported in the terminal."""
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise ValueError("The viewer needs Qt. Install napari-subspot with its [gui] extra.") from error
    import napari

    from .widgets.docking import open_dock, prepare_window, require_display

    layers = _layers(paths, **reader_options)
    require_display()
    viewer = napari.Viewer(title="Subspot")
    for data, options, _ in prepare_window(viewer, layers):
        viewer.add_image(data, **options)
    open_dock(viewer, "Clusters")
    napari.run()


def _read(path: Any) -> list[LayerData]:
    return _opened(lambda: _layers(_listed(path)))


def _opened(read: Callable[[], list[LayerData]]) -> list[LayerData]:
    layers = _wait_for("Opening…", read)
    if _has_qt():
        import napari

        from .widgets.docking import open_first_dock_soon, prepare_window

        if (viewer := napari.current_viewer()) is not None:
            layers = prepare_window(viewer, layers)
            open_first_dock_soon()
    return layers


def _layers(paths: Sequence[Path], **options: Any) -> list[LayerData]:
    from .workspace.backdrops import backdrop_layers
    from .workspace.study import Study

    if _has_qt():
        import_module(".widgets.clusters", __package__)
    return [layer for path in paths for layer in backdrop_layers(Study.open(path, **options))]


def _listed(path: Any) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))


def _has_qt() -> bool:
    """A viewer without a window has no use for it, and it may not be installed."""
    return "qtpy" in sys.modules


def _wait_for(message: str, work: Callable[[], Any]) -> Any:
    if not _has_qt():
        return work()
    from .widgets.waiting import wait_for

    return wait_for(message, work)
