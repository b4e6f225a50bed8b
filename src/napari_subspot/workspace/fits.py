"""A clustering's three pictures, for spots and subspots alike."""

from dataclasses import dataclass

from ..core.settle import Fit
from ..data import keys
from ..pl.maps import Categories, Map, column_map, confidence_map, weight_map
from ..pl.views import View
from .boards import Board
from .display import Display
from .study import Picture, Study


@dataclass(frozen=True)
class FitLayers:
    roles: tuple[str, str, str]
    names: tuple[str, str, str]
    """Both for the labels, the weights and the confidence."""
    of_subspots: bool = False

    def preview(self, display: Display, board: Board, labels: Categories, fit: Fit) -> None:
        maps: tuple[Map, ...] = labels, weight_map(fit.weights), confidence_map(fit.confidence)
        for role, name, shown in zip(self.roles, self.names, maps, strict=True):
            display.publish(role, Picture(name, board, shown), final=False)

    def stored(self, display: Display, study: Study) -> None:
        adata = study.subspots if self.of_subspots else study.adata
        for role, name, column in zip(self.roles, self.names, keys.FIT_COLUMNS, strict=True):
            view = View(column, subspots=self.of_subspots)
            shown = column_map(adata, column)
            if study.current(view) != view and not (self.of_subspots and study.subspots_are_stale):
                shown = study.sources.subspot_domains() if self.of_subspots else column_map(adata, keys.DOMAIN)
            display.publish(role, study.picture(name, shown, view))

    def bring_forward(self, display: Display) -> None:
        """Show the labels, unless the user is watching one of the three already."""
        if not set(self.roles) & set(display.shown):
            display.show(self.roles[0])


SPOT_LAYERS = FitLayers(keys.FIT_COLUMNS, ("Clusters", "Weights", "Confidence"))
SUBSPOT_LAYERS = FitLayers(
    ("subspots", "subspot weights", "subspot confidence"),
    ("Subspots", "Subspot weights", "Subspot confidence"),
    of_subspots=True,
)
