"""The subspot model: the spot model on the parts of spots, whose features are latent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from .chain import Chain
from .clustering import Frame, model_for
from .geometry import stack_tables
from .jit import is_compiled
from .latent_update import Latent
from .lattice import Lattice
from .model import FREE, TILE, Model
from .settle import Fit, Schedule, settle
from .steps import Progress, Steps, converted
from .sweeps import run_subspot_sweeps
from .threads import serial_blas
from .tiling import Tiling, lanes

# Subspots on a border never stop trading places: about 2% change from one window to the next.
_SCHEDULE = Schedule(window=350, limit=2800, tolerance=0.04)


@dataclass(frozen=True)
class Settings:
    delta: float
    nu: float
    tether: float
    seed: int
    anchored: bool = False
    """Spots that touch no other cluster keep their label, so that only borders move."""
    n_sweeps: int | None = None


class SubspotChain(Chain):
    """Units are numbered spot × parts + part, and start with their spot's features and label."""

    def __init__(
        self,
        spots: np.ndarray,
        labels: np.ndarray,
        neighbours: np.ndarray,
        model: Model,
        tether: float,
        seed: int,
        anchors: np.ndarray | bool = False,
    ) -> None:
        (n, d), q, parts = spots.shape, int(labels.max()) + 1, len(neighbours) // len(spots)
        # The same part of two spots never touches, so a tile of one part needs no colouring.
        tile, lane = np.divmod(np.arange(n), TILE)
        tiling = Tiling(((tile[:, None] * parts + np.arange(parts)) * TILE + lane[:, None]).ravel(), neighbours)
        features = tiling.pack(spots.repeat(parts, axis=0), np.float32)
        super().__init__(tiling, features, labels.repeat(parts), q, model, seed)
        self.pin(np.where(anchors, labels, FREE).repeat(parts))
        scratch = np.zeros((2, d, d)), lanes(parts, q), lanes(parts, d), lanes(parts + 3)
        packed_spots, totals = lanes(tiling.n_tiles // parts, d), lanes(tiling.n_tiles, d)
        packed_spots[:] = features[::parts]
        self.latent = Latent(packed_spots, float(tether), totals, np.eye(d, d + q), *scratch)

    @property
    def totals(self) -> tuple[np.ndarray, ...]:
        return (*self.tally, self.latent.totals)

    def _sweep(self, fits: np.ndarray) -> None:
        run_subspot_sweeps(self.state, self.latent, self.sweeps, fits)


def part_neighbours(lattice: Lattice, parts: int) -> np.ndarray:
    """The subspots that share an edge with each: three for a wedge, four for a square."""
    steps = np.vstack([[0, 0], lattice.steps])
    centres = lattice.part_centres(parts)
    nearby = (steps[:, None] + centres).reshape(-1, 2) @ lattice.regular_basis
    nearest = KDTree(nearby).query(nearby[:parts], range(2, 5 if lattice.hexagonal else 6))[1]
    step, part = np.divmod(nearest, parts)
    spot = lattice.units_at(steps)[:, step]
    return np.where(spot < 0, -1, spot * parts + part).reshape(-1, nearest.shape[1])


def enhance(
    features: np.ndarray, labels: np.ndarray, lattices: Sequence[Lattice], parts: int, settings: Settings
) -> Steps[Fit]:
    """`features` and `labels` follow the lattices end to end. The fit's `means[0]` are the subspots' features."""
    yield Progress("Splitting spots", 0)
    with serial_blas():
        frame = Frame.of(features)
        spots = frame.enter(features)
    neighbours = stack_tables([part_neighbours(lattice, parts) for lattice in lattices])
    model = model_for(settings.delta, settings.nu, (len(neighbours), spots.shape[1]))
    tether = settings.tether / (2 * spots.var(axis=0, ddof=1).mean())
    seed = np.random.SeedSequence(settings.seed).generate_state(1, np.uint64)[0]
    around = stack_tables([lattice.units_at(lattice.steps) for lattice in lattices])
    interior = ((around < 0) | (labels[around] == labels[:, None])).all(axis=1)
    chain = SubspotChain(spots, labels, neighbours, model, tether, seed, interior & settings.anchored)
    if not is_compiled(run_subspot_sweeps):
        yield Progress("Preparing the sampler (slow only the first time)", 0)
    sampling = settle([chain], replace(_SCHEDULE, n_sweeps=settings.n_sweeps), "Enhancing")
    return (yield from converted(sampling, lambda fit: replace(fit, means=[frame.leave(fit.means[0])])))
