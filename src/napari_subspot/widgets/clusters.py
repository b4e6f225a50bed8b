"""The Clusters dock."""

from typing import Any

from .. import pl, tl
from ..data import keys, records
from ..parameters.clustering import CLUSTER_METHOD, PRECISION, START, Q
from ..parameters.general import SEED
from ..workspace.clustering import Clustering
from ..workspace.columns import Columns
from ..workspace.exporting import Exporting
from .choose_q import ChooseQ
from .controls import (
    Fold,
    button,
    combo,
    control,
    form,
    hint,
    more_settings,
    row,
    set_choices,
    set_quietly,
)
from .dock import Dock
from .model_controls import FeaturesBox, ModelSliders, ShowButtons, settled_text
from .plots import FigureWindow
from .run_bar import RunBar

_SHOW = [
    ("Clusters", "Each spot's tissue domain.", [keys.CLUSTER]),
    ("Weights", "Red spots fit their cluster badly, and count for less.", [keys.weight(keys.CLUSTER)]),
    (
        "Confidence",
        "How often independent runs gave a spot the same label. Dark spots are uncertain.",
        [keys.confidence(keys.CLUSTER)],
    ),
    ("No map", "The image alone.", []),
]


class ClustersDock(Dock[Clustering]):
    feature = Clustering
    run_bar: RunBar

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.section = combo("Which of the open sections to work on.", self.workspace.switch)
        self.join = button("Join", "Cluster all open sections together, side by side.", self.workspace.join_studies)
        self.shares = button("Shares", "Each section's share of each domain.", self._show_shares)
        self.q = control(Q, self.request)
        self._sliders = ModelSliders(self.request)
        self.delta, self.nu = self._sliders.delta, self._sliders.nu
        self.features = FeaturesBox(self.request)
        self._more = [control(parameter, self.request) for parameter in (CLUSTER_METHOD, START, PRECISION, SEED)]
        self.run_bar = RunBar("Run", "Cluster with these settings, or stop.", self.start_or_stop, traced=True)
        self.show_buttons = ShowButtons(self.workspace.display, _SHOW)
        self.column = combo(
            "Colour the spots by anything else that the data holds, such as an annotation.",
            lambda view: self.workspace.part(Columns).show(view),
        )
        self.choose_q = ChooseQ(self.workspace, lambda q: setattr(self.q, "value", q))
        self.assemble(
            form(
                ("Section", row(self.section, self.join, self.shares)),
                self.q,
                hint(Q.help),
                *self._sliders.rows,
            ),
            self.run_bar,
            self.show_buttons,
            self.column,
            Fold("Choose q", "Help with the number of clusters, if you do not know it.", self.choose_q),
            more_settings(("Features", self.features), *self._more),
        )

    def load(self) -> None:
        options = self.part.options
        set_choices(self.section, [(study.name, study) for study in self.workspace.studies], self.workspace.study)
        self.join.setVisible(sum(len(study.mosaics) == 1 for study in self.workspace.studies) > 1)
        self.shares.setVisible(len(self.part.study.mosaics) > 1)
        for widget in (self.q, *self._more):
            set_quietly(widget, getattr(options, widget.name))
        assert options.delta is not None
        self._sliders.load(options.delta, options.nu)

    def resumed(self) -> None:
        self.workspace.part(Exporting).restore()

    def refresh(self) -> None:
        self.show_buttons.refresh()
        self.run_bar.trace.show_values(self.part.trace)
        self.choose_q.refresh()
        set_choices(self.column, [("Colour by something else…", None), *self.workspace.part(Columns).choices()], None)
        # Pinning may have raised it.
        set_quietly(self.q, self.part.options.q)
        self.features.offer(self.part.adata, self.part.options.use_rep)

    def idle_text(self) -> str:
        record, options = self.part.record, self.part.options
        if not record:
            return "No clusters yet. Press Run."
        params = record["params"]
        if records.is_stale(self.part.adata, keys.CLUSTER):
            return "Stale: an earlier step has changed. Press Run."
        if any(params[name] != getattr(options, name) for name in ("q", "delta", "nu", "method", "rng")):
            return f"Showing the last finished map: q = {params['q']}, δ = {params['delta']:g}, ν = {params['nu']:g}."
        return f"{settled_text(record)} Next: Markers."

    def _show_shares(self) -> None:
        with self.workspace.reporting():
            table = tl.shares(self.part.adata)
            FigureWindow(self, self.workspace, "Shares", lambda: pl.shares(table))
