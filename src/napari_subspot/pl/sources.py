"""From what a user asks to see to the map of it. Figures and the viewer take this one path."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.steps import Progress, Steps, at_once
from ..data import keys, records
from ..data.annotation import Edits, is_annotated, subspot_domains
from ..data.embeddings import embeddings_of
from ..data.expression import Expression
from ..data.genes import GeneIndex
from ..data.programs import program_colours
from ..data.representations import column_names
from ..data.sections import analysed_rows
from ..data.subspots import enhancement_record, is_subspots, parents_in
from ..pp._bleed import Early
from ..tl import _enhance_proportions
from ..tl._enhance_genes import GenePredictor
from ..tl._refinement import Refinement
from .maps import (
    Categories,
    Map,
    Values,
    blend_map,
    column_map,
    domain_map,
    dominant_map,
    gene_map,
    usage_map,
    value_map,
)
from .names import plain_name
from .views import View


class Sources:
    """The data behind views. It keeps what is slow to work out, until the results behind that change."""

    def __init__(self, adata: AnnData, subspots: AnnData | None = None) -> None:
        self.adata, self.subspots = adata, subspots
        self.early: Early | None = None
        """Stands in for the denoised counts while they are being made."""
        self._kept: dict[tuple, tuple[Any, Any]] = {}

    @cached_property
    def genes(self) -> GeneIndex:
        return GeneIndex(self.adata)

    def view_named(self, name: str | None, *, layer: str | None = None, subspots: bool = False) -> View:
        """What a bare name stands for: a column of `obs`, or a gene."""
        if name is None:
            return View()
        if name in self.adata.obs or (subspots and self.subspots is not None and name in self.subspots.obs):
            return View(name, subspots=subspots)
        if name == keys.CLUSTER:
            raise ValueError("There are no clusters to draw. Run ss.tl.cluster first.")
        if is_subspots(self.adata):
            raise ValueError(f"color {name!r} is not a column of the subspots. For a gene, also pass spots=adata.")
        if self.genes.get(name) is None:
            raise ValueError(f"color {name!r} is neither a column of obs nor a gene. {self.genes.hint(name)}")
        return View(genes=[name], layer=layer, subspots=subspots)

    def expression(self, layer: str | None) -> Expression:
        return self._keep(("expression", layer), self._state(layer), lambda: Expression.of(self.adata, layer))

    def predictor(self, layer: str | None) -> GenePredictor:
        subspots = self._fresh_subspots()
        state = (*self._state(layer), enhancement_record(subspots)["run"])
        return self._keep(
            ("predictor", layer), state, lambda: GenePredictor(subspots, self.adata, self.expression(layer))
        )

    def maps(self, views: Sequence[View]) -> Steps[list[Map | None]]:
        """Checks the views and reads the data now; the steps touch no AnnData."""
        plans = [self._plan(view) for view in views]

        def steps() -> Steps[list[Map | None]]:
            maps = []
            for plan in plans:
                maps.append((yield from plan))
            return list(map(_styled, views, _on_shared_scales(views, maps)))

        return steps()

    def subspot_domains(self) -> Categories:
        domains = subspot_domains(self.adata, self._subspots())
        return replace(domain_map(domains, Edits.of(self.adata).hidden), title="Domains of subspots")

    def _plan(self, view: View) -> Steps[Any]:
        if view.genes:
            return self._genes(view)
        if view.column is None:
            return at_once(lambda: None)
        if view.subspots and view.column == keys.DOMAIN and is_annotated(self.adata):
            fine = self.subspot_domains()
            return at_once(lambda: fine)
        if view.subspots and view.table is None and view.column in self._subspots().obs:
            shown = column_map(self._fresh_subspots(), view.column)
            return at_once(lambda: replace(shown, title=f"{shown.title} of subspots"))
        shown = self._column(view)
        if from_shares := self._from_shares(view, shown):
            return from_shares
        if not view.subspots:
            return at_once(lambda: shown)
        if isinstance(shown, Categories):
            parents = parents_in(self._subspots(), self.adata)
            return at_once(lambda: replace(shown, codes=shown.codes[parents]))
        refinement = Refinement(self._fresh_subspots(), self.adata)

        def carried() -> Values:
            known = shown.values[np.isfinite(shown.values)]
            filled = np.nan_to_num(shown.values, nan=known.mean())[:, None]
            values = refinement.carry(filled)[:, 0].clip(known.min(), known.max())
            values[np.isnan(shown.values)[refinement.parents]] = np.nan
            return replace(shown, title=f"{shown.title}, predicted", values=values)

        return at_once(carried, "Predicting")

    def _from_shares(self, view: View, shown: Categories | Values) -> Steps[Map] | None:
        """Programs, and proportions in subspots, need their whole table."""
        key = view.table or records.owner_of(self.adata, view.column) or ""
        record = records.get(self.adata, key)
        of_programs = bool(record and record["tool"] in ("tl.programs", "tl.nmf") and key in self.adata.obsm)
        if not of_programs and not (view.subspots and view.table and _holds_shares(self.adata, view.table)):
            return None
        colours = program_colours(self.adata, key) if of_programs else []
        place = column_names(self.adata, key).index(str(view.column)) if view.table else None

        def as_map(table: np.ndarray) -> Map:
            if place is None:
                made: Map = dominant_map(table, colours)
            else:
                made = usage_map(table, place) if of_programs else value_map(shown.title, table[:, place], "proportion")
            return replace(made, title=made.title + ", predicted" * view.subspots)

        if not view.subspots:
            usages = np.asarray(self.adata.obsm[key])
            return at_once(lambda: as_map(usages))
        carrying = _enhance_proportions.prepare(self._fresh_subspots(), self.adata, key).steps
        state = (
            records.fingerprint(np.asarray(self.adata.obsm[key], float)),
            enhancement_record(self._subspots())["run"],
        )
        kept = self._keep(("shares", key), state, list)

        def steps() -> Steps[Map]:
            if not kept:
                kept.append((yield from carrying))
            return as_map(kept[0])

        return steps()

    def _column(self, view: View) -> Categories | Values:
        assert view.column is not None
        if view.table is None:
            if view.column not in self.adata.obs:
                raise ValueError(f"{view.column!r} is not a column of obs.")
            return column_map(self.adata, view.column)
        names = column_names(self.adata, view.table) if view.table in self.adata.obsm else []
        if view.column not in names:
            raise ValueError(f"{view.column!r} is not a column of obsm[{view.table!r}].")
        table, place = self.adata.obsm[view.table], names.index(view.column)
        if isinstance(table, pd.DataFrame):
            return column_map(AnnData(obs=table.iloc[:, [place]].set_axis([view.column], axis=1)), view.column)
        values = table[:, [place]]
        values = np.ravel(values.toarray() if hasattr(values, "toarray") else values).astype(float)
        return value_map(f"{plain_name(view.table).removeprefix('X_')} {view.column}", values)

    def _genes(self, view: View) -> Steps[Map]:
        columns = self.genes.columns(view.genes)
        names = [self.genes.names[column] for column in columns]
        title = " + ".join(names) if view.blend or len(names) == 1 else _set_title(names)
        qualifiers = [view.layer and ("removed" if view.removed else view.layer), view.subspots and "predicted"]
        title = ", ".join([title, *(word for word in qualifiers if word)])
        early = self.early if view.layer == keys.DENOISED else None
        expression = early or self.expression(view.layer)
        predictor = self.predictor(view.layer) if view.subspots else None
        removed = self._removed(view.layer, early) if view.removed else None

        def steps() -> Steps[Map]:
            yield Progress("Reading genes")
            note = ""
            if predictor:
                values, r2 = yield from predictor.predict(columns, view.model)
                note = f"A prediction, not a measurement. R² on held-out spots: {r2.mean():.2f}."
            else:
                values = (removed or expression.of_genes)(columns)
            return replace(
                blend_map(title, values, names) if view.blend else gene_map(title, values.mean(axis=1)), note=note
            )

        return steps()

    def _removed(self, layer: str | None, early: Early | None) -> Callable[[np.ndarray], np.ndarray]:
        record = records.get(self.adata, layer) if layer else None
        if early:
            observed, fraction = self.expression(None), early.fraction
        elif record and record["tool"] == "pp.denoise":
            observed, fraction = (
                self.expression(record["params"]["layer"]),
                self.adata.obs[record["fraction_key"]].to_numpy(),
            )
        else:
            raise ValueError("removed=True needs the layer that ss.pp.denoise made.")
        denoised, own_share = early or self.expression(layer), 1 - np.nan_to_num(fraction, nan=1)[:, None]

        def removed(columns: np.ndarray) -> np.ndarray:
            # The bleed model also returns molecules, so only its proportions say which ones were a spot's own.
            own = np.expm1(denoised.of_genes(columns)) * own_share * (observed.median_depth / denoised.median_depth)
            return np.log1p((np.expm1(observed.of_genes(columns)) - own).clip(0))

        return removed

    def _subspots(self) -> AnnData:
        if self.subspots is None:
            raise ValueError("There are no subspots. Enhance first, and pass the result as subspots.")
        return self.subspots

    def _fresh_subspots(self) -> AnnData:
        parents_in(self._subspots(), self.adata)
        return self._subspots()

    def _state(self, layer: str | None) -> tuple:
        if layer is not None:
            records.require_fresh(self.adata, layer)
        return records.fingerprint(analysed_rows(self.adata)), records.runs_of(self.adata, [layer])

    def _keep(self, key: tuple, state: tuple, make: Callable[[], Any]) -> Any:
        if key not in self._kept or self._kept[key][0] != state:
            self._kept[key] = state, make()
        return self._kept[key][1]


def _holds_shares(adata: AnnData, key: str) -> bool:
    if key not in embeddings_of(adata):
        return False
    values = np.asarray(adata.obsm[key], float)[analysed_rows(adata)]
    totals = values.sum(axis=1)
    return bool(values.min() > -1e-6 and np.allclose(totals[totals > 0], 1, atol=0.02))


def _styled(view: View, shown: Map | None) -> Map | None:
    shown = shown.restyled(view.limits, view.colormap) if isinstance(shown, Values) else shown
    return replace(shown, title=view.title) if shown and view.title is not None else shown


def _set_title(names: Sequence[str]) -> str:
    return f"Mean of {', '.join(names)}" if len(names) <= 3 else f"Mean of {len(names)} genes"


def _on_shared_scales(views: Sequence[View], maps: list[Any]) -> list[Map | None]:
    """Versions of the same genes get one colour scale, so that they can be compared."""
    scaled = []
    for view, shown in zip(views, maps, strict=True):
        if view.genes:
            alike = [
                other for v, other in zip(views, maps, strict=True) if (v.genes, v.blend) == (view.genes, view.blend)
            ]
            if view.blend:
                shown = replace(shown, tops=np.max([other.tops for other in alike], axis=0))
            else:
                lows, highs = zip(*(other.limits for other in alike), strict=True)
                shown = replace(shown, limits=(min(lows), max(highs)))
        scaled.append(shown)
    return scaled
