"""Marker genes."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.rank_sums import adjusted, rank_sums
from ..core.steps import Steps
from ..data.annotation import labels_key
from ..data.clusters import labelled_rows
from ..data.exclusion import Spots, mask_of
from ..data.expression import Expression
from ..data.subspots import is_subspots
from ..runs import Run, execute


def markers(
    adata: AnnData,
    key: str | None = None,
    *,
    spots: Spots | None = None,
    versus: Spots | None = None,
    layer: str | None = None,
    tie_correct: bool = False,
) -> pd.DataFrame:
    """Two-sided Wilcoxon tests of each group in `obs[key]` (by default, the domains) against the rest.

    With `spots`, of those against `versus` or else all others; each is a list of names or a mask.
    Expression is log1p(counts at the median depth). As in scanpy, ties are corrected for only on request.

    Returns a row for each group and gene, best first, with the columns of `scanpy.get.rank_genes_groups_df`.
    Neighbouring spots are not independent, and clusters come from the same counts, so take the p-values as a ranking.
    """
    return execute(prepare(adata, key, spots=spots, versus=versus, layer=layer, tie_correct=tie_correct))


def prepare(
    adata: AnnData,
    key: str | None = None,
    *,
    spots: Spots | None = None,
    versus: Spots | None = None,
    layer: str | None = None,
    tie_correct: bool = False,
) -> Run[pd.DataFrame]:
    if is_subspots(adata):
        raise ValueError("Subspots are predictions, not measurements, and cannot be tested. Pass their spots.")
    expression = Expression.of(adata, layer)
    if spots is None:
        if versus is not None:
            raise ValueError("versus needs spots to compare with.")
        rows, labels = labelled_rows(adata, key or labels_key(adata))
        groups, names = labels.codes.astype(np.int64), list(labels.categories)
    else:
        first = mask_of(adata, spots)[expression.rows]
        second = ~first if versus is None else mask_of(adata, versus)[expression.rows]
        if both := int((first & second).sum()):
            raise ValueError(f"{both} spots are in both selections. A spot can be on one side only.")
        rows, groups, names = expression.rows[first | second], second[first | second].astype(np.int64), ["selection"]
    if len(np.unique(groups)) < 2:
        raise ValueError("Markers need two groups of analysed spots to compare.")
    is_gene = expression.counts.is_gene
    genes = adata.var_names[is_gene].to_numpy(object)

    def steps() -> Steps[pd.DataFrame]:
        logged = expression.counts_and_logs(None if is_gene.all() else np.flatnonzero(is_gene), rows)[1]
        found = yield from rank_sums(logged, groups, tie_correct=bool(tie_correct))
        columns = {
            "scores": found.score,
            "logfoldchanges": np.log2((np.expm1(found.mean) + 1e-9) / (np.expm1(found.other_mean.clip(0)) + 1e-9)),
            "pvals": found.p_value,
            "pvals_adj": adjusted(found.p_value),
            "pct_nz_group": found.detected,
            "pct_nz_reference": found.other_detected,
        }
        order = np.argsort(-found.score[: len(names)], axis=1, kind="stable")
        table = {name: np.take_along_axis(values[: len(names)], order, 1).ravel() for name, values in columns.items()}
        group = pd.Categorical.from_codes(np.arange(len(names)).repeat(len(genes)), names)
        return pd.DataFrame({"group": group, "names": genes[order.ravel()], **table})

    return Run("Markers", steps(), lambda table: table)
