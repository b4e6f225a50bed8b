"""What napari calls: the reader and the sample. And how the command starts napari."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import io

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    paths = [path] if isinstance(path, str | Path) else path
    return _read if all(map(io.can_read, paths)) else None


def open_sample() -> list[LayerData]:
    from .datasets import sample_path

    return _read(sample_path())


def _read(path: Any, **options: Any) -> list[LayerData]:
    from .workspace.backdrops import backdrop_layers
    from .workspace.study import Study

    paths = [path] if isinstance(path, str | Path) else path
    layers = [layer for path in paths for layer in backdrop_layers(Study.open(Path(path), **options))]
    # Without a window there is nothing to dock to, and perhaps no Qt at all.
    if "napari._qt" in sys.modules:
        from .widgets.docking import open_first_dock_soon, units_in_use

        # napari warns at once of a layer in other units. The display gives all of them the right one afterwards.
        layers = [(data, options | units_in_use(), kind) for data, options, kind in layers]
        open_first_dock_soon()
    return layers


def launch(paths: Sequence[Path], **reader_options: Any) -> None:
    """Files are read before the window opens, so that a bad one is reported in the terminal."""
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise ValueError("The viewer needs Qt. Install napari-subspot with its [gui] extra.") from error
    import napari

    from .widgets.docking import open_dock, require_display

    layers = _read(paths, **reader_options)
    require_display()
    viewer = napari.Viewer(title="Subspot")
    for data, options, _ in layers:
        viewer.add_image(data, **options)
    open_dock(viewer, "Clusters")
    napari.run()
