from ._cluster import cluster as cluster
from ._nmf import nmf as nmf
from ._programs import programs as programs
from ._group_programs import group_programs as group_programs
from ._score_programs import score_programs as score_programs
from ._enhance import enhance as enhance
from ._enhance_genes import enhance_genes as enhance_genes
from ._enhance_proportions import enhance_proportions as enhance_proportions
