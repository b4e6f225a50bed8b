"""`subspot diffusion`, `subspot joint` and `subspot transfer`."""

from pathlib import Path
from typing import Annotated

import typer

from ..parameters import embeddings as p
from ..parameters.clustering import N_COMPS
from ..parameters.general import SEED
from .options import Out, Seed, one_message, option, repeatable, split_names

_Section = Annotated[Path, typer.Argument(help="A Space Ranger folder or an .h5ad file.")]
_Features = Annotated[str | None, typer.Option(help="Features in obsm, or X for the matrix as it stands.")]
_Force = Annotated[bool, typer.Option("--force", help="Go on even if the data sets cannot be aligned.")]
_Genes = Annotated[int, option(p.JOINT_GENES)]
_Quantile = Annotated[float, option(p.QUANTILE)]
_Landmarks = Annotated[int, option(p.N_LANDMARKS)]


def diffusion(
    path: _Section,
    out: Out,
    root: Annotated[
        list[str] | None, repeatable(metavar="NAME", help="A spot or a cluster from which pseudotime starts.")
    ] = None,
    cluster_key: Annotated[str | None, typer.Option(help="The column of obs in which --root is a label.")] = None,
    method: Annotated[str, option(p.PSEUDOTIME_METHOD)] = p.PSEUDOTIME_METHOD.default,
    genes: Annotated[
        list[str] | None,
        repeatable(
            "--gene", "--genes", metavar="GENE", help="A gene to draw along pseudotime, or several with commas."
        ),
    ] = None,
    use_rep: _Features = None,
    n_comps: Annotated[int, option(N_COMPS)] = N_COMPS.default,
    kernel: Annotated[str, option(p.KERNEL)] = p.KERNEL.default,
    n_neighbors: Annotated[int, option(p.N_NEIGHBORS)] = p.N_NEIGHBORS.default,
    bandwidth: Annotated[float, option(p.BANDWIDTH)] = p.BANDWIDTH.default,
    t: Annotated[float, option(p.TIME, "-t")] = p.TIME.default,
    sigma: Annotated[float | None, option(p.SIGMA)] = None,
    alpha: Annotated[float | None, option(p.ALPHA)] = None,
    n_floods: Annotated[int, option(p.N_FLOODS)] = p.N_FLOODS.default,
    min_flooded: Annotated[int, option(p.MIN_FLOODED)] = p.MIN_FLOODED.default,
    seed: Seed = SEED.default,
) -> None:
    """Make a diffusion map, and pseudotime if a root is given."""
    from ..pipeline.embeddings import map_gradients

    walk = {"kernel": kernel, "n_neighbors": n_neighbors, "bandwidth": bandwidth, "sigma": sigma, "alpha": alpha}
    mapping = walk | {"use_rep": use_rep, "n_comps": n_comps, "t": t, "rng": seed}
    timing = {"method": method, "cluster_key": cluster_key, "n_floods": n_floods, "min_flooded": min_flooded}
    with one_message():
        typer.echo(map_gradients(path, out, mapping, root or [], timing | {"rng": seed}, split_names(genes)))


def joint(
    paths: Annotated[list[Path], typer.Argument(help="Two or more sections, or one file with --batch-key.")],
    out: Out,
    batch_key: Annotated[str | None, typer.Option(help="The column of obs that tells data sets apart.")] = None,
    use_rep: _Features = None,
    n_comps: Annotated[int, option(p.JOINT_COMPS)] = p.JOINT_COMPS.default,
    n_genes: _Genes = p.JOINT_GENES.default,
    quantile: _Quantile = p.QUANTILE.default,
    power: Annotated[float, option(p.POWER)] = p.POWER.default,
    n_landmarks: _Landmarks = p.N_LANDMARKS.default,
    force: _Force = False,
    seed: Seed = SEED.default,
) -> None:
    """Embed several data sets by what they share."""
    from ..pipeline.embeddings import embed_jointly

    sizes = {"n_comps": n_comps, "n_genes": n_genes, "n_landmarks": n_landmarks}
    options = sizes | {"use_rep": use_rep, "quantile": quantile, "power": power, "force": force, "rng": seed}
    with one_message():
        typer.echo(embed_jointly(paths, out, batch_key, options))


def transfer(
    path: _Section,
    reference: Annotated[Path, typer.Option(help="An annotated section or single cells, with counts.")],
    labels: Annotated[str, typer.Option(help="The column of the reference's obs that has the labels.")],
    out: Out,
    n_comps: Annotated[int, option(N_COMPS)] = N_COMPS.default,
    n_neighbors: Annotated[int, option(p.N_VOTERS)] = p.N_VOTERS.default,
    n_genes: _Genes = p.JOINT_GENES.default,
    quantile: _Quantile = p.QUANTILE.default,
    n_landmarks: _Landmarks = p.N_LANDMARKS.default,
    force: _Force = False,
    seed: Seed = SEED.default,
) -> None:
    """Label a section from a reference, with a confidence."""
    from ..pipeline.embeddings import transfer_from

    sizes = {"n_comps": n_comps, "n_neighbors": n_neighbors, "n_genes": n_genes, "n_landmarks": n_landmarks}
    with one_message():
        options = sizes | {"quantile": quantile, "force": force, "rng": seed}
        typer.echo(transfer_from(path, reference, labels, out, options))
