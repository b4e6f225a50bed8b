"""A number or a choice, with its check."""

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
