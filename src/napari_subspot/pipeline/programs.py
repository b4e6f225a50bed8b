"""What `subspot programs` does: fit each sample, then score and group the saved fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from .. import io, pl, tl
from ..core.programs import Plan, agree, plan
from ..core.replicates import batches_of, fit_replicates
from ..core.steps import Steps, at_once, finish
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, Source, programs_alone, score_table, top_genes, usage_table
from ..data.sections import has_positions, in_tissue
from ..io.files import existing
from ..io.h5ad import read_anndata
from ..io.ledger import GROUPS, Ledger
from ..parameters.programs import N_TOP
from ..runs import execute
from ..tl._programs import Options, prepare
from ..tl._score_programs import Signatures
from .batch import FAILED, Batch, Written
from .outputs import name_of, pictures_of, require_folder, write_beside
from .tasks import Submit


def fit_samples(paths: Sequence[Path], out: Path, options: Options, batch: Batch) -> dict[str, Path]:
    """The saved result of each sample that has one, in the order of `paths`."""
    # Groups of some of the samples would mislead, so a mistyped path is refused before the first long fit.
    paths = list(map(existing, paths))
    require_folder(out)
    ledger = Ledger(out, "programs")
    names = [ledger.name_for(name_of(path), [path]) for path in paths]
    jobs = {name: ProgramsJob((path,), name, out.absolute(), options) for name, path in zip(names, paths, strict=True)}
    return {name: jobs[name].result for name, row in batch.run(jobs, ledger).items() if row["status"] != FAILED}


def compare(
    saved: Mapping[str, Path], out: Path, n_groups: int | None, split: Sequence[str], signatures: Signatures | None
) -> ProgramGroups | None:
    """Score each sample's programs, and group those of several samples. Only one's counts are held at a time."""
    if signatures is None and len(saved) < 2:
        return None
    samples = {name: programs_alone(read_anndata(path, raw=True)) for name, path in saved.items()}
    if signatures is not None:
        for name, adata in samples.items():
            write_beside(
                saved[name].with_suffix(""), {"subtypes": tl.score_programs(adata, signatures).reset_index()}, {}
            )
    if len(samples) < 2:
        return None
    groups = tl.group_programs(samples, n_groups)
    for name in split:
        groups = groups.split(name)
    members = groups.programs if signatures is None else groups.programs.join(tl.score_programs(groups, signatures))
    tables = {"members": members, "genes": groups.genes, "correlation": groups.correlation.reset_index(names="program")}
    figures = {"correlation": pl.program_correlation(groups), "genes": pl.program_genes(groups)}
    write_beside(out / GROUPS, tables, pictures_of(figures))
    return groups


@dataclass(frozen=True)
class ProgramsJob:
    paths: tuple[Path]
    name: str
    out: Path
    options: Options

    @property
    def result(self) -> Path:
        return self.out / f"{self.name}.programs.h5ad"

    def fingerprint(self, ledger: Ledger) -> str:
        return ledger.fingerprint(self.paths, self.options)

    def whole(self) -> Written:
        adata = io.read(self.paths[0])
        execute(prepare(adata, self.options))
        return self._write(adata)

    def in_pieces(self, submit: Submit) -> Any:
        """Each batch of replicates is a task."""
        planned = submit(self._plan)
        return submit(self._agree, planned, *(submit(_fit, planned, *batch) for batch in self._batches()))

    def _batches(self) -> list[tuple[int, np.ndarray]]:
        return [(k, batch) for k in self.options.ks for batch in batches_of(k, self.options.settings.effort)]

    def _plan(self) -> Plan:
        options = self.options
        source = Source.of(io.read(self.paths[0]), options.ks[0], options.layer, PROGRAMS)
        counts = source.counts.csr(source.rows, genes_only=True)
        return finish(plan(counts, options.ks, options.settings, choose=options.k is None))

    def _agree(self, planned: Plan, *fitted: np.ndarray) -> Written:
        def gathered(k: int) -> Steps[np.ndarray]:
            own = [programs for (its_k, _), programs in zip(self._batches(), fitted, strict=True) if its_k == k]
            return at_once(lambda: np.concatenate(own))

        adata = io.read(self.paths[0])
        execute(replace(prepare(adata, self.options), steps=agree(planned, gathered)))
        return self._write(adata)

    def _write(self, adata: AnnData) -> Written:
        # Saved first, so that a figure that is refused does not cost the fit.
        io.write(adata, self.result)
        tables = {
            "usages": usage_table(adata)[in_tissue(adata)].add_prefix("Program ").reset_index(names="Barcode"),
            "genes": top_genes(score_table(adata), N_TOP.default),
            "k": adata.uns[PROGRAMS]["trials"],
        }
        figures = {"genes": pl.program_genes(adata), "replicates": pl.program_replicates(adata)}
        if self.options.k is None:
            figures["k"] = pl.program_curves(adata)
        if has_positions(adata):
            figures["usages"] = pl.program_maps(adata)
        beside = write_beside(self.result.with_suffix(""), tables, pictures_of(figures))
        return Written([self.result.name, *beside], {"k": adata.obsm[PROGRAMS].shape[1]})


def _fit(planned: Plan, k: int, batch: np.ndarray) -> np.ndarray | None:
    return finish(fit_replicates(planned.matrix, k, planned.efforts[k], [batch])) if k in planned.efforts else None
