"""The `subspot` command. Heavy imports wait until a command runs, so that --help is quick."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from .parameters import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, SEED, START, Choice, Number, Q

app = typer.Typer(
    help="Spatial transcriptomics on the H&E image.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def option(parameter: Number | Choice, *flags: str) -> Any:
    def check(value: Any) -> Any:
        with one_message():
            return None if value is None else parameter.check(value)

    metavar = "|".join(parameter.options) if isinstance(parameter, Choice) else None
    return typer.Option(*flags, help=parameter.help, callback=check, metavar=metavar)


@contextmanager
def one_message() -> Iterator[None]:
    """What the user can put right is a line on standard error, not a traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            yield
        except (ValueError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error


@app.command()
def demo() -> None:
    """Open the simulated sample in napari."""
    from .datasets import sample_path

    view([sample_path()])


@app.command()
def view(paths: Annotated[list[Path], typer.Argument(help="Sections, or results saved earlier.")]) -> None:
    """Open sections in napari."""
    from .plugin import launch

    with one_message():
        launch(paths)


@app.command()
def run(
    paths: Annotated[list[Path], typer.Argument(help="Space Ranger folders or .h5ad files.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    q: Annotated[int, option(Q, "-q")] = Q.default,
    delta: Annotated[float | None, option(DELTA)] = DELTA.default,
    nu: Annotated[float, option(NU)] = NU.default,
    method: Annotated[str, option(CLUSTER_METHOD)] = CLUSTER_METHOD.default,
    start: Annotated[str, option(START)] = START.default,
    precision: Annotated[str, option(PRECISION)] = PRECISION.default,
    n_sweeps: Annotated[int | None, option(N_SWEEPS)] = N_SWEEPS.default,
    seed: Annotated[int, option(SEED)] = SEED.default,
) -> None:
    """Cluster sections and write the results, tables and figures. Needs no display."""
    from . import pipeline

    cluster = {"q": q, "delta": delta, "nu": nu, "method": method, "start": start, "precision": precision}
    recipe = pipeline.Recipe(cluster | {"n_sweeps": n_sweeps, "rng": seed})
    for path, name in zip(paths, pipeline.distinct_names(paths), strict=True):
        with one_message():
            adata = pipeline.analyse(path, name, out, recipe)
        typer.echo(f"{name}: {adata.n_obs} spots, written to {out / name}.*")
