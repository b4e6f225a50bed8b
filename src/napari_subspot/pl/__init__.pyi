from ._spatial import spatial as spatial
from ._programs import program_curves as program_curves
from ._programs import program_replicates as program_replicates
from ._programs import program_correlation as program_correlation
from ._programs import program_genes as program_genes
from .views import View as View
