"""matplotlib figures, shared by scripts, the command and the viewer."""

from ._spatial import spatial

__all__ = ["spatial"]
