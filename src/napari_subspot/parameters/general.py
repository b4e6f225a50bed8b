"""Parameters that many tools and figures share."""

from .kinds import Number

SEED = Number("rng", "Seed", "The same seed gives the same result.", default=0, low=0, high=2**63 - 1, whole=True)

OPACITY = Number("opacity", "Opacity", "How much the map hides the image under it.", default=0.7, low=0, high=1)
