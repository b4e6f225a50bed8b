"""Hexagonal and square lattices: one affine map from whole steps to pixels."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# Steps to the neighbours, going round.
_HEXAGONAL_STEPS = np.array([[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]])
_SQUARE_STEPS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])

# Printed spots of legacy arrays stray by up to a third of the pitch, though most stay far closer.
_TYPICAL_STRAY = 0.2


@dataclass(frozen=True)
class Lattice:
    hexagonal: bool
    index: np.ndarray
    """(n, 2) whole steps along the two basis vectors."""
    basis: np.ndarray
    """(2, 2): a row of (x, y) pixels for each vector. They lead to two adjacent neighbours."""
    origin: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        return _HEXAGONAL_STEPS if self.hexagonal else _SQUARE_STEPS

    @property
    def regular_basis(self) -> np.ndarray:
        """The basis of the undistorted lattice of pitch 1."""
        return np.array([[1, 0], [0.5, math.sqrt(3) / 2]]) if self.hexagonal else np.eye(2)

    @property
    def centres(self) -> np.ndarray:
        return self.index @ self.basis + self.origin

    @property
    def pitch(self) -> float:
        return float(np.linalg.norm(self.steps @ self.basis, axis=1).mean())

    def units_at(self, steps: np.ndarray) -> np.ndarray:
        """(n, len(steps)): the unit that each step leads to, or -1."""
        reach = int(np.abs(steps).max())
        index = self.index - self.index.min(axis=0) + reach
        height, width = index.max(axis=0) + reach + 1
        table = np.full(height * width, -1, np.int32)
        place = index @ [width, 1]
        table[place] = np.arange(len(index))
        return table[place[:, None] + steps @ [width, 1]]

    def own_order(self) -> np.ndarray | None:
        """The units row by row, turned as the tissue's own lopsidedness says. None if it has a symmetry.

        So a section is numbered alike however its image lies, and with or without its array indices.
        """
        places = (self.index - self.index.mean(axis=0)) @ self.regular_basis @ [1, 1j]
        size = (np.abs(places) ** 3).sum() or 1
        lean, trefoil = (places**2 * places.conj()).sum() / size, (places**3).sum() / size
        # Every pair of adjacent steps is a basis, and together they are the lattice's turns and mirror images.
        bases = [
            np.array([one, other])
            for side in (1, -1)
            for one, other in zip(self.steps, np.roll(self.steps, side, 0), strict=True)
        ]
        scores = []
        for basis in bases:
            first, second = basis @ self.regular_basis @ [1, 1j]
            # Slanted, so that a mirror image scores differently.
            direction = (3 * first + second) / abs(3 * first + second)
            scores.append((lean / direction + trefoil / direction**3).real)
        runner_up, best = np.argsort(scores)[-2:]
        if scores[best] - scores[runner_up] < 1e-9:
            return None
        return np.lexsort(np.rint(self.index @ np.linalg.inv(bases[best])).T)

    def colours(self) -> np.ndarray:
        """The fewest classes such that neighbours never share one."""
        i, j = self.index.T
        return (i - j) % 3 if self.hexagonal else (i + j) % 2

    def part_corners(self, parts: int) -> np.ndarray:
        """(parts, corners, 2) in steps from a spot's centre: the whole spot, 6 wedges or m × m squares."""
        if self.hexagonal:
            corners = (self.steps + np.roll(self.steps, 1, axis=0)) / 3
            if parts == 1:
                return corners[None]
            return np.stack([np.zeros((6, 2)), corners, np.roll(corners, -1, axis=0)], axis=1)
        side = math.isqrt(parts)
        lower = np.indices((side, side)).reshape(2, -1).T
        return (lower[:, None] + [[0, 0], [1, 0], [1, 1], [0, 1]]) / side - 0.5

    def part_centres(self, parts: int) -> np.ndarray:
        return self.part_corners(parts).mean(axis=1)


def find_lattice(xy: np.ndarray, array_index: np.ndarray | None) -> Lattice | None:
    """The lattice that the (row, column) indices describe, or else one that the positions lie on."""
    lattice = None if array_index is None else _from_indices(xy, array_index)
    return lattice or _from_positions(xy)


def positions_of(array_index: np.ndarray) -> np.ndarray:
    """Undistorted (x, y) of pitch 1."""
    return (array_index * _axis_lengths(array_index))[:, ::-1]


def _axis_lengths(array_index: np.ndarray) -> np.ndarray:
    """Of one row and one column. Indices that skip every other column are Visium's hexagons."""
    return np.array([math.sqrt(3) / 2, 0.5] if _staggered(array_index) else [1.0, 1.0])


def _staggered(array_index: np.ndarray) -> bool:
    return np.ptp(array_index.sum(axis=1) % 2) == 0


def _affine(index: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle = index.mean(axis=0)
    matrix = np.linalg.lstsq(index - middle, xy - xy.mean(axis=0))[0]
    return matrix, xy.mean(axis=0) - middle @ matrix


def _from_indices(xy: np.ndarray, array_index: np.ndarray) -> Lattice | None:
    if not np.isfinite(array_index).all() or (array_index % 1).any() or not np.ptp(array_index, axis=0).any():
        return None
    array_index = (array_index - array_index[0]).astype(np.int64)
    if np.linalg.matrix_rank(array_index) == 2:
        matrix, origin = _affine(array_index, xy)
    else:
        # One line of spots fixes only a turn and a scale.
        axes = _axis_lengths(array_index) * [1j, 1]
        regular = array_index @ axes
        axes *= np.vdot(regular, (xy - xy[0]) @ [1, 1j]) / np.vdot(regular, regular)
        matrix, origin = np.c_[axes.real, axes.imag], xy[0]

    # Steps are chosen in index space, so that turning the image renumbers nothing.
    if not _staggered(array_index):
        lengths = np.linalg.norm([[1, 1], [1, -1], [0, 1]] @ matrix, axis=1)
        hexagonal = min(lengths[:2]) < 1.2 * lengths[2] < max(lengths[:2])
        steps = [[0, 1], [1, 0] if lengths[0] > lengths[1] or not hexagonal else [1, 1]]
    else:
        diagonal, across, down = np.linalg.norm([[1, 1], [0, 2], [2, 0]] @ matrix, axis=1)
        hexagonal = min(across, down) < 1.2 * diagonal
        steps = [[0, 2] if across < down else [2, 0], [1, 1]] if hexagonal else [[1, 1], [1, -1]]
    index = np.rint(array_index @ np.linalg.inv(steps)).astype(np.int64)
    return _if_it_fits(Lattice(bool(hexagonal), index, steps @ matrix, origin), xy)


def _from_positions(xy: np.ndarray) -> Lattice | None:
    if len(xy) < 7:
        return None
    middle = np.argsort(np.linalg.norm(xy - np.median(xy, axis=0), axis=1), kind="stable")[:2000]
    distance, near = KDTree(xy).query(xy[middle], range(2, 8))
    pitch = np.median(distance[:, 0])
    bonds = (xy[near] - xy[middle, None])[(distance > 0.7 * pitch) & (distance < 1.25 * pitch)]
    if not len(bonds):
        return None
    angles = np.arctan2(bonds[:, 1], bonds[:, 0])
    order = {fold: np.exp(1j * fold * angles).mean() for fold in (6, 4)}
    fold = max(order, key=lambda fold: abs(order[fold]))
    if abs(order[fold]) < 0.6:
        return None
    # The first vector is the one nearest an axis of the image, which keeps the raster upright.
    directions = (np.angle(order[fold]) + 2 * np.pi * np.arange(fold // 2)) / fold
    first = directions[np.argmin(np.abs(np.sin(2 * directions)).round(6))]
    direction = np.rint((angles - first) * fold / (2 * np.pi)).astype(int) % fold
    bond_steps = (_HEXAGONAL_STEPS if fold == 6 else _SQUARE_STEPS)[direction]
    basis, _, rank, _ = np.linalg.lstsq(bond_steps, bonds)
    if rank < 2:
        return None

    # An error in the basis grows with distance, so refit on a disc that doubles.
    origin, radius = xy[middle[0]], 4 * pitch
    reach = np.linalg.norm(xy - origin, axis=1)
    while True:
        index = np.rint((xy - origin) @ np.linalg.inv(basis)).astype(np.int64)
        inside = reach < radius
        if np.linalg.matrix_rank(index[inside] - index[inside][0]) == 2:
            basis, origin = _affine(index[inside], xy[inside])
        if inside.all():
            return _if_it_fits(Lattice(fold == 6, index, basis, origin), xy)
        radius *= 2


def _if_it_fits(lattice: Lattice, xy: np.ndarray) -> Lattice | None:
    """Refuses indices that are really pixels, that repeat, or that belong to other positions."""
    span = np.ptp(lattice.index, axis=0) + 1
    lengths = np.linalg.norm(lattice.steps @ lattice.basis, axis=1)
    if span.prod(dtype=float) > max(20_000, 100 * len(xy)) or not lengths.max() < 2 * lengths.min():
        return None
    stray = np.linalg.norm(lattice.centres - xy, axis=1) / lattice.pitch
    if np.median(stray) > _TYPICAL_STRAY or stray.max() > 1:
        return None
    around = lattice.units_at(np.vstack([[0, 0], lattice.steps]))
    distinct = (around[:, 0] == np.arange(len(xy))).all()
    # Scattered spots of a real array may have no neighbours; numbers as large as pixels never do.
    plausible = (around[:, 1:] >= 0).any() or span.max() <= 130
    return lattice if distinct and plausible else None
