"""Any column of the data as a map."""

from dataclasses import replace

import numpy as np

from ..data import keys
from ..data.clusters import label_columns
from ..data.representations import column_names
from ..pl.views import View
from .part import Part

_MOST_COLUMNS_OF_A_TABLE = 200


class Columns(Part):
    jobs = ("column",)

    def choices(self, *, tables_only: bool = False) -> list[tuple[str, View]]:
        obs, labels = self.adata.obs, label_columns(self.adata)
        numbers = obs.select_dtypes("number").columns
        found = [] if tables_only else [(key, View(key)) for key in obs if key in labels or key in numbers]
        for table, values in self.adata.obsm.items():
            if table != keys.SPATIAL and np.ndim(values) == 2:
                names = column_names(self.adata, table)[:_MOST_COLUMNS_OF_A_TABLE]
                found += [(f"{table}: {name}", View(name, table)) for name in names]
        return found

    def show(self, view: View | None, *, subspots: bool = False) -> None:
        if view is not None:
            self._show_views("column", {"column": replace(view, subspots=subspots)})
