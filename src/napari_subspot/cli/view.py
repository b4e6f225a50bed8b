"""`subspot demo` and `subspot view`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import one_message


def demo() -> None:
    """Open the simulated sample in napari."""
    from ..datasets import sample_path

    view([sample_path()])


def view(paths: Annotated[list[Path], typer.Argument(help="Sections, or results saved earlier.")]) -> None:
    """Open sections in napari."""
    from ..plugin import launch

    with one_message():
        launch(paths)
