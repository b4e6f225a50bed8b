"""An impatient user, who moves controls, closes docks, deletes layers and switches sections in the middle of runs."""

import random

from qtpy.QtTest import QTest

import napari_subspot as ss
from napari_subspot.widgets.docking import open_dock
from napari_subspot.workspace.workspace import Workspace

DOCKS = (
    "Clusters",
    "Quality",
    "Denoise",
    "Enhance",
    "Genes",
    "Markers",
    "Annotate",
    "Programs",
    "Embedding",
    "Image",
    "Export",
)


class RandomUser:
    """Each action is a method. It chooses what to do, and returns the doing of it, which a caller may time."""

    def __init__(self, viewer, seed=0):
        self.viewer, self.workspace, self.random = viewer, Workspace.of(viewer), random.Random(seed)
        self.weights = {
            self.move_q: 30,
            self.move_delta: 30,
            self.move_nu: 10,
            self.show_another_map: 6,
            self.enhance: 4,
            self.show_both_levels: 2,
            self.type_genes: 4,
            self.delete_layer: 2,
            self.close_dock: 2,
            self.switch_section: 2,
            self.denoise: 1,
            self.rename_domain: 2,
            self.undo: 1,
            self.exclude_spots: 1,
            self.find_markers: 1,
            self.map_diffusion: 1,
            self.toggle_outlines: 1,
            self.run_or_stop: 2,
        }

    def next_action(self):
        action = self.random.choices(list(self.weights), list(self.weights.values()))[0]
        return action.__name__.replace("_", " "), action()

    def pause(self):
        if self.random.random() < 0.03:
            self.settle()
        QTest.qWait(self.random.choice([1, 1, 10, 60]))

    def settle(self):
        QTest.qWait(30)
        while self.workspace.jobs.busy:
            QTest.qWait(10)

    def dock(self, name):
        return open_dock(self.viewer, name)

    def spots_unlike_the_script(self):
        """Set the controls a last time, and count the labels that differ from those of a script that starts afresh."""
        clusters, study = self.dock("Clusters"), self.workspace.study
        clusters.q.value, clusters.delta.value, clusters.nu.value = 5, 1.5, 10
        self.settle()
        adata = ss.read(study.path, raw=True)
        ss.pp.exclude(adata, **self.dock("Quality").part.thresholds)
        ss.tl.cluster(adata, 5, delta=1.5, nu=10)
        self.settle()
        return int((study.adata.obs["spatial_cluster"].cat.codes != adata.obs["spatial_cluster"].cat.codes).sum())

    def _move(self, name, value):
        control = getattr(self.dock("Clusters"), name)
        return lambda: setattr(control, "value", value)

    def move_q(self):
        return self._move("q", self.random.randint(2, 12))

    def move_delta(self):
        return self._move("delta", self.random.uniform(0, 6))

    def move_nu(self):
        return self._move("nu", self.random.uniform(1, 50))

    def show_another_map(self):
        return self.random.choice(list(self.dock("Clusters").show_buttons.buttons.values())).click

    def enhance(self):
        return self.dock("Enhance").start

    def show_both_levels(self):
        return self.dock("Enhance").levels.buttons["Both"].click

    def type_genes(self):
        genes = self.dock("Genes").part
        genes.versions = self.random.choice([["Raw"], ["Enhanced"], ["Raw", "Enhanced"]])
        genes.blend = self.random.random() < 0.3
        names = self.random.sample(list(genes.adata.var_names[:300]), self.random.choice([1, 2]))
        return lambda: genes.show(names)

    def delete_layer(self):
        layers = [layer for layer in self.viewer.layers if "backdrop" not in layer.metadata]
        return lambda: layers and self.viewer.layers.remove(self.random.choice(layers))

    def close_dock(self):
        dock = self.dock(self.random.choice(DOCKS))
        return lambda: self.viewer.window.remove_dock_widget(dock)

    def switch_section(self):
        return lambda: self.workspace.switch(self.random.choice(self.workspace.studies))

    def denoise(self):
        return self.dock("Denoise").start

    def rename_domain(self):
        part = self.dock("Annotate").part
        names = part.domains.names
        return lambda: names and part.edit(rename={self.random.choice(names): self.random.choice("abcdefg")})

    def undo(self):
        return self.dock("Annotate").undo.click

    def exclude_spots(self):
        part = self.dock("Quality").part
        return lambda: part.set_thresholds(min_depth=self.random.choice([0, 500]))

    def find_markers(self):
        return self.dock("Markers").start

    def map_diffusion(self):
        return self.dock("Embedding").start

    def toggle_outlines(self):
        return self.dock("Clusters").view.outlines.click

    def run_or_stop(self):
        return self.dock("Clusters").run_bar.button.click
