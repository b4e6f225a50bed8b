"""`subspot run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, START, Q
from ..parameters.denoising import DENOISE_MODEL
from ..parameters.general import SEED
from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from .options import Jobs, Scheduler, echo_outcome, one_message, option, split_names
from .reader_options import BinSize


def run(
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Space Ranger folders or .h5ad files.")] = None,
    sheet: Annotated[
        Path | None, typer.Option(help="A table of sections: path, and if you like name, q, delta, nu, bin_size.")
    ] = None,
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
    bin_size: BinSize = None,
    together: Annotated[bool, typer.Option("--together", help="Cluster all the sections as one study.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Also redo the sections that are up to date.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Cluster sections and write the results, tables, figures and a report. Needs no display."""
    with one_message():
        n_clusters = None if q.lower() == "auto" else Q.check(int(q) if q.lstrip("-").isdecimal() else q)
        if not paths and sheet is None:
            raise ValueError("Give the sections' paths, or a table of them with --sheet.")
    from .. import cohort, pipeline
    from ..io.sheets import Entry, read_sheet
    from ..tasks import Outcome

    limits = {MIN_DEPTH: min_depth, MIN_GENES: min_genes, MAX_MITO: max_mito}
    recipe = pipeline.Recipe(
        n_clusters,
        {"delta": delta, "nu": nu, "method": method, "start": start, "precision": precision}
        | {"n_sweeps": n_sweeps, "rng": seed},
        {parameter.name: value for parameter, value in limits.items() if value != parameter.default},
        denoise_model if denoise or denoise_model != DENOISE_MODEL.default else None,
        enhance,
        split_names(genes),
        bin_size,
    )
    with one_message():
        entries = [*map(Entry, paths or ()), *(read_sheet(sheet) if sheet else ())]
        several = len(entries) > 1 and not together

        def tell(name: str, status: str, outcome: Outcome) -> None:
            echo_outcome(outcome, f"{name}: " * several)
            if status != cohort.FAILED:
                typer.echo(f"{name}: {'up to date, ' * (status == cohort.SKIPPED)}see {out / name}.html")

        summary = cohort.run_cohort(
            entries, out, recipe, tell, together=together, force=force, scheduler=scheduler, processes=jobs
        )
    failed = int((summary["status"] == cohort.FAILED).sum())
    if several:
        typer.echo(f"{len(summary) - failed} of {len(summary)} sections finished: see {out / cohort.SUMMARY}")
    raise typer.Exit(failed > 0)
