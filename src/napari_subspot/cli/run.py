"""`subspot run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..parameters.clustering import CLUSTER_METHOD, DELTA, N_SWEEPS, NU, PRECISION, START, Q
from ..parameters.denoising import DENOISE_MODEL
from ..parameters.general import SEED
from ..parameters.results import MAX_MITO, MIN_DEPTH, MIN_GENES
from .options import Jobs, Out, Redo, Scheduler, Seed, echo_outcome, one_message, option, repeatable, split_names
from .reader_options import BinSize, Image, Positions, Table, reader_options


def run(
    out: Out,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Space Ranger folders, tables of counts, or .h5ad or .zarr data.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(help="A table of sections: path, and if you like name, q, delta, nu, bin_size.")
    ] = None,
    q: Annotated[str, typer.Option("-q", metavar="N|auto", help=f"{Q.help} auto takes the elbow.")] = str(Q.default),
    delta: Annotated[float | None, option(DELTA)] = DELTA.default,
    nu: Annotated[float, option(NU)] = NU.default,
    genes: Annotated[
        list[str] | None,
        repeatable("--gene", "--genes", metavar="GENE", help="A gene to plot, or several with commas."),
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
    seed: Seed = SEED.default,
    bin_size: BinSize = None,
    positions: Positions = None,
    image: Image = None,
    table: Table = None,
    together: Annotated[bool, typer.Option("--together", help="Cluster all the sections as one study.")] = False,
    force: Redo = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find tissue domains, and write figures and a report.

    Needs no display. Sections whose results are up to date are skipped.
    """
    with one_message():
        n_clusters = _number_or_auto(q)
        if not paths and sheet is None:
            raise ValueError("Give the sections' paths, or a table of them with --sheet.")
    from ..io.sheets import Entry, read_sheet
    from ..pipeline import Recipe, cohort
    from ..pipeline.batch import FAILED, SKIPPED, Batch
    from ..pipeline.tasks import Outcome

    limits = {MIN_DEPTH: min_depth, MIN_GENES: min_genes, MAX_MITO: max_mito}
    model = {"delta": delta, "nu": nu, "method": method, "start": start, "precision": precision}
    with one_message():
        entries = [*map(Entry, paths or ()), *(read_sheet(sheet) if sheet else ())]
        several = len(entries) > 1 and not together
        recipe = Recipe(
            q=n_clusters,
            cluster=model | {"n_sweeps": n_sweeps, "rng": seed},
            exclude={parameter.name: value for parameter, value in limits.items() if value != parameter.default},
            denoise=denoise_model if denoise or denoise_model != DENOISE_MODEL.default else None,
            enhance=enhance,
            genes=split_names(genes),
            reader=reader_options(len(entries), bin_size=bin_size, positions=positions, image=image, table=table),
        )

        def tell(name: str, status: str, outcome: Outcome) -> None:
            echo_outcome(outcome, f"{name}: " * several)
            if status != FAILED:
                found = "up to date" if status == SKIPPED else "{clusters} clusters of {spots:,} spots"
                typer.echo(f"{name}: {found.format_map(outcome.value)}, see {out / name}.html")

        summary = cohort.run_cohort(entries, out, recipe, Batch(tell, force, scheduler, jobs), together=together)
    failed = int((summary["status"] == FAILED).sum())
    if several:
        typer.echo(f"{len(summary) - failed} of {len(summary)} sections finished: see {out / cohort.SUMMARY}")
    raise typer.Exit(1 if failed else 0)


def _number_or_auto(q: str) -> int | None:
    if q.lower() == "auto":
        return None
    if not q.isdecimal():
        raise ValueError(f"q must be a whole number or auto, not {q!r}.")
    return Q.check(int(q))
