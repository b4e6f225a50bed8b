from ._cluster import cluster as cluster
from ._diffusion_map import diffusion_map as diffusion_map
from ._pseudotime import pseudotime as pseudotime
from ._joint_embedding import joint_embedding as joint_embedding
from ._joint_embedding import project_joint as project_joint
from ._transfer_labels import transfer_labels as transfer_labels
