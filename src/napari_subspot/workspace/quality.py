"""Quality maps, and setting spots aside."""

from typing import Any

import numpy as np

from ..data import keys, records
from ..data.exclusion import excluded
from ..data.sections import in_tissue
from ..pl.views import View
from ..pp import _quality
from ..pp._exclude import exclude
from .clustering import Clustering
from .denoising import Denoising
from .part import Part


class Quality(Part):
    jobs = ("quality", "quality map")
    measure = keys.QUALITY_COLUMNS[0]

    @property
    def measured(self) -> bool:
        return all(key in self.adata.obs for key in keys.QUALITY_COLUMNS)

    @property
    def thresholds(self) -> dict[str, Any]:
        return dict(record["params"]) if (record := records.get(self.adata, keys.EXCLUDED)) else {}

    @property
    def by_hand(self) -> np.ndarray:
        return (
            self.adata.obs[keys.EXCLUDED_BY_HAND].to_numpy(bool, copy=True)
            if self.thresholds
            else np.zeros(self.adata.n_obs, bool)
        )

    @property
    def summary(self) -> str:
        total, left_out = int(in_tissue(self.adata).sum()), int(excluded(self.adata).sum())
        return f"{total - left_out:,} of {total:,} spots in use, {left_out:,} excluded."

    def resume(self) -> None:
        if not self.measured and not self.running and self.adata.n_vars:
            self._start(
                "quality", lambda: _quality.prepare(self.adata), lambda _: self.workspace.results_changed.emit()
            )

    def show(self, measure: str) -> None:
        self.measure = measure
        self._show_views("quality map", {"quality": View(measure)})

    def set_thresholds(self, **changes: Any) -> None:
        self._apply(self.by_hand, self.thresholds | changes)

    def mark(self, rows: np.ndarray, *, left_out: bool) -> None:
        by_hand = self.by_hand
        by_hand[rows] = left_out
        self._apply(by_hand, self.thresholds)

    def keep_only(self, rows: np.ndarray) -> None:
        self.mark(np.setdiff1d(np.arange(self.adata.n_obs), rows), left_out=True)

    def reset(self) -> None:
        self._apply(np.zeros(self.adata.n_obs, bool), {})

    def _apply(self, by_hand: np.ndarray, thresholds: dict[str, Any]) -> None:
        before = excluded(self.adata)
        with self.workspace.reporting():
            exclude(self.adata, by_hand, **thresholds)
            self.study.unsaved = True
        if (excluded(self.adata) != before).any():
            if watching := "quality" in self.workspace.display.shown:
                self.show(self.measure)
            clustering = self.workspace.part(Clustering)
            if clustering.counts_layer == keys.DENOISED and records.is_stale(self.adata, keys.DENOISED):
                # The clusters follow once the counts are made again.
                self.workspace.part(Denoising).request()
            else:
                clustering.restart(quietly=watching)
        self.workspace.results_changed.emit()
