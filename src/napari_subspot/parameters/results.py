"""Parameters of quality control, markers and figures."""

import math

from .kinds import Number

MIN_DEPTH = Number("min_depth", "Min. counts", "Exclude spots with fewer counts.", 0, 0, math.inf, whole=True)
MIN_GENES = Number("min_genes", "Min. genes", "Exclude spots with fewer genes detected.", 0, 0, math.inf, whole=True)
MAX_MITO = Number("max_mito", "Max. mito %", "Exclude spots with a larger mitochondrial share.", 100.0, 0, 100)

DEFAULT_QS = range(2, 13)
TOP_GENES = Number("n_genes", "Genes each", "How many markers of each group to draw.", 5, 1, 50, whole=True)
WIDTH = Number(
    "width_mm", "Width in mm", "Journals use about 90 for one column and 180 for two.", 180, 30, 600, whole=True
)
DPI = Number("dpi", "Dots per inch", "Of a PNG, and of the image inside a PDF or SVG.", 300, 50, 1200, whole=True)
BRUSH = Number("radius", "Brush size", "The brush's radius, in spots.", 1.2, 0.5, 10, slider=(0.5, 6))
