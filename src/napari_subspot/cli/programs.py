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
from .options import Jobs, Out, Redo, Scheduler, Seed, echo_outcome, one_message, option, repeatable


def programs(
    paths: Annotated[
        list[Path], typer.Argument(help="Space Ranger folders or .h5ad files, with or without positions.")
    ],
    out: Out,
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
    split: Annotated[list[str] | None, repeatable(metavar="GROUP", help="A group to divide in two.")] = None,
    signatures: Annotated[Path | None, typer.Option(help="A .gmt or .csv file of subtypes to score against.")] = None,
    seed: Seed = SEED.default,
    force: Redo = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find gene programs, and group them across samples.

    k is chosen for each sample unless it is given. A sample's fit is kept, so running again with another
    --n-groups, --split or --signatures is quick.
    """
    from ..io.ledger import GROUPS
    from ..io.signatures import read_signatures
    from ..pipeline.batch import FAILED, SKIPPED, Batch
    from ..pipeline.programs import compare, fit_samples
    from ..pipeline.tasks import Outcome
    from ..tl._programs import Options

    def tell(name: str, status: str, outcome: Outcome) -> None:
        echo_outcome(outcome, f"{name}: ")
        if status != FAILED:
            found = f"{'up to date, ' * (status == SKIPPED)}{outcome.value['k']} programs"
            typer.echo(f"{name}: {found}, see {out / name}.programs.*")

    choice = {"min_k": min_k, "max_k": max_k, "min_reproducibility": min_reproducibility, "noise_limit": noise_limit}
    effort = {"n_replicates": n_replicates, "n_starts": n_starts, "n_genes": n_genes}
    options: dict[str, Any] = {"k": k, "recipe": recipe, "layer": layer, "rng": seed} | choice | effort
    with one_message():
        # Whatever can be refused is refused before the first long fit.
        if len(paths) == 1 and (n_groups or split):
            raise ValueError("Groups need several samples, but one was given.")
        subtypes = None if signatures is None else read_signatures(signatures)
        saved = fit_samples(paths, out, Options(**options), Batch(tell, force, scheduler, jobs))
        if (groups := compare(saved, out, n_groups, split or [], subtypes)) is not None:
            typer.echo(f"{groups.summary().to_string()}\nGroups written to {out / GROUPS}.*")
    raise typer.Exit(1 if len(saved) < len(paths) else 0)
