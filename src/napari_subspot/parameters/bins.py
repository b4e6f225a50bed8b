"""Parameters of Visium HD's bins."""

from .kinds import Number

FACTOR = Number("factor", "Factor", "How many bins a side become one.", default=2, low=2, high=1000, whole=True)
