"""Parameters of denoising."""

import math

from .kinds import Choice, Number

DENOISE_MODEL = Choice(
    "model",
    "Model",
    "bleed returns molecules to the spot that they drifted from, and needs off-tissue spots. cellsweep removes a "
    "shared ambient pool, and suits droplets. auto chooses by the data.",
    ("auto", "bleed", "cellsweep"),
)
CELLSWEEP_VERSION = Choice(
    "version", "CellSweep", "The method of the cellsweep package 1.0, or of its preprint.", ("package", "preprint")
)
UMI_CUTOFF = Number(
    "umi_cutoff", "Empty below", "Barcodes with fewer counts than this are empty.", default=None, low=0, high=math.inf
)
EXPECTED_CELLS = Number(
    "expected_cells", "Cells", "All but this many of the deepest barcodes are empty.", None, 1, 10**9, whole=True
)
