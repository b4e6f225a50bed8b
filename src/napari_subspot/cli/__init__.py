"""The `subspot` command. Heavy imports wait until a command runs, so that --help is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from .embeddings import diffusion, joint, transfer
from .programs import programs
from .run import run
from .view import demo, view

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"napari-subspot {version('napari-subspot')}")
        raise typer.Exit


@app.callback()
def _main(
    _: Annotated[bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)] = False,
) -> None:
    """Spatial transcriptomics on the H&E image. Start with `subspot demo`."""
    # Redirected output on Windows has no δ, nor many a section's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


app.command()(demo)
app.command()(view)
app.command()(run)
app.command()(programs)
app.command()(diffusion)
app.command()(joint)
app.command()(transfer)


def main() -> None:
    """The command as a process of its own."""
    # Python would otherwise search all the libraries' objects for garbage on its way out, a good part of a short run.
    atexit.register(gc.freeze)
    app()
