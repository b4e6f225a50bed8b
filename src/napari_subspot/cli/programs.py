"""`subspot programs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..parameters.general import SEED
from ..parameters.programs import (
    MAX_K,
    MIN_K,
    MIN_REPRODUCIBILITY,
    N_GROUPS,
    N_REPLICATES,
    N_STARTS,
    PROGRAM_GENES,
    RECIPE,
    K,
)
from .options import Jobs, Scheduler, echo_outcome, one_message, option


def programs(
    paths: Annotated[
        list[Path], typer.Argument(help="Space Ranger folders or .h5ad files, with or without positions.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    k: Annotated[int | None, option(K, "-k")] = K.default,
    recipe: Annotated[str, option(RECIPE)] = RECIPE.default,
    n_replicates: Annotated[int | None, option(N_REPLICATES)] = N_REPLICATES.default,
    n_starts: Annotated[int | None, option(N_STARTS)] = N_STARTS.default,
    min_k: Annotated[int, option(MIN_K)] = MIN_K.default,
    max_k: Annotated[int, option(MAX_K)] = MAX_K.default,
    min_reproducibility: Annotated[float, option(MIN_REPRODUCIBILITY)] = MIN_REPRODUCIBILITY.default,
    noise_limit: Annotated[bool, typer.Option(help="Choose no more programs than stand above the noise.")] = True,
    n_genes: Annotated[int, option(PROGRAM_GENES)] = PROGRAM_GENES.default,
    layer: Annotated[str | None, typer.Option(help="The layer of counts to use, such as denoised.")] = None,
    n_groups: Annotated[int | None, option(N_GROUPS)] = N_GROUPS.default,
    split: Annotated[list[str] | None, typer.Option(help="A group to divide in two. May be repeated.")] = None,
    signatures: Annotated[Path | None, typer.Option(help="A .gmt or .csv file of subtypes to score against.")] = None,
    seed: Annotated[int, option(SEED)] = SEED.default,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find each sample's gene programs, choosing k unless it is given, and group them across samples."""
    from ..io.signatures import read_signatures
    from ..pipeline import distinct_names
    from ..tasks import outcomes
    from ..tl._programs import Options
    from . import program_files

    choice = {"min_k": min_k, "max_k": max_k, "min_reproducibility": min_reproducibility, "noise_limit": noise_limit}
    effort = {"n_replicates": n_replicates, "n_starts": n_starts, "n_genes": n_genes}
    options: dict[str, Any] = {"k": k, "recipe": recipe, "layer": layer, "rng": seed} | choice | effort
    names, samples = distinct_names(paths), {}
    with one_message():
        # Whatever can be refused is refused before the first long fit.
        program_files.check_paths(paths, names, out)
        if len(paths) == 1 and (n_groups or split):
            raise ValueError("Groups need several samples, but one was given.")
        subtypes = None if signatures is None else read_signatures(signatures)
        checked = Options(**options)
        work = {
            name: program_files.ProgramsJob(path.absolute(), name, out.absolute(), checked, subtypes)
            for path, name in zip(paths, names, strict=True)
        }
        for name, outcome in outcomes(work, scheduler, jobs):
            echo_outcome(outcome, f"{name}: ")
            if outcome.error is None:
                samples[name] = outcome.value
                count = outcome.value.obsm["X_programs"].shape[1]
                typer.echo(f"{name}: {count} programs, written to {out / name}.*")
        # Groups must not depend on which sample ended first.
        samples = {name: samples[name] for name in names if name in samples}
        if len(samples) > 1:
            groups = program_files.compare(samples, out, n_groups, split or [], subtypes)
            typer.echo(f"{groups.summary().to_string()}\nGroups written to {out / program_files.GROUPS}.*")
    raise typer.Exit(len(samples) < len(paths))
