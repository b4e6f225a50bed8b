"""Each parameter's range, default and help. The API's check, the command's option and the control come from here."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any


@dataclass(frozen=True)
class Number:
    name: str
    label: str
    help: str
    default: Any
    low: float
    high: float
    whole: bool = False
    above_low: bool = False
    """The lower bound itself is not allowed."""
    slider: tuple[float, float] | None = None
    """The useful part of the range."""

    def check(self, value: Any) -> Any:
        """The value as a plain int or float, or a ValueError that names the argument."""
        number: Any = value
        fits = isinstance(value, Real) and not isinstance(value, bool) and self.low <= number <= self.high
        if not fits or (self.above_low and value == self.low) or (self.whole and value % 1):
            raise ValueError(f"{self.name} must be {self._allowed()}, not {value!r}.")
        return int(value) if self.whole else float(value)

    def check_optional(self, value: Any) -> Any:
        return None if value is None else self.check(value)

    def _allowed(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        lower = f"above {self.low:g}" if self.above_low else f"from {self.low:g}"
        if math.isinf(self.high):
            return f"{kind} {lower}" + ("" if self.above_low else " up")
        return f"{kind} {lower} {'and up to' if self.above_low else 'to'} {self.high:,.10g}"


@dataclass(frozen=True)
class Choice:
    name: str
    label: str
    help: str
    options: tuple[str, ...]
    """The first is the default."""

    @property
    def default(self) -> str:
        return self.options[0]

    def check(self, value: Any) -> str:
        if value not in self.options:
            raise ValueError(f"{self.name} must be one of {', '.join(map(repr, self.options))}, not {value!r}.")
        return str(value)


Q = Number(
    "q", "Clusters q", "How many tissue domains to look for.", default=7, low=2, high=100, whole=True, slider=(2, 20)
)
DELTA = Number(
    "delta",
    "Smoothing δ",
    "How strongly a spot follows its neighbours; 0 ignores them. The prior is exp(2δ × share of neighbours "
    "with the label), so δ is R BayesSpace's gamma. Usually 3, or 2 on a square lattice.",
    default=None,
    low=0,
    high=100,
    slider=(0, 6),
)
NU = Number(
    "nu",
    "Outliers ν",
    "Degrees of freedom of the noise. Low values discount unusual spots; inf (∞) treats all spots alike.",
    default=4.0,
    low=0,
    high=math.inf,
    above_low=True,
    slider=(1, 50),
)
CLUSTER_METHOD = Choice(
    "method",
    "Method",
    "consensus pools several chains, whose agreement is the confidence. bayesspace is one chain of the "
    "published model.",
    ("consensus", "bayesspace"),
)
START = Choice("start", "Start", "How first labels are guessed: a Gaussian mixture or k-means.", ("mixture", "kmeans"))
PRECISION = Choice(
    "precision", "Spread", "Whether clusters share one covariance or each has its own.", ("shared", "per_cluster")
)
N_SWEEPS = Number(
    "n_sweeps",
    "Sweeps",
    "Run exactly this many sweeps instead of stopping when the map has settled.",
    default=None,
    low=1,
    high=10**7,
    whole=True,
)
SEED = Number("rng", "Seed", "The same seed gives the same result.", default=0, low=0, high=2**63 - 1, whole=True)

REDUCE_METHOD = Choice("method", "Features", "pca is the published recipe.", ("pca",))
N_COMPS = Number("n_comps", "Components", "How many components to keep.", default=15, low=1, high=200, whole=True)
N_GENES = Number("n_genes", "Genes", "How many genes to use.", default=2000, low=1, high=10**6, whole=True)

OPACITY = Number("opacity", "Opacity", "How much the map hides the image under it.", default=0.8, low=0, high=1)
