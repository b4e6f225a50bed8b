"""The options of `ss.read`, for every command that opens sections."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..parameters.inputs import BIN_SIZE
from .options import option

BinSize = Annotated[int | None, option(BIN_SIZE)]
Positions = Annotated[Path | None, typer.Option(help="The table of positions, if it is not beside the counts.")]
Image = Annotated[Path | None, typer.Option(help="A full-resolution image to attach.")]
Table = Annotated[str | None, typer.Option(help="Which table of a SpatialData store to read.")]


def reader_options(paths: list[Path], **options: Any) -> dict[str, Any]:
    """Those that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    if len(paths) > 1 and given.keys() & {"positions", "image"}:
        raise ValueError("--positions and --image belong to one section. Give one path with them.")
    return given
