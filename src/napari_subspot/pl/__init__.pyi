from ._embeddings import embedding as embedding
from ._embeddings import gene_trend as gene_trend
from ._embeddings import joint_spectrum as joint_spectrum
from ._spatial import spatial as spatial
from .views import View as View
