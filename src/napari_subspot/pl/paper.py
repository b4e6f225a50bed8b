"""What all our figures share: their type, their text that stays text, and saving."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from threading import RLock
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

FONT_SIZE = 8
MM = 1 / 25.4
_MOST_PIXELS = 200_000_000

# matplotlib's settings are the whole process's, so two threads must not change them at once.
_lock = RLock()

_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE + 1,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    # A cluster called $x$ is not a formula.
    "text.parse_math": False,
    # Text that a drawing program can edit.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


@contextmanager
def style(more: Mapping[Any, Any] | None = None) -> Iterator[None]:
    with _lock, mpl.rc_context({**_STYLE, **(more or {})}):
        yield


class PaperFigure(Figure):
    """Keeps our style when it is saved, since ticks and fonts are settled only then."""

    def savefig(self, fname: Any, *, dpi: Any = 300, **options: Any) -> None:
        if options.get("format") == "png" or str(fname).lower().endswith(".png"):
            # Half the usual time, for a file that is a tenth larger.
            options.setdefault("pil_kwargs", {"compress_level": 3})
        with style():
            # To run its layout engine, matplotlib would resample every image one more time.
            if engine := self.get_layout_engine():
                own_dpi, self.dpi = self.dpi, self.dpi if dpi in (None, "figure") else dpi
                engine.execute(self)
                self.dpi = own_dpi
            self.set_layout_engine(None)
            try:
                super().savefig(fname, dpi=dpi, **options)
            finally:
                self.set_layout_engine(engine)

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", 150)


def figure_bytes(figure: Figure, kind: str, dpi: float) -> bytes:
    if (figure.get_size_inches() * dpi).prod() > _MOST_PIXELS:
        raise ValueError(
            f"At that width and dpi the figure has over {_MOST_PIXELS // 10**6} million pixels. Lower one."
        )
    figure.savefig(buffer := BytesIO(), format=kind, dpi=dpi)
    return buffer.getvalue()


def new_figure(width_mm: float, height_mm: float) -> PaperFigure:
    """Unknown to pyplot, so that it needs no display, is safe on any thread and is freed when dropped."""
    return PaperFigure((width_mm * MM, height_mm * MM), layout="compressed", facecolor="white")
