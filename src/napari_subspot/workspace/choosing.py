"""Trying each q in the background."""

from dataclasses import replace

import pandas as pd

from ..data import annotation, keys, records
from ..parameters.results import DEFAULT_QS
from ..pp._reduce import default_features
from ..runs import Run
from ..tl import _choose_q
from .clustering import Clustering
from .part import Part


class Choosing(Part):
    jobs = ("choose q",)
    _table: pd.DataFrame | None = None
    _inputs: tuple = ()

    @property
    def table(self) -> pd.DataFrame | None:
        """None once anything but q has changed."""
        return self._table if self._inputs == self._present_inputs() else None

    def _present_inputs(self) -> tuple:
        options = self.workspace.part(Clustering).options
        steps = [keys.EXCLUDED, annotation.PINNED, options.use_rep or default_features(self.adata)]
        return replace(options, q=2), records.runs_of(self.adata, steps)

    def request(self) -> None:
        def prepare() -> Run[pd.DataFrame]:
            clustering = self.workspace.part(Clustering)
            options, sections, cache = clustering.setting()
            most = min(max(DEFAULT_QS[-1], options.q + 2), sum(len(section.rows) for section in sections))
            return _choose_q.prepare(self.adata, range(clustering.least_q, most + 1), options, sections, cache)

        self._start("choose q", prepare, self._show, self._show)

    def _show(self, table: pd.DataFrame) -> None:
        self._table, self._inputs = table, self._present_inputs()
        self.workspace.results_changed.emit()
