"""The buttons at the head of every dock, which lead to the others."""

from functools import cache, partial
from typing import Any

import npe2
from qtpy.QtWidgets import QWidget

from .controls import DOWN_COLOURS, button, row, stack
from .docking import PLUGIN, open_dock

_IN_FIRST_ROW = 6


class Launcher(QWidget):
    def __init__(self, viewer: Any, dock: QWidget) -> None:
        super().__init__()
        self.setStyleSheet("QPushButton { font-size: 11px; padding: 3px 1px; }")
        self.buttons = {}
        for name, purpose, python_name in _docks():
            made = self.buttons[name] = button(name, purpose, partial(open_dock, viewer, name))
            if python_name.endswith(f":{type(dock).__name__}"):
                made.setStyleSheet(f"QPushButton {DOWN_COLOURS}")
        buttons = list(self.buttons.values())
        stack(self, row(*buttons[:_IN_FIRST_ROW]), row(*buttons[_IN_FIRST_ROW:]))


@cache
def _docks() -> list[tuple[str, str, str]]:
    """Each one's name, purpose and class, in the order of a study."""
    offered = npe2.PluginManifest.from_distribution(PLUGIN).contributions
    commands = {command.id: command for command in offered.commands or ()}
    pairs = ((widget.display_name, commands[widget.command]) for widget in offered.widgets or ())
    return [(name, command.title, str(command.python_name)) for name, command in pairs]
