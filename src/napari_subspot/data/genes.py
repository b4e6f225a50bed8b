"""Genes by name."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
from anndata import AnnData

# Where readers and converters keep a gene's other name.
_OTHER_NAMES = ("gene_ids", "gene_id", "symbol", "gene_symbol", "gene_symbols", "gene_name", "feature_name")


class GeneIndex:
    """Finds a gene by its name or id, in any letter case. An exact match comes first."""

    def __init__(self, adata: AnnData) -> None:
        self.names: list[str] = adata.var_names.astype(str).tolist()
        others = [adata.var[column].astype(str).tolist() for column in _OTHER_NAMES if column in adata.var]
        self._exact: dict[str, int] = {}
        for names in (self.names, *others):
            for column, name in enumerate(names):
                self._exact.setdefault(str(name), column)
        self._folded = {name.casefold(): column for name, column in reversed(self._exact.items())}

    @property
    def spellings(self) -> list[str]:
        return list(self._exact)

    def get(self, name: str) -> int | None:
        return self._exact.get(name, self._folded.get(name.strip().casefold()))

    def columns(self, names: str | Sequence[str]) -> np.ndarray:
        names = [names] if isinstance(names, str) else list(map(str, names))
        for name in names:
            if self.get(name) is None:
                raise ValueError(f"There is no gene {name!r}. {self.hint(name)}")
        return np.array([self.get(name) for name in names], np.intp)

    def hint(self, name: str) -> str:
        near = get_close_matches(name.strip().casefold(), self._folded, 4)
        shown = pd.unique(np.array([self.names[self._folded[match]] for match in near] or self.names[:3], object))
        return f"Did you mean {', '.join(shown)}?" if near else f"Genes here have names like {', '.join(shown)}."
