"""Ding and Ma's duo-landmark joint embedding, in which each data set is the other's landmarks.

The singular vectors of their cross kernel K are the eigenvectors of [[0, K], [Kᵀ, 0]]. Our extension to more
data sets fills that block matrix with the kernel of every pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from .eigenpairs import Pairs, lanczos, signs_of
from .landmarks import by_blocks, distance_table, gaussian, sample_rows, squared_distances
from .steps import Progress, Steps
from .threads import serial_blas

N_SHUFFLES = 19

_SCREENED = 5000
_SCREEN_NEIGHBOURS = 50
_TESTED = 1200
# With fewer features, too many shuffles leave the ones that matter in place.
_FEWEST_TO_SHUFFLE = 10


class UnalignableError(ValueError):
    """The screening found no overlap."""


@dataclass(frozen=True)
class DataSet:
    """Points that are centred a block at a time, so that sparse ones stay sparse."""

    matrix: np.ndarray | sparse.csr_array
    centre: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray | sparse.csr_array) -> "DataSet":
        return cls(matrix, np.asarray(matrix.sum(axis=0, dtype=float)) / matrix.shape[0])

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self.matrix[rows]
        return ((block if isinstance(block, np.ndarray) else block.toarray()) - self.centre).astype(np.float32)

    def sample(self, most: int, rng: np.random.Generator) -> np.ndarray:
        return self[sample_rows(len(self), most, rng)]


@dataclass(frozen=True)
class Settings:
    n_comps: int
    quantile: float = 0.5
    power: float = 0.5
    n_landmarks: int = 5000
    force: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Joint:
    coordinates: list[np.ndarray]
    landmarks: list[np.ndarray]
    """The rows of each data set that the decomposition used."""
    values: np.ndarray
    """Singular values, with the trivial first one."""
    bandwidth: float
    purity: float
    n_screened: int
    noise: np.ndarray
    """The second singular value of a sample, and then of each shuffle of it. Empty if there was no test."""

    @property
    def is_noise(self) -> bool:
        return len(self.noise) > 0 and self.noise[0] <= self.noise[1:].max()


def embed(sets: Sequence[DataSet], settings: Settings) -> Steps[Joint]:
    """Screen, embed, and test for noise."""
    rng = np.random.default_rng(settings.seed)
    purity, n_screened = yield from screen(sets, settings.n_comps, rng)
    if purity >= 1 and not settings.force:
        raise UnalignableError(
            f"The data sets cannot be aligned: the median purity of neighbourhoods is {purity:.2f} in "
            f"{n_screened:,} points, where {1 / len(sets):.2f} is well mixed and 1 means that they never meet. "
            "To embed them anyway, force it (force=True, or --force)."
        )
    coordinates, landmarks, values, bandwidth = yield from decompose(sets, settings, rng)
    noise = yield from noise_test(sets, settings.quantile, rng)
    return Joint(coordinates, landmarks, values, bandwidth, purity, n_screened, noise)


def decompose(
    sets: Sequence[DataSet], settings: Settings, rng: np.random.Generator
) -> Steps[tuple[list[np.ndarray], list[np.ndarray], np.ndarray, float]]:
    """The first four fields of `Joint`."""
    most = max(2 * settings.n_landmarks // len(sets), settings.n_comps + 1)
    landmarks = [sample_rows(len(data), most, rng) for data in sets]
    marks = [data[rows] for data, rows in zip(sets, landmarks, strict=True)]
    count = min(settings.n_comps + 1, *map(len, marks))
    (values, vectors), bandwidth = yield from _cross_spectrum(marks, settings.quantile, count, "Embedding")
    # Smaller values are the rounding of single precision.
    count = int((values > 1e-6 * values[0]).sum())
    if count < 2:
        raise ValueError("The data sets share no variation: their kernel has only its trivial component.")
    values, vectors = values[:count], vectors[:, 1:count]
    scaled = vectors * signs_of(vectors) * values[1:] ** settings.power
    known = [part * np.sqrt(len(sets) * len(part)) for part in _split(scaled, marks)]
    coordinates = list(known)
    for own, data in enumerate(sets):
        if len(marks[own]) < len(data):
            others = [(marks[other], known[other]) for other in range(len(sets)) if other != own]
            coordinates[own] = yield from project(data, others, values, bandwidth)
    return coordinates, landmarks, values, bandwidth


def project(
    data: DataSet, others: Sequence[tuple[np.ndarray, np.ndarray]], values: np.ndarray, bandwidth: float
) -> Steps[np.ndarray]:
    """Coordinates of new points, from the other data sets' centred landmarks and their coordinates."""
    marks = np.vstack([points for points, _ in others])
    targets = np.vstack([known / len(known) for _, known in others]) / (len(others) * values[1:])

    def place(rows: slice) -> np.ndarray:
        return gaussian(squared_distances(data[rows], marks), bandwidth) @ targets

    return by_blocks(place, len(data), "Placing points")


def screen(sets: Sequence[DataSet], n_comps: int, rng: np.random.Generator) -> Steps[tuple[float, int]]:
    """The median share of a point's surroundings that is its own data set's, and how many points were used.

    Of more than two data sets it is the worst one's median, since each must meet some other.
    """
    share = min(1, _SCREENED / sum(map(len, sets)))
    least = _SCREENED // (5 * len(sets))
    samples = [data.sample(max(round(share * len(data)), least), rng) for data in sets]
    sizes, stack = np.array([len(sample) for sample in samples]), np.vstack(samples)
    n, stage = len(stack), "Screening for overlap"
    kernel = yield from distance_table(stack, stack, stage)
    gaussian(kernel, _bandwidth([kernel], 0.5, stack))
    yield Progress(stage)
    values, vectors = lanczos(lambda vector: kernel @ vector.astype(np.float32) / n, n, min(n_comps + 1, n - 1), 1e-6)
    places = (vectors * np.sqrt(values.clip(0)))[:, 1:].astype(np.float32)
    squares = yield from distance_table(places, places, stage)
    np.fill_diagonal(squares, 0)
    k = min(_SCREEN_NEIGHBOURS, n // 2)
    reach = yield from by_blocks(lambda rows: np.partition(squares[rows], k, axis=1)[:, k].copy(), n, stage)
    within = squares <= np.median(reach)
    weights = np.column_stack([part.sum(axis=0) for part in _split(within, samples)]) / sizes
    purity = weights[np.arange(n), np.repeat(np.arange(len(sets)), sizes)] / weights.sum(axis=1)
    groups = [purity] if len(sets) == 2 else _split(purity, samples)
    return max(float(np.median(group)) for group in groups), n


def noise_test(sets: Sequence[DataSet], quantile: float, rng: np.random.Generator) -> Steps[np.ndarray]:
    """Shuffling the order of one data set's features keeps its structure, but not what it shares with another."""
    first, *rest = (data.sample(max(_TESTED // len(sets), 50), rng) for data in sets)
    if first.shape[1] < _FEWEST_TO_SHUFFLE:
        return np.empty(0)
    seconds = []
    for _ in range(1 + N_SHUFFLES):
        (values, _), _ = yield from _cross_spectrum([first, *rest], quantile, 2, "Testing for noise")
        seconds.append(values[1])
        rest = [sample[:, rng.permutation(sample.shape[1])] for sample in rest]
    return np.array(seconds)


def _cross_spectrum(marks: Sequence[np.ndarray], quantile: float, count: int, stage: str) -> Steps[tuple[Pairs, float]]:
    kernels = {}
    for a, b in combinations(range(len(marks)), 2):
        kernels[a, b] = yield from distance_table(marks[a], marks[b], stage)
    bandwidth = _bandwidth(list(kernels.values()), quantile, marks[0])
    for kernel in kernels.values():
        gaussian(kernel, bandwidth)
    yield Progress(stage)

    def times(vector: np.ndarray) -> np.ndarray:
        parts = [(part / np.sqrt(len(part))).astype(np.float32) for part in _split(vector, marks)]
        sums = [np.zeros(len(part)) for part in parts]
        for (a, b), kernel in kernels.items():
            sums[a] += kernel @ parts[b]
            sums[b] += parts[a] @ kernel
        return np.concatenate([total / np.sqrt(len(total)) for total in sums]) / (len(marks) - 1)

    return lanczos(times, sum(map(len, marks)), count, 1e-8), bandwidth


def _bandwidth(tables: Sequence[np.ndarray], quantile: float, points: np.ndarray) -> float:
    squares = np.concatenate([table.ravel() for table in tables])
    rank = max(int(np.ceil(quantile * len(squares))) - 1, 0)
    squares.partition(rank)
    with serial_blas():
        rounding = 1e-5 * float(np.vdot(points, points)) / len(points)
    if not squares[rank] > rounding:
        raise ValueError(
            f"The bandwidth is zero: at least {quantile:.0%} of the pairs of points are duplicates. "
            "Remove empty or repeated spots, or raise the quantile."
        )
    return float(squares[rank])


def _split(stacked: np.ndarray, parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    return np.split(stacked, np.cumsum([len(part) for part in parts])[:-1])
