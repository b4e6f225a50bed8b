"""Tools."""

from ._cluster import cluster

__all__ = ["cluster"]
