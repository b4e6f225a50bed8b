"""Buttons that open the other docks."""

from functools import partial
from typing import Any

import npe2
from qtpy.QtWidgets import QGridLayout, QWidget

from .controls import button, text_label
from .docking import PLUGIN, open_dock

_PER_ROW = 4


class Launcher(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(text_label("Next steps", faint=True), 0, 0, 1, _PER_ROW)
        offered = npe2.PluginManifest.from_distribution(PLUGIN).contributions
        titles = {command.id: command.title for command in offered.commands or ()}
        others = [widget for widget in offered.widgets or () if widget.display_name != "Clusters"]
        for place, widget in enumerate(others, _PER_ROW):
            opener = partial(open_dock, viewer, widget.display_name)
            layout.addWidget(button(widget.display_name, titles[widget.command], opener), *divmod(place, _PER_ROW))
