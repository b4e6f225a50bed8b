"""One chain of the spot model on all cores.

Tiles of one colour do not see each other's labels, so blocks of them are updated side by side. Blocks are of a
fixed size and are summed in order, which makes the result the same for any number of threads.
"""

from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from .chain import Chain
from .component_update import draw_means, draw_precisions
from .jit import kernel
from .model import Components, Model, Sums, Tally, Units
from .threads import parallel_map
from .tiling import lanes
from .unit_update import add_tile, update_tile, whiten_components
from .variates import derive

_BLOCK_TILES = 64


class WideChain(Chain):
    @cached_property
    def _blocks(self) -> list[list[tuple[int, int]]]:
        """For each colour, its blocks' first tiles and ends."""
        edges = pairwise([*self.tiling.colour_starts, self.tiling.n_tiles])
        return [list(pairwise([*range(first, end, _BLOCK_TILES), end])) for first, end in edges]

    def _sweep(self, fits: np.ndarray) -> None:
        matrices, centres, _ = self._scratch
        for sweep in range(len(fits)):
            parts = parallel_map(self._sum, [block for colour in self._blocks for block in colour])
            sums = Sums(*(np.sum(part, axis=0) for part in zip(*parts, strict=True)))
            number = self.sweeps + sweep
            draw_components(self.seed, number, self.model, sums, self.components, matrices, centres)
            update = partial(self._update, number)
            fits[sweep] = sum(sum(parallel_map(update, colour)) for colour in self._blocks)

    def _sum(self, block: tuple[int, int]) -> Sums:
        sums = Sums(*map(np.zeros_like, self._sums))
        _sum_tiles(*block, self.units, sums, lanes(2))
        return sums

    def _update(self, number: int, block: tuple[int, int]) -> float:
        _, centres, work = self._scratch
        roots = self.components.roots
        return _update_tiles(
            self.seed, number, *block, self.model, self.units, roots, centres, self.tally, lanes(len(work))
        )


@kernel
def _sum_tiles(first: int, end: int, units: Units, sums: Sums, work: np.ndarray) -> None:
    for tile in range(first, end):
        add_tile(tile, units, sums, work)


@kernel
def draw_components(
    seed: np.uint64,
    number: int,
    model: Model,
    sums: Sums,
    components: Components,
    matrices: np.ndarray,
    centres: np.ndarray,
) -> None:
    key = derive(seed, number)
    draw_means(derive(key, 0), model, sums, components, matrices)
    draw_precisions(derive(key, 1), model, sums, components, matrices)
    whiten_components(components, centres)


@kernel
def _update_tiles(
    seed: np.uint64,
    number: int,
    first: int,
    end: int,
    model: Model,
    units: Units,
    roots: np.ndarray,
    centres: np.ndarray,
    tally: Tally,
    work: np.ndarray,
) -> float:
    key, fit = derive(seed, number), 0.0
    for tile in range(first, end):
        fit += update_tile(derive(key, 2 + tile), tile, model, units, roots, centres, tally, work)
    return fit
