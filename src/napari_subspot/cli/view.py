"""`subspot demo` and `subspot view`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import one_message
from .reader_options import BinSize, Image, Positions, Table, reader_options


def demo() -> None:
    """Open the simulated sample in napari."""
    from ..datasets import sample_path

    view([sample_path()])


def view(
    paths: Annotated[list[Path], typer.Argument(help="Sections, or results saved earlier.")],
    bin_size: BinSize = None,
    positions: Positions = None,
    image: Image = None,
    table: Table = None,
) -> None:
    """Open sections in napari."""
    from ..plugin import launch

    with one_message():
        options = reader_options(len(paths), bin_size=bin_size, positions=positions, image=image, table=table)
        launch(paths, **options)
