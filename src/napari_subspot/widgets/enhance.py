"""The Enhance dock."""

from typing import Any

from ..data import keys, records
from ..parameters.clustering import SUBSPOTS_PER_SIDE, TETHER
from ..workspace.clustering import Clustering
from ..workspace.columns import Columns
from ..workspace.enhancing import Enhancing
from ..workspace.fits import SUBSPOT_LAYERS
from .controls import combo, control, form, hint, more_settings, set_choices, set_quietly
from .dock import Dock
from .model_controls import ModelSliders, ShowButtons, settled_text
from .run_bar import RunBar

_LABELS, _WEIGHTS, _CONFIDENCE = SUBSPOT_LAYERS.roles
_LEVELS = [
    ("Spots", "The clusters of whole spots.", [keys.CLUSTER]),
    ("Subspots", "The clusters of subspots.", [_LABELS]),
    ("Both", "Spots and subspots side by side.", [keys.CLUSTER, _LABELS]),
]
_DIAGNOSTICS = [
    ("Subspot weights", "Red subspots fit their cluster badly, and count for less.", [_WEIGHTS]),
    ("Subspot confidence", "How often a subspot was given its label. Dark ones are uncertain.", [_CONFIDENCE]),
]


class EnhanceDock(Dock[Enhancing]):
    feature = Enhancing
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._sliders = ModelSliders(self.request)
        self.delta, self.nu = self._sliders.delta, self._sliders.nu
        self._more = {parameter: control(parameter, self.request) for parameter in (SUBSPOTS_PER_SIDE, TETHER)}
        self.run_bar = RunBar("Enhance", "Split the spots into subspots, or stop.", self.start_or_stop, traced=True)
        self.levels = ShowButtons(self.workspace.display, _LEVELS)
        self.diagnostics = ShowButtons(self.workspace.display, _DIAGNOSTICS)
        self.table = combo(
            "Cell-type proportions, or any other table of numbers in the data, predicted for the subspots.",
            lambda view: self.workspace.part(Columns).show(view, subspots=True),
        )
        self.assemble(
            hint("Splits every spot into subspots and clusters those, which sharpens the borders."),
            self.run_bar,
            form(*self._sliders.rows),
            self.levels,
            self.diagnostics,
            self.table,
            more_settings(*self._more.values()),
        )

    def refresh(self) -> None:
        options, spots = self.part.options, self.workspace.part(Clustering).options
        self._sliders.load(options.get("delta", spots.delta or 0.0), options.get("nu", spots.nu))
        for parameter, widget in self._more.items():
            set_quietly(widget, options.get(parameter.name, parameter.default))
        tables = self.workspace.part(Columns).choices(tables_only=True)
        set_choices(self.table, [("Enhance a cell type's proportions…", None), *tables], None)
        self.table.setEnabled(self.part.record is not None)
        self.levels.refresh()
        self.diagnostics.refresh()
        self.run_bar.trace.show_values(self.part.trace)

    def idle_text(self) -> str:
        study, record = self.part.study, self.part.record
        if record is None or study.subspots is None:
            ready = records.get(study.adata, keys.CLUSTER)
            return "Press Enhance to split the spots." if ready else "Find clusters in the Clusters dock first."
        if study.subspots_are_stale:
            return "Stale: the clusters have changed since. Press Enhance."
        return f"{study.subspots.n_obs:,} subspots. {settled_text(record)} Predict genes for them in Genes."
