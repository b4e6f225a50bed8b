"""Trying each q in the background."""

import pandas as pd

from ..parameters.results import DEFAULT_QS
from ..runs import Run
from ..tl import _choose_q
from .clustering import Clustering
from .part import Part


class Choosing(Part):
    jobs = ("choose q",)
    table: pd.DataFrame | None = None

    def request(self) -> None:
        def prepare() -> Run[pd.DataFrame]:
            clustering = self.workspace.part(Clustering)
            options, sections, cache = clustering.setting()
            most = min(max(DEFAULT_QS[-1], options.q + 2), sum(len(section.rows) for section in sections))
            return _choose_q.prepare(self.adata, range(clustering.least_q, most + 1), options, sections, cache)

        self._start("choose q", prepare, self._show, self._show)

    def _show(self, table: pd.DataFrame) -> None:
        self.table = table
        self.workspace.results_changed.emit()
