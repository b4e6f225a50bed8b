"""How the user has flipped, turned, scaled and shifted an image under its spots."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..parameters.inputs import SCALE, SHIFT_X, SHIFT_Y, TURN


@dataclass(frozen=True)
class Alignment:
    """Applied in this order, about the image's centre. The spots stay where they are."""

    flip: bool = False
    """Left to right."""
    turn: float = TURN.default
    scale: float = SCALE.default
    shift_x: float = SHIFT_X.default
    shift_y: float = SHIFT_Y.default

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Alignment":
        numbers = (number.check(values.get(number.name, number.default)) for number in (TURN, SCALE, SHIFT_X, SHIFT_Y))
        if (flip := values.get("flip", False)) not in (True, False):
            raise ValueError(f"flip must be True or False, not {flip!r}.")
        return cls(bool(flip), *numbers)

    def matrix(self, centre: np.ndarray) -> np.ndarray:
        """3 × 3, on (y, x, 1)."""
        cos, sin = math.cos(math.radians(self.turn)), math.sin(math.radians(self.turn))
        linear = self.scale * np.array([[cos, sin], [-sin, cos]]) * [1, -1 if self.flip else 1]
        return np.vstack([np.c_[linear, centre - linear @ centre + [self.shift_y, self.shift_x]], [0, 0, 1]])
