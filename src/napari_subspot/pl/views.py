"""What a user asks to see."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from ..parameters.clustering import GENE_MODEL


@dataclass(frozen=True, repr=False)
class View:
    """One panel of `ss.pl.spatial`. With no arguments, the image alone."""

    column: str | None = None
    """A column of `obs`, or of the table `obsm[table]`."""
    table: str | None = None
    genes: Sequence[str] = ()
    """Several are averaged, or with `blend` two or three are mixed as colours."""
    blend: bool = False
    layer: str | None = None
    """The counts that genes come from."""
    removed: bool = False
    """Show what denoising took out to make `layer`."""
    subspots: bool = False
    """The subspots' own column, or else a prediction for them."""
    model: str = GENE_MODEL.default
    title: str | None = None
    limits: tuple[float, float] | None = None
    """The ends of the colour bar."""
    colormap: str | Sequence[str] | None = None
    """matplotlib's name for one, or evenly spaced colours."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "genes", (self.genes,) if isinstance(self.genes, str) else tuple(self.genes))
        GENE_MODEL.check(self.model)
        if self.colormap is not None and not isinstance(self.colormap, str):
            object.__setattr__(self, "colormap", tuple(self.colormap))
        if self.limits is not None:
            if len(self.limits) != 2 or not self.limits[0] < self.limits[1]:
                raise ValueError(f"limits must be a lower and a higher number, not {self.limits!r}.")
            object.__setattr__(self, "limits", tuple(map(float, self.limits)))
        if self.blend and len(self.genes) not in (2, 3):
            raise ValueError(f"Colours can blend two or three genes, not {len(self.genes)}.")

    def __repr__(self) -> str:
        given = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return f"View({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"
