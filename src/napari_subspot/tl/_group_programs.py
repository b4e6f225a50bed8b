"""Which programs recur from sample to sample."""

from collections.abc import Mapping, Sequence

import pandas as pd
from anndata import AnnData

from ..core.program_groups import correlation_tree, cut, standardised
from ..data import records
from ..data.clusters import numbered_names
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, Slots, score_table
from ..parameters.programs import MIN_CORRELATION, N_GROUPS, N_TOP

_FEWEST_GENES = 10
_MOST_PROGRAMS = 2000


def group_programs(
    samples: Mapping[str, AnnData] | Sequence[AnnData],
    n_groups: int | None = None,
    *,
    min_correlation: float = MIN_CORRELATION.default,
    n_top: int = N_TOP.default,
    key: str = PROGRAMS,
) -> ProgramGroups:
    """Group the programs that `ss.tl.programs` found in each sample, and rank each group's genes.

    Programs are compared by the Pearson correlation of their gene scores, over the genes that all samples
    have and that at least one factorised. Their tree is cut into `n_groups`, or else where branches
    correlate by less than `min_correlation` on average.

    The result has the tables `programs`, `genes` and `correlation`, a `summary()`, and `split(group)`.
    """
    n_groups, n_top = N_GROUPS.check_optional(n_groups), N_TOP.check(n_top)
    if isinstance(samples, AnnData) or not len(samples):
        raise ValueError("samples must be a list of AnnData, or a dict of them by name.")
    if not isinstance(samples, Mapping):
        samples = dict(zip(numbered_names(len(samples)), samples, strict=True))
    tables = {str(name): _scores(str(name), adata, key) for name, adata in samples.items()}
    scores = pd.concat(tables, axis=1, join="inner").sort_index()
    factorised = {str(gene) for adata in samples.values() for gene in adata.var_names[adata.var[Slots(key).genes]]}
    variable = scores.index.isin(factorised)
    if variable.sum() < _FEWEST_GENES:
        examples = "; ".join(f"{name} has {', '.join(table.index[:2])}" for name, table in tables.items())
        raise ValueError(
            f"The samples share only {variable.sum()} variable genes. Name genes alike in all: {examples}."
        )
    if not 2 <= scores.shape[1] <= _MOST_PROGRAMS:
        raise ValueError(f"From 2 to {_MOST_PROGRAMS} programs can be grouped, but there are {scores.shape[1]}.")
    if n_groups is not None and n_groups > scores.shape[1]:
        raise ValueError(f"n_groups is {n_groups}, but there are only {scores.shape[1]} programs.")

    names = pd.Index([f"{sample}:{program}" for sample, program in scores.columns])
    rows = standardised(scores.to_numpy(float).T)
    correlation, tree = correlation_tree(rows[:, variable])
    members = pd.DataFrame(list(scores.columns), names, ["sample", "program"])
    members["group"] = [str(group + 1) for group in cut(tree, n_groups, MIN_CORRELATION.check(min_correlation))]
    scores = pd.DataFrame(rows.T, scores.index, names)
    return ProgramGroups(members, scores, variable, pd.DataFrame(correlation, names, names), tree, n_top)


def _scores(name: str, adata: AnnData, key: str) -> pd.DataFrame:
    try:
        records.require_fresh(adata, key)
        table = score_table(adata, key)
    except ValueError as error:
        raise ValueError(f"Sample {name}: {error}") from error
    # A name that several genes share cannot be matched between samples.
    return table[~table.index.duplicated(keep=False)]
