"""The bleed model on an AnnData's sections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from anndata import AnnData
from scipy import sparse

from ..core import bleed
from ..core.features import log_normalise, row_totals
from ..core.steps import Progress, Steps, finish, within
from ..core.threads import serial_blas
from ..data.counts import Counts
from ..data.sections import in_tissue, sections_of
from ._denoised import Denoised, assemble

_FEWEST_OFF_TISSUE = 10

NO_BACKGROUND = (
    "There are no off-tissue spots, and on a slide only they tell drifted RNA from a spot's own. Open the raw matrix "
    "(raw_feature_bc_matrix, with raw=True), or choose the model 'cellsweep', "
    "which can mistake real signal for ambient."
)


@dataclass(frozen=True)
class Early:
    """Single genes from the fitted kernels, while all the others are still being done. It reads like `Expression`."""

    slides: Sequence[tuple[np.ndarray, bleed.Slide, sparse.csc_array]]
    """Each section's rows, kernel and counts."""
    fraction: np.ndarray
    depth: np.ndarray
    on_tissue: np.ndarray

    @property
    def median_depth(self) -> float:
        return float(np.median(self.depth[self.depth > 0]))

    def of_genes(self, columns: np.ndarray) -> np.ndarray:
        pieces = [
            (rows, finish(bleed.restore(slide, counts[:, columns]))[0].tocsr()) for rows, slide, counts in self.slides
        ]
        values = log_normalise(assemble(pieces, len(self.depth)), self.depth, self.median_depth).toarray()
        return np.where(self.on_tissue[:, None], values, np.nan)


def prepare(adata: AnnData, counts: Counts, library_key: str | None, notes: list[str]) -> Callable[[], Steps[Denoised]]:
    sections, on_tissue, (n_rows, n_genes) = sections_of(adata, None, library_key), in_tissue(adata), adata.shape
    for section in sections:
        where = f"Section {section.name}: " * (len(sections) > 1)
        if not (off := int((~on_tissue[section.rows]).sum())):
            raise ValueError(where + NO_BACKGROUND)
        if off < _FEWEST_OFF_TISSUE or off == len(section.rows):
            raise ValueError(
                f"{where}{off} of {len(section.rows)} spots are off tissue. The bleed model needs tissue, and at least "
                f"{_FEWEST_OFF_TISSUE} spots beside it."
            )

    def steps() -> Steps[Denoised]:
        slides, fraction, depth = [], np.ones(n_rows, np.float32), np.zeros(n_rows)
        for section in sections:
            yield Progress("Measuring the drift", 0)
            matrix, inside = counts.csr(section.rows), on_tissue[section.rows]
            totals = row_totals(matrix)
            if not totals[inside].any():
                raise ValueError("The spots on tissue have no counts.")
            with serial_blas():
                slide = bleed.fit_slide(section.xy, section.geometry.pitch, inside, totals)
            fraction[section.rows] = np.where(inside & (totals == 0), np.nan, slide.foreign_share)
            depth[section.rows] = slide.depth
            slides.append((section.rows, slide, matrix.tocsc()))
        early = Early(slides, fraction, depth, on_tissue)
        yield Progress("Returning molecules", 0, lambda: early)

        pieces, fits, observed, drifted = [], [], np.zeros(n_genes), np.zeros(n_genes)
        for place, (section, (rows, slide, by_gene)) in enumerate(zip(sections, slides, strict=True)):
            restored, moved = yield from within(bleed.restore(slide, by_gene), place, len(slides))
            pieces.append((rows, restored.tocsr()))
            observed += slide.on_tissue.astype(np.float32) @ by_gene
            drifted += moved
            shares = {f"width {width:.3g}": share for width, share in zip(slide.widths, slide.mixture, strict=True)}
            fits.append({"section": section.name, "bleed": 1 - slide.stay, **shares})
            if slide.stay < 1.001 - bleed.MOST_BLEED:
                notes.append(
                    f"So much RNA lies off tissue that the bleed was capped at {bleed.MOST_BLEED:.0%}. "
                    "Check that the tissue was outlined correctly."
                )
        return Denoised(assemble(pieces, n_rows), fraction, observed, drifted, fits)

    return steps
