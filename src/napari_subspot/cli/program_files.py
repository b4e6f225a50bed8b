"""The files that `subspot programs` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from .. import io, pl, tl
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, programs_alone, score_table, top_genes, usage_table
from ..data.sections import has_positions, in_tissue
from ..io.writing import write_csv
from ..parameters.programs import N_TOP
from ..pipeline import save_figure
from ..pl._programs import program_maps
from ..tl._score_programs import Signatures

GROUPS = "program_groups"


def check_paths(paths: Sequence[Path], names: Sequence[str], out: Path) -> None:
    results = [result for name in names if (result := out / f"{name}.programs.h5ad").exists()]
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
        if any(map(path.samefile, results)):
            raise ValueError(f"A result would replace the input {path}. Choose another --out.")
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")


def analyse(path: Path, name: str, out: Path, options: Mapping[str, Any], signatures: Signatures | None) -> AnnData:
    """Returns the result without its counts, so that many samples fit in memory."""
    adata = io.read(path)
    try:
        tl.programs(adata, **options)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
    # Saved first, so that a figure or signature that is refused does not cost the fit.
    io.write(adata, out / f"{name}.programs.h5ad")
    tables = {
        "usages": usage_table(adata)[in_tissue(adata)].add_prefix("Program ").reset_index(names="Barcode"),
        "genes": top_genes(score_table(adata), N_TOP.default),
        "k": adata.uns[PROGRAMS]["trials"],
    }
    figures = {"genes": pl.program_genes(adata), "replicates": pl.program_replicates(adata)}
    if options["k"] is None:
        figures["k"] = pl.program_curves(adata)
    if has_positions(adata):
        figures["usages"] = program_maps(adata)
    if signatures is not None:
        tables["subtypes"] = tl.score_programs(adata, signatures).reset_index()
    _write(out, f"{name}.programs", tables, figures)
    return programs_alone(adata)


def compare(
    samples: Mapping[str, AnnData], out: Path, n_groups: int | None, split: Sequence[str], signatures: Signatures | None
) -> ProgramGroups:
    groups = tl.group_programs(samples, n_groups)
    for name in split:
        groups = groups.split(name)
    members = groups.programs if signatures is None else groups.programs.join(tl.score_programs(groups, signatures))
    tables = {"members": members, "genes": groups.genes, "correlation": groups.correlation.reset_index(names="program")}
    _write(out, GROUPS, tables, {"correlation": pl.program_correlation(groups), "genes": pl.program_genes(groups)})
    return groups


def _write(out: Path, stem: str, tables: Mapping[str, pd.DataFrame], figures: Mapping[str, Figure]) -> None:
    for title, table in tables.items():
        write_csv(table, out / f"{stem}.{title}.csv")
    for title, figure in figures.items():
        save_figure(figure, out / f"{stem}.{title}.png")
