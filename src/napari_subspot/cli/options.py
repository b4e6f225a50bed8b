"""What the commands share: options made from parameters, and errors as one line."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..parameters.cohorts import JOBS
from ..parameters.general import SEED
from ..parameters.kinds import Choice, Number

if TYPE_CHECKING:
    from ..pipeline.tasks import Outcome


def option(parameter: Number | Choice, *flags: str) -> Any:
    def check(value: Any) -> Any:
        with one_message():
            return None if value is None else parameter.check(value)

    metavar = "|".join(parameter.options) if isinstance(parameter, Choice) else None
    return typer.Option(*flags, help=parameter.help, callback=check, metavar=metavar)


def repeatable(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{help} May be repeated.")


Out = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the results.")]
Seed = Annotated[int, option(SEED)]
Redo = Annotated[bool, typer.Option("--force", help="Also redo the sections that are up to date.")]
Jobs = Annotated[int | None, option(JOBS)]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on a Dask cluster, whose workers see the same files.")
]


def echo_outcome(outcome: "Outcome", prefix: str) -> None:
    for note in outcome.notes:
        typer.echo(f"Warning: {prefix}{note}", err=True)
    if outcome.error is not None:
        typer.echo(f"Error: {prefix}{outcome.error}", err=True)


@contextmanager
def one_message(prefix: str = "") -> Iterator[None]:
    """What the user can put right is a line on standard error, not a traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {prefix}{message}", err=True)
        try:
            yield
        except (ValueError, OSError) as error:
            typer.echo(f"Error: {prefix}{error}", err=True)
            raise typer.Exit(1) from error


def split_names(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]
