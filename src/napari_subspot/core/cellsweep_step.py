"""CellSweep's E-step, over the stored counts only."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from .jit import helper, kernel
from .variates import log

_TINY = f32(1e-12)


class Barcodes(NamedTuple):
    starts: np.ndarray  # the three arrays of a CSR matrix
    genes: np.ndarray
    counts: np.ndarray
    alpha: np.ndarray
    labels: np.ndarray
    flagged: np.ndarray  # over the cap: adds nothing to its type, and may change type
    new_alpha: np.ndarray


class Profiles(NamedTuple):
    ambient: np.ndarray
    bulk: np.ndarray
    types: np.ndarray
    beta: float


class Expected(NamedTuple):
    """Expected counts, each still to be multiplied by its gene's entry in the profile."""

    own: np.ndarray  # (types, genes)
    ambient: np.ndarray  # (genes,)


@kernel
def expect(
    first: int,
    last: int,
    barcodes: Barcodes,
    profiles: Profiles,
    wanted: tuple[bool, bool],
    expected: Expected,
    out: np.ndarray,
) -> tuple[float, float]:
    """Returns the log-likelihood and the expected bulk counts of these barcodes.

    `wanted` says whether the likelihood and the ambient counts of genes are needed.
    """
    expected.own.fill(0)
    expected.ambient.fill(0)
    work = np.empty((4, len(profiles.ambient)), np.float32)
    ambient, bulk, own, ratio = work[0], work[1], work[2], work[3]
    likelihood, bulk_counts = 0.0, 0.0
    beta = f32(profiles.beta)
    for row in range(first, last):
        start, end = barcodes.starts[row], barcodes.starts[row + 1]
        genes, counts, label = barcodes.genes[start:end], barcodes.counts[start:end], barcodes.labels[row]
        ambient_share = f32((1 - profiles.beta) * barcodes.alpha[row])
        own_share = f32((1 - profiles.beta) * (1 - barcodes.alpha[row]))
        _gather(profiles.ambient, genes, ambient_share, ambient)
        _gather(profiles.bulk, genes, beta, bulk)
        _gather(profiles.types[label], genes, own_share, own)

        from_ambient, from_bulk, from_own = f32(0), f32(0), f32(0)
        for j in range(len(genes)):
            r = counts[j] / (ambient[j] + bulk[j] + own[j] + _TINY)
            ratio[j] = r
            from_ambient += r * ambient[j]
            from_bulk += r * bulk[j]
            from_own += r * own[j]
        barcodes.new_alpha[row] = from_ambient / (from_ambient + from_own + 1e-12)
        bulk_counts += float(from_bulk)
        if wanted[0]:
            likelihood += _log_likelihood(counts, ambient, bulk, own)
        if wanted[1]:
            _scatter(ratio, genes, ambient_share, expected.ambient)
        if len(out) > 0:
            for j in range(len(genes)):
                out[start + j] = min(ratio[j] * own[j], counts[j])

        if not barcodes.flagged[row]:
            _scatter(ratio, genes, own_share, expected.own[label])
            continue
        best = -np.inf
        for candidate in range(len(profiles.types)):
            _gather(profiles.types[candidate], genes, own_share, own)
            score = _log_likelihood(counts, ambient, bulk, own)
            if score > best:
                best = score
                barcodes.labels[row] = candidate
    return likelihood, bulk_counts


@helper
def _gather(profile: np.ndarray, genes: np.ndarray, share: f32, out: np.ndarray) -> None:
    for j in range(len(genes)):
        out[j] = share * profile[genes[j]]


@helper
def _scatter(ratio: np.ndarray, genes: np.ndarray, share: f32, totals: np.ndarray) -> None:
    for j in range(len(genes)):
        totals[genes[j]] += share * ratio[j]


@helper
def _log_likelihood(counts: np.ndarray, ambient: np.ndarray, bulk: np.ndarray, own: np.ndarray) -> float:
    total = 0.0
    for j in range(len(counts)):
        total += counts[j] * log(ambient[j] + bulk[j] + own[j] + f32(1e-30))
    return total
