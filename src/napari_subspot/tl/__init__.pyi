from ._cluster import cluster as cluster
from ._nmf import nmf as nmf
from ._programs import programs as programs
from ._group_programs import group_programs as group_programs
from ._score_programs import score_programs as score_programs
