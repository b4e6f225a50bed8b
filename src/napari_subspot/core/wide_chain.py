"""One chain of the spot model on all cores.

Tiles of one colour do not see each other's labels, so blocks of them are updated side by side. Blocks are of a
fixed size and are summed in order, which makes the result the same for any number of threads.
"""

from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from . import sweeps
from .chain import Chain
from .jit import exposed
from .model import State, Sums
from .threads import parallel_map
from .tiling import lanes

_BLOCK_TILES = 64

_sum_tiles, draw_components = exposed(sweeps.sum_tiles), exposed(sweeps.draw_components)
_update_tiles = exposed(sweeps.update_tiles)


class WideChain(Chain):
    @cached_property
    def _blocks(self) -> list[list[tuple[int, int]]]:
        """For each colour, its blocks' first tiles and ends."""
        edges = pairwise([*self.tiling.colour_starts, self.tiling.n_tiles])
        return [list(pairwise([*range(first, end, _BLOCK_TILES), end])) for first, end in edges]

    def _sweep(self, fits: np.ndarray) -> None:
        for place, sweep in enumerate(range(self.sweeps, self.sweeps + len(fits))):
            parts = parallel_map(self._sum, [block for colour in self._blocks for block in colour])
            sums = Sums(*(np.sum(part, axis=0) for part in zip(*parts, strict=True)))
            draw_components(self.state._replace(sums=sums), sweep)
            fits[place] = sum(sum(parallel_map(partial(self._update, sweep), colour)) for colour in self._blocks)

    def _sum(self, block: tuple[int, int]) -> Sums:
        sums = Sums(*map(np.empty_like, self.state.sums))
        _sum_tiles(self._for_one_thread()._replace(sums=sums), *block)
        return sums

    def _update(self, sweep: int, block: tuple[int, int]) -> float:
        return _update_tiles(self._for_one_thread(), sweep, *block)

    def _for_one_thread(self) -> State:
        return self.state._replace(lanes=lanes(len(self.state.lanes)))
