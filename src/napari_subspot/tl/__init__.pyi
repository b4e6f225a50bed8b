from ._cluster import cluster as cluster
from ._enhance import enhance as enhance
from ._enhance_genes import enhance_genes as enhance_genes
from ._enhance_proportions import enhance_proportions as enhance_proportions
