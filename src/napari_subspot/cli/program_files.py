"""The files that `subspot programs` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from .. import io, pl, tl
from ..core.programs import Plan, agree, plan
from ..core.replicates import batches_of, fit_replicates
from ..core.steps import Steps, at_once, finish
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, Source, programs_alone, score_table, top_genes, usage_table
from ..data.sections import has_positions, in_tissue
from ..io.writing import write_csv
from ..parameters.programs import N_TOP
from ..pipeline import save_figure
from ..pl._programs import program_maps
from ..runs import execute
from ..tasks import Submit
from ..tl._programs import Options, prepare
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


@dataclass(frozen=True)
class ProgramsJob:
    """Gives the sample's result without its counts, so that many samples fit in memory."""

    path: Path
    name: str
    out: Path
    options: Options
    signatures: Signatures | None

    def whole(self) -> AnnData:
        adata = io.read(self.path)
        execute(prepare(adata, self.options))
        return _save(adata, self)

    def in_pieces(self, submit: Submit) -> Any:
        """Each batch of replicates is a task."""
        planned = submit(self._plan)
        return submit(self._agree, planned, *(submit(_fit, planned, *batch) for batch in self._batches()))

    def _batches(self) -> list[tuple[int, np.ndarray]]:
        return [(k, batch) for k in self.options.ks for batch in batches_of(k, self.options.settings.effort)]

    def _plan(self) -> Plan:
        options = self.options
        source = Source.of(io.read(self.path), options.ks[0], options.layer, PROGRAMS)
        counts = source.counts.csr(source.rows, genes_only=True)
        return finish(plan(counts, options.ks, options.settings, choose=options.k is None))

    def _agree(self, planned: Plan, *fitted: np.ndarray) -> AnnData:
        def gathered(k: int) -> Steps[np.ndarray]:
            own = [programs for (its_k, _), programs in zip(self._batches(), fitted, strict=True) if its_k == k]
            return at_once(lambda: np.concatenate(own))

        adata = io.read(self.path)
        execute(replace(prepare(adata, self.options), steps=agree(planned, gathered)))
        return _save(adata, self)


def _fit(planned: Plan, k: int, batch: np.ndarray) -> np.ndarray | None:
    return finish(fit_replicates(planned.matrix, k, planned.efforts[k], [batch])) if k in planned.efforts else None


def _save(adata: AnnData, job: ProgramsJob) -> AnnData:
    name, out, signatures = job.name, job.out, job.signatures
    # Saved first, so that a figure or signature that is refused does not cost the fit.
    io.write(adata, out / f"{name}.programs.h5ad")
    tables = {
        "usages": usage_table(adata)[in_tissue(adata)].add_prefix("Program ").reset_index(names="Barcode"),
        "genes": top_genes(score_table(adata), N_TOP.default),
        "k": adata.uns[PROGRAMS]["trials"],
    }
    figures = {"genes": pl.program_genes(adata), "replicates": pl.program_replicates(adata)}
    if job.options.k is None:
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
