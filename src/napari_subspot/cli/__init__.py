"""The `subspot` command. Heavy imports wait until a command runs, so that --help is quick."""

import typer

from .programs import programs
from .embeddings import diffusion, joint, transfer
from .run import run
from .view import demo, view

app = typer.Typer(
    help="Spatial transcriptomics on the H&E image.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(view)
app.command()(run)
app.command()(programs)
app.command()(diffusion)
app.command()(joint)
app.command()(transfer)
