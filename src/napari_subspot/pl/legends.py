"""A map's legend or colour bar, beside its axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Patch

from .maps import Categories, Map, Values
from .paper import FONT_SIZE


def draw_key(axes: Axes, shown: Map) -> None:
    """A legend lists only the categories that some unit has."""
    if isinstance(shown, Values):
        figure = axes.get_figure()
        assert figure is not None
        bar = figure.colorbar(ScalarMappable(shown.norm, shown.cmap), cax=axes.inset_axes((1.03, 0.2, 0.035, 0.6)))
        bar.set_ticks(list(shown.ticks()), labels=[f"{tick:,.6g}" for tick in shown.ticks()])
        bar.minorticks_off()
        bar.set_label(shown.unit, fontsize=FONT_SIZE - 1)
        return
    present = np.unique(shown.codes) if isinstance(shown, Categories) else np.arange(len(shown.genes))
    entries = [(shown.names[code], shown.colours[code]) for code in present[present >= 0]]
    legend = axes.legend(
        [Patch(facecolor=colour) for _, colour in entries],
        ["."] * len(entries),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=max(1, -(-len(entries) // 15)),
        handlelength=1,
        handleheight=1,
        handletextpad=0.5,
        columnspacing=1,
        borderaxespad=0.2,
    )
    # Set afterwards, because a legend drops labels that begin with an underscore.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)
