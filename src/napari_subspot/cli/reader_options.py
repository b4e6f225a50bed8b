"""The options of `ss.read`, for `subspot view` and `subspot run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..parameters.inputs import BIN_SIZE
from .options import option

BinSize = Annotated[int | None, option(BIN_SIZE)]
Positions = Annotated[Path | None, typer.Option(help="The table of positions, if it is not beside the counts.")]
Image = Annotated[Path | None, typer.Option(help="A full-resolution image to attach.")]
Table = Annotated[str | None, typer.Option(help="Which table of a SpatialData store to read.")]


def reader_options(n_sections: int, **options: Any) -> dict[str, Any]:
    """Those that were given. Paths are made absolute, since workers have their own working directories."""
    given = {name: value for name, value in options.items() if value is not None}
    if n_sections > 1 and given.keys() & {"positions", "image"}:
        raise ValueError("--positions and --image belong to one section. Give one path with them.")
    return {name: value.absolute() if isinstance(value, Path) else value for name, value in given.items()}
