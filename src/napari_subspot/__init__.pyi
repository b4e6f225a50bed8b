from . import datasets, pl, pp, tl
from .io import read, write

__all__ = ["datasets", "pl", "pp", "read", "tl", "write"]
