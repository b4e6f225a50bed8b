"""What the commands share: options made from parameters, and errors as one line."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..parameters.cohorts import JOBS
from ..parameters.kinds import Choice, Number

if TYPE_CHECKING:
    from ..tasks import Outcome


def option(parameter: Number | Choice, *flags: str) -> Any:
    def check(value: Any) -> Any:
        with one_message():
            return None if value is None else parameter.check(value)

    metavar = "|".join(parameter.options) if isinstance(parameter, Choice) else None
    return typer.Option(*flags, help=parameter.help, callback=check, metavar=metavar)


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
