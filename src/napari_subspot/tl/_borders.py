"""Which domains border which."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..core.geometry import Graph
from ..core.steps import at_once
from ..data.annotation import labels_key
from ..data.clusters import labelled_rows
from ..data.sections import section_codes, sections_of
from ..runs import Run, execute, seed_of


def borders(
    adata: AnnData, key: str | None = None, *, library_key: str | None = None, rng: int | np.random.Generator | None = 0
) -> pd.DataFrame:
    """squidpy's neighbourhood enrichment of the domains, on the clustering's graph: a z-score for each pair.

    Compact domains touch less than shuffled labels would, so most scores are negative: the highest mark the borders.
    `attrs["contacts"]` has the numbers of touching pairs of spots. A pair that no shuffle makes touch has NaN.
    """
    return execute(prepare(adata, key, library_key, seed_of(rng)))


def prepare(adata: AnnData, key: str | None = None, library_key: str | None = None, seed: int = 0) -> Run[pd.DataFrame]:
    rows, labels = labelled_rows(adata, key or labels_key(adata))
    if len(labels.categories) < 2:
        raise ValueError("Borders need at least two domains.")
    sections = sections_of(adata, rows, library_key)

    def enrichment() -> pd.DataFrame:
        from squidpy.gr import nhood_enrichment

        graph = Graph.of([section.geometry for section in sections])
        unit, side = np.nonzero(graph.neighbours >= 0)
        edges = sparse.csr_matrix((np.ones(len(unit)), (unit, graph.neighbours[unit, side])), (len(rows),) * 2)
        section = section_codes(sections)
        obs = pd.DataFrame({"label": labels[np.searchsorted(rows, graph.rows)], "section": pd.Categorical(section)})
        bare = AnnData(obs=obs.rename(index=str), obsp={"spatial_connectivities": edges})
        options = {"library_key": "section"} if len(sections) > 1 else {}
        with np.errstate(invalid="ignore", divide="ignore"):
            scores, contacts = nhood_enrichment(bare, "label", seed=seed, copy=True, show_progress_bar=False, **options)
        table = pd.DataFrame(scores, labels.categories, labels.categories)
        table.attrs["contacts"] = contacts.tolist()
        return table

    return Run("Borders", at_once(enrichment, "Shuffling labels"), lambda table: table)
