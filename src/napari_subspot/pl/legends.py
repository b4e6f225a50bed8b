"""A map's legend or colour bar, beside its axes."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Patch

from .maps import Blend, Categories, Map, Values
from .paper import FONT_SIZE

_LETTER_MM = 1.7
_ENTRIES_IN_A_COLUMN = 15


def key_width(shown: Map) -> float:
    """Roughly, in millimetres."""
    if isinstance(shown, Values):
        return 18
    names = [name for name, _ in _entries(shown)]
    return -(-len(names) // _ENTRIES_IN_A_COLUMN) * (7 + _LETTER_MM * max(map(len, names), default=0))


def wrapped(text: str, width_mm: float) -> str:
    return fill(text, max(int(width_mm / _LETTER_MM), 8), replace_whitespace=False)


def _entries(shown: Categories | Blend) -> list[tuple[str, str]]:
    """Only the categories that some unit has."""
    present = np.unique(shown.codes) if isinstance(shown, Categories) else np.arange(len(shown.genes))
    return [(shown.names[code], shown.colours[code]) for code in present[present >= 0]]


def draw_key(axes: Axes, shown: Map, height_mm: float = 60) -> None:
    if isinstance(shown, Values):
        figure = axes.get_figure()
        assert figure is not None
        bar = figure.colorbar(ScalarMappable(shown.norm, shown.cmap), cax=axes.inset_axes((1.03, 0.2, 0.035, 0.6)))
        bar.set_ticks(list(shown.ticks()), labels=[f"{tick:,.6g}" for tick in shown.ticks()])
        bar.minorticks_off()
        bar.set_label(wrapped(shown.unit, 1.3 * height_mm), fontsize=FONT_SIZE - 1)
        return
    entries = _entries(shown)
    legend = axes.legend(
        [Patch(facecolor=colour) for _, colour in entries],
        ["."] * len(entries),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=max(1, -(-len(entries) // _ENTRIES_IN_A_COLUMN)),
        handlelength=1,
        handleheight=1,
        handletextpad=0.5,
        columnspacing=1,
        borderaxespad=0.2,
    )
    # Set afterwards, because a legend drops labels that begin with an underscore.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)
