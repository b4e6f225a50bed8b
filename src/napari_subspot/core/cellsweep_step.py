"""CellSweep's E-step, over the stored counts only."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from .jit import helper, kernel
from .variates import log

STRIP = 1024
"""Common genes that are taken together, for all barcodes, so that their profiles stay in the nearest cache."""

_TINY = f32(1e-12)


class Barcodes(NamedTuple):
    starts: np.ndarray  # the three arrays of a CSR matrix
    genes: np.ndarray
    counts: np.ndarray
    alpha: np.ndarray
    labels: np.ndarray
    flagged: np.ndarray  # over the cap: adds nothing to its type, and may change type
    sums: np.ndarray  # (barcodes, 2): expected ambient and own counts
    order: np.ndarray


class Common(NamedTuple):
    """Genes that many barcodes have, as rows of bytes that vector instructions can run along."""

    genes: np.ndarray
    counts: np.ndarray  # uint8 (strips, barcodes in their order, STRIP), padded with zeros


class Profiles(NamedTuple):
    table: np.ndarray  # float32 (types, genes, 3): a, m and the type's p side by side, for one memory access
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
    rest: Barcodes,
    profiles: Profiles,
    wanted: tuple[bool, bool],
    expected: Expected,
    out: np.ndarray,
) -> tuple[float, float]:
    """Returns the log-likelihood and the expected bulk counts of these barcodes.

    `wanted` says whether the likelihood and the ambient counts of genes are needed. `rest` has the counts that are
    not left to `expect_common`; a flagged barcode needs all of its own.
    """
    expected.own.fill(0)
    expected.ambient.fill(0)
    chi = np.empty(profiles.table.shape[1], np.float32)
    likelihood, bulk_counts = 0.0, 0.0
    # Type by type, so that one profile at a time has to stay in the cache.
    for row in barcodes.order[first:last]:
        source = barcodes if barcodes.flagged[row] else rest
        start, end = source.starts[row], source.starts[row + 1]
        genes, counts, label = source.genes[start:end], source.counts[start:end], barcodes.labels[row]
        alpha, beta, table = barcodes.alpha[row], profiles.beta, profiles.table[label]
        shares = f32((1 - beta) * alpha), f32(beta), f32((1 - beta) * (1 - alpha))
        given = 0.0 if barcodes.flagged[row] else (1 - beta) * (1 - alpha)

        from_ambient, from_bulk, from_own = _attribute(genes, counts, table, shares, given, expected.own[label], chi)
        barcodes.sums[row, 0], barcodes.sums[row, 1] = from_ambient, from_own
        bulk_counts += from_bulk
        if wanted[0]:
            likelihood += _log_likelihood(counts, chi)
        if wanted[1]:
            for j in range(len(genes)):
                expected.ambient[genes[j]] += shares[0] * counts[j] / chi[j]
        if len(out) > 0:
            for j in range(len(genes)):
                out[start + j] = counts[j] * min(shares[2] * table[genes[j], 2] / chi[j], f32(1))

        if barcodes.flagged[row]:
            best = -np.inf
            for candidate in range(len(profiles.table)):
                _attribute(genes, counts, profiles.table[candidate], shares, 0.0, expected.own[label], chi)
                score = _log_likelihood(counts, chi)
                if score > best:
                    best = score
                    barcodes.labels[row] = candidate
    return likelihood, bulk_counts


@helper
def _attribute(
    genes: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    shares: tuple[f32, f32, f32],
    given: float,
    own: np.ndarray,
    chi: np.ndarray,
) -> tuple[float, float, float]:
    """One barcode's expected ambient, bulk and own counts. Fills `chi`, and adds `given` × C / χ to `own`."""
    ambient, bulk, cell = f32(0), f32(0), f32(0)
    for j in range(len(genes)):
        gene = genes[j]
        a, m, p = table[gene, 0], table[gene, 1], table[gene, 2]
        total = shares[0] * a + shares[1] * m + shares[2] * p + _TINY
        chi[j], ratio = total, counts[j] / total
        ambient += ratio * a
        bulk += ratio * m
        cell += ratio * p
        own[gene] += given * ratio
    return float(shares[0] * ambient), float(shares[1] * bulk), float(shares[2] * cell)


@helper
def _log_likelihood(counts: np.ndarray, chi: np.ndarray) -> float:
    total = f32(0)
    for j in range(len(counts)):
        total += f32(counts[j]) * log(chi[j])
    return float(total)


@kernel
def expect_common(
    first: int,
    last: int,
    barcodes: Barcodes,
    common: Common,
    profiles: Profiles,
    wanted: tuple[bool, bool],
    expected: Expected,
) -> tuple[float, float]:
    """Adds the common genes' share to what `expect` found for the barcodes that are not flagged."""
    n_types, beta = len(profiles.table), profiles.beta
    # Rows that straddle cache lines take twice the reads.
    memory = np.ones((2 * n_types + 4) * STRIP + 16, np.float32)
    start = (-np.int64(memory.ctypes.data) % 64) // 4
    work = memory[start : start + len(memory) - 16].reshape(-1, STRIP)
    a, m, ratios, pool, types, totals = work[0], work[1], work[2], work[3], work[4 : 4 + n_types], work[4 + n_types :]
    likelihood, bulk_counts = 0.0, 0.0
    for strip in range(len(common.counts)):
        genes = common.genes[strip * STRIP : (strip + 1) * STRIP]
        for k in range(n_types):
            for j in range(len(genes)):
                entry = profiles.table[k, genes[j]]
                a[j], m[j], types[k, j], totals[k, j], pool[j] = entry[0], entry[1], entry[2], 0, 0
        for place in range(first, last):
            row = barcodes.order[place]
            if barcodes.flagged[row]:
                continue
            alpha, seen, label = barcodes.alpha[row], common.counts[strip, place], barcodes.labels[row]
            shares = f32((1 - beta) * alpha), f32(beta), f32((1 - beta) * (1 - alpha))
            p, own = types[label], totals[label]
            ambient, bulk, cell = _attribute_along(seen, a, m, p, shares, own, ratios)
            barcodes.sums[row, 0] += ambient
            barcodes.sums[row, 1] += cell
            bulk_counts += bulk
            if wanted[1]:
                for j in range(STRIP):
                    pool[j] += shares[0] * ratios[j]
            if wanted[0]:
                for j in range(STRIP):
                    ratios[j] = shares[0] * a[j] + shares[1] * m[j] + shares[2] * p[j] + _TINY
                likelihood += _log_likelihood(seen, ratios)
        for j in range(len(genes)):
            expected.ambient[genes[j]] += pool[j]
            for k in range(n_types):
                expected.own[k, genes[j]] += totals[k, j]
    return likelihood, bulk_counts


@helper
def _attribute_along(
    seen: np.ndarray,
    a: np.ndarray,
    m: np.ndarray,
    p: np.ndarray,
    shares: tuple[f32, f32, f32],
    own: np.ndarray,
    ratios: np.ndarray,
) -> tuple[float, float, float]:
    """`_attribute` for a strip of genes. Fills `ratios` with C / χ."""
    ambient, bulk, cell = f32(0), f32(0), f32(0)
    for j in range(STRIP):
        from_ambient, from_bulk, from_cell = a[j], m[j], p[j]
        ratio = f32(seen[j]) / (shares[0] * from_ambient + shares[1] * from_bulk + shares[2] * from_cell + _TINY)
        ambient += ratio * from_ambient
        bulk += ratio * from_bulk
        cell += ratio * from_cell
        own[j] += shares[2] * ratio
        ratios[j] = ratio
    return float(shares[0] * ambient), float(shares[1] * bulk), float(shares[2] * cell)
