"""Colours of categories, which follow the tissue from one clustering to the next."""

from collections.abc import Sequence
from itertools import chain, cycle

import numpy as np
from anndata import AnnData

from ..core.labels import best_match, overlap
from . import keys

# Okabe and Ito's seven. The rest were picked one by one to lie far from all others, as seen with
# normal vision, protanopia and deuteranopia.
PALETTE = tuple(
    """
    #0072B2 #E69F00 #009E73 #F0E442 #56B4E9 #D55E00 #CC79A7 #770066 #CCDD99 #2255CC #88EEEE
    #443311 #663344 #AA5533 #CC9955 #7799FF #DDAAAA #BBEE77 #FF5577 #551188 #BB1177 #00BBCC
    #885544 #445500 #BBEECC #CCCCFF #666688 #FF9944 #444488 #BB66DD #FFAA77 #559922
    """.split()  # noqa: SIM905
)


def colours_of(adata: AnnData, key: str, n_categories: int) -> list[str]:
    """The user's colours in `uns`, then unused ones of ours for any categories left."""
    stored = [str(colour) for colour in adata.uns.get(keys.colours(key), ())][:n_categories]
    return fill_colours([*stored, *[None] * (n_categories - len(stored))])


def fill_colours(colours: Sequence[str | None]) -> list[str]:
    taken = {colour.upper() for colour in colours if colour}
    spare = chain((colour for colour in PALETTE if colour not in taken), cycle(PALETTE))
    return [colour or next(spare) for colour in colours]


def carry_colours(old_codes: np.ndarray, old_colours: Sequence[str], codes: np.ndarray) -> list[str]:
    """Each new cluster takes the colour of the old one that it overlaps most, one to one."""
    shared = overlap(codes, old_codes, (codes.max() + 1, len(old_colours)))
    return fill_colours([old_colours[old] if old >= 0 else None for old in best_match(shared)])
