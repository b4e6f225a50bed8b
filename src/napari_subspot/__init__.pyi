from . import datasets, export, pl, pp, tl
from .io import read, write
from .io.labels import read_labels, write_labels

__all__ = ["datasets", "export", "pl", "pp", "read", "read_labels", "tl", "write", "write_labels"]
