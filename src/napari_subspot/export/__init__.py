"""What lets others read and repeat an analysis: a script, a methods paragraph and a report."""

from ._methods import methods
from ._script import script

__all__ = ["methods", "script"]
