"""What the commands do, from input files to result files. `cli` only turns arguments into calls of these."""

from .clustering import Recipe, SectionJob
from .outputs import save_figure

__all__ = ["Recipe", "SectionJob", "save_figure"]
