"""Any column of the data as a map."""

from dataclasses import replace

import numpy as np

from ..data import annotation, keys
from ..data.clusters import label_columns
from ..data.embeddings import basis_key
from ..data.representations import column_names
from ..pl.names import plain_name
from ..pl.views import View
from .part import Part

_MOST_COLUMNS_OF_A_TABLE = 200
_BOOKKEEPING = {*keys.ARRAY_INDEX, keys.EXCLUDED_BY_HAND, annotation.ANCHOR}


class Columns(Part):
    jobs = ("column",)

    def choices(self, *, tables_only: bool = False) -> list[tuple[str, View]]:
        obs = self.adata.obs
        drawable = {*label_columns(self.adata), *obs.select_dtypes("number")} - _BOOKKEEPING
        found = [] if tables_only else [(plain_name(key), View(key)) for key in obs if key in drawable]
        internal = {keys.SPATIAL, *map(basis_key, self.adata.obsm)}
        for table, values in self.adata.obsm.items():
            if table not in internal and np.ndim(values) == 2:
                names = column_names(self.adata, table)[:_MOST_COLUMNS_OF_A_TABLE]
                found += [(f"{plain_name(table)}: {name}", View(name, table)) for name in names]
        return found

    def show(self, view: View | None, *, subspots: bool = False) -> None:
        if view is not None:
            self._show_views("column", {"column": replace(view, subspots=subspots)})
