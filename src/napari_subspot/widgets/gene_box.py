"""A box for gene names that completes as one types."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import islice, takewhile

from qtpy.QtCore import QStringListModel, Signal
from qtpy.QtWidgets import QCompleter, QLineEdit

from ..pl.sources import Sources
from .controls import tooltip

_MOST_SUGGESTIONS = 50


class GeneBox(QLineEdit):
    chosen = Signal(str)
    """The whole text, after Enter or a picked suggestion."""

    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("Type a gene, or several with commas")
        self.setToolTip(tooltip("Gene names or ids in any letter case. Paste a list to see its mean."))
        self.setClearButtonEnabled(True)
        self.setMaxLength(1_000_000)
        self._names: Callable[[], list[str]] = list
        self.suggestions = QStringListModel(self)
        self._completer = QCompleter(self.suggestions, self)
        self._completer.setWidget(self)
        self._completer.activated[str].connect(self._complete)
        self.textEdited.connect(self._suggest)
        self.returnPressed.connect(self._enter)

    def offer(self, sources: Sources) -> None:
        """Its genes are listed and sorted only when someone types."""
        self._names = cache(lambda: sorted(sources.genes.spellings, key=str.casefold))

    def _last_name(self) -> str:
        return re.split(r"[,;\s]", self.text())[-1]

    def _suggest(self) -> None:
        typed = self._last_name().casefold()
        first = bisect_left(self._names(), typed, key=str.casefold)
        candidates = islice(self._names(), first, first + _MOST_SUGGESTIONS * bool(typed))
        self.suggestions.setStringList(takewhile(lambda name: str(name).casefold().startswith(typed), candidates))
        if self.suggestions.rowCount():
            self._completer.complete()
        elif popup := self._completer.popup():
            popup.hide()

    def _complete(self, name: str) -> None:
        self.setText(self.text().removesuffix(self._last_name()) + name)
        self.chosen.emit(self.text())

    def _enter(self) -> None:
        popup = self._completer.popup()
        # With a suggestion highlighted, the completer answers this same key press.
        if popup is None or not popup.isVisible() or not popup.currentIndex().isValid():
            self.chosen.emit(self.text())
