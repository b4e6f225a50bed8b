"""`subspot run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, START, Q
from ..parameters.general import SEED
from .options import one_message, option, split_names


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
    enhance: Annotated[bool, typer.Option(help="Also split the spots into subspots.")] = True,
    genes: Annotated[
        list[str] | None, typer.Option("--gene", "--genes", help="A gene to plot. Repeat it, or use commas.")
    ] = None,
    seed: Annotated[int, option(SEED)] = SEED.default,
) -> None:
    """Cluster sections and write the results, tables and figures. Needs no display."""
    from .. import pipeline

    cluster = {"q": q, "delta": delta, "nu": nu, "method": method, "start": start, "precision": precision}
    recipe = pipeline.Recipe(cluster | {"n_sweeps": n_sweeps, "rng": seed}, enhance, split_names(genes))
    for path, name in zip(paths, pipeline.distinct_names(paths), strict=True):
        with one_message():
            adata = pipeline.analyse(path, name, out, recipe)
        typer.echo(f"{name}: {adata.n_obs} spots, written to {out / name}.*")
