"""What the commands do, from input files to result files. `cli` only turns arguments into calls of these."""

from .clustering import Recipe, SectionJob

__all__ = ["Recipe", "SectionJob"]
