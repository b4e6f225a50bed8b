"""The expression of each group's best genes, which the figures of markers draw."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.steps import Progress, Steps
from ..data.annotation import labels_key
from ..data.clusters import labelled_rows
from ..parameters.results import TOP_GENES
from .maps import Categories
from .sources import Sources
from .views import View


@dataclass(frozen=True)
class MarkerValues:
    genes: list[str]
    """Group by group."""
    marked: np.ndarray
    """The code of the group that each gene marks, or -1 if the table is of other groups."""
    values: np.ndarray
    """(units, genes)"""
    groups: Categories
    predicted: bool


def marker_values(
    sources: Sources,
    table: pd.DataFrame,
    key: str | None = None,
    *,
    n_genes: int = TOP_GENES.default,
    predicted: bool = False,
    layer: str | None = None,
) -> Steps[MarkerValues]:
    """Reads the data now; the steps touch no AnnData. A gene that several groups share goes where it scores best."""
    key, n_genes = key or labels_key(sources.adata), TOP_GENES.check(n_genes)
    labelled_rows(sources.adata, key)
    best = table.groupby("group", observed=True).head(n_genes).reset_index(drop=True)
    best = best.loc[np.sort(best.groupby("names", observed=True)["scores"].idxmax())]
    columns, expression = sources.genes.columns(list(best["names"])), sources.expression(layer)
    labelling = sources.maps([View(key, subspots=predicted)])
    predictor = sources.predictor(layer) if predicted else None

    def steps() -> Steps[MarkerValues]:
        (groups,) = yield from labelling
        if not isinstance(groups, Categories):
            raise ValueError(f"obs[{key!r}] holds numbers. Make it categorical to group by it.")
        values = (yield from predictor.predict(columns, "auto")).values if predictor else expression.of_genes(columns)
        yield Progress("Drawing")
        marked = pd.Index(groups.names).get_indexer(best["group"].astype(str))
        order, kept = np.argsort(marked, kind="stable"), (groups.codes >= 0) & np.isfinite(values[:, 0])
        genes, groups = list(best["names"].iloc[order]), replace(groups, codes=groups.codes[kept])
        return MarkerValues(genes, marked[order], values[kept][:, order], groups, predicted)

    return steps()
