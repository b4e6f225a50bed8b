"""`subspot run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, START, Q
from ..parameters.denoising import DENOISE_MODEL
from ..parameters.general import SEED
from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from .options import one_message, option, split_names


def run(
    paths: Annotated[list[Path], typer.Argument(help="Space Ranger folders or .h5ad files.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    q: Annotated[str, typer.Option("-q", metavar="N|auto", help=f"{Q.help} auto takes the elbow.")] = str(Q.default),
    delta: Annotated[float | None, option(DELTA)] = DELTA.default,
    nu: Annotated[float, option(NU)] = NU.default,
    genes: Annotated[
        list[str] | None, typer.Option("--gene", "--genes", help="A gene to plot. Repeat it, or use commas.")
    ] = None,
    enhance: Annotated[bool, typer.Option(help="Also split the spots into subspots.")] = True,
    denoise: Annotated[bool, typer.Option("--denoise", help="Denoise the raw matrix, and work on the result.")] = False,
    denoise_model: Annotated[str, option(DENOISE_MODEL)] = DENOISE_MODEL.default,
    min_depth: Annotated[int, option(MIN_DEPTH)] = MIN_DEPTH.default,
    min_genes: Annotated[int, option(MIN_GENES)] = MIN_GENES.default,
    max_mito: Annotated[float, option(MAX_MITO)] = MAX_MITO.default,
    method: Annotated[str, option(CLUSTER_METHOD)] = CLUSTER_METHOD.default,
    start: Annotated[str, option(START)] = START.default,
    precision: Annotated[str, option(PRECISION)] = PRECISION.default,
    n_sweeps: Annotated[int | None, option(N_SWEEPS)] = N_SWEEPS.default,
    seed: Annotated[int, option(SEED)] = SEED.default,
) -> None:
    """Cluster sections and write the results, tables, figures and a report. Needs no display."""
    with one_message():
        n_clusters = None if q.lower() == "auto" else Q.check(int(q) if q.lstrip("-").isdecimal() else q)
    from .. import pipeline

    limits = {MIN_DEPTH: min_depth, MIN_GENES: min_genes, MAX_MITO: max_mito}
    recipe = pipeline.Recipe(
        n_clusters,
        {"delta": delta, "nu": nu, "method": method, "start": start, "precision": precision}
        | {"n_sweeps": n_sweeps, "rng": seed},
        {parameter.name: value for parameter, value in limits.items() if value != parameter.default},
        denoise_model if denoise or denoise_model != DENOISE_MODEL.default else None,
        enhance,
        split_names(genes),
    )
    failed = False
    for path, name in zip(paths, pipeline.distinct_names(paths), strict=True):
        try:
            with one_message(f"{name}: " * (len(paths) > 1)):
                pipeline.analyse(path, name, out, recipe)
            typer.echo(f"{name}: see {out / name}.html")
        except typer.Exit:
            # One bad section does not hold up the others.
            failed = True
    raise typer.Exit(failed)
