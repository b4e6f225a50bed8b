"""Wilcoxon's rank-sum test for every gene and group at once, on sparse values."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from .jit import kernel
from .steps import Progress, Steps
from .threads import parallel_map

_GROUP_BITS, _VALUE_BITS = 8, 32
_BLOCK, _BLOCKS_PER_STEP = 2_000_000, 4


class RankSums(NamedTuple):
    """Each is (groups, genes), of a group against all the other spots."""

    score: np.ndarray
    p_value: np.ndarray
    mean: np.ndarray
    other_mean: np.ndarray
    detected: np.ndarray
    other_detected: np.ndarray


def rank_sums(values: sparse.csr_array, groups: np.ndarray, *, tie_correct: bool) -> Steps[RankSums]:
    """`values` are float32 and not negative. The normal approximation, without a continuity correction."""
    n, n_genes = values.shape
    sizes = np.bincount(groups)[:, None].astype(float)
    ranks, totals, seen = np.zeros((3, n_genes, len(sizes)))
    ties = np.zeros(n_genes)
    yield Progress("Ranking genes", 0)
    by_gene = values.tocsc()
    cuts = np.unique([*np.searchsorted(by_gene.indptr, np.arange(0, by_gene.nnz, _BLOCK)), 0, n_genes])

    def rank(block: slice) -> None:
        entries = slice(by_gene.indptr[block.start], by_gene.indptr[block.stop])
        # Gene, value and group in one number, which numpy sorts with vector instructions.
        packed = np.repeat(
            np.arange(block.start, block.stop) << _VALUE_BITS, np.diff(by_gene.indptr[block.start : block.stop + 1])
        )
        packed |= by_gene.data[entries].view(np.int32) & 0x7FFFFFFF
        packed <<= _GROUP_BITS
        packed |= groups[by_gene.indices[entries]]
        packed.sort()
        _add_ranks(packed, by_gene.indptr.astype(np.int64), entries.start, n, ranks, totals, seen, ties)

    blocks = list(map(slice, cuts[:-1], cuts[1:]))
    for first in range(0, len(blocks), _BLOCKS_PER_STEP):
        yield Progress("Ranking genes", first / len(blocks))
        parallel_map(rank, blocks[first : first + _BLOCKS_PER_STEP])

    ranks, totals, seen = ranks.T, totals.T, seen.T
    zeros, others = n - seen.sum(axis=0), n - sizes
    ranks = ranks + (sizes - seen) * (zeros + 1) / 2
    variance = sizes * others * (n + 1) / 12 * (1 - tie_correct * (ties + zeros**3 - zeros) / (float(n) ** 3 - n))
    score = np.divide(
        ranks - sizes * (n + 1) / 2, np.sqrt(variance.clip(0)), np.zeros_like(ranks), where=variance > 1e-9
    )
    return RankSums(
        score,
        2 * special.ndtr(-np.abs(score)),
        totals / sizes,
        (totals.sum(axis=0) - totals) / others,
        seen / sizes,
        (seen.sum(axis=0) - seen) / others,
    )


@kernel
def _add_ranks(
    packed: np.ndarray,
    starts: np.ndarray,
    offset: int,
    n: int,
    ranks: np.ndarray,
    totals: np.ndarray,
    seen: np.ndarray,
    ties: np.ndarray,
) -> None:
    """For each run of equal, positive values in a gene, its mean rank among all `n` spots."""
    first = 0
    while first < len(packed):
        last, gene_and_value = first + 1, packed[first] >> _GROUP_BITS
        while last < len(packed) and packed[last] >> _GROUP_BITS == gene_and_value:
            last += 1
        gene, value = gene_and_value >> _VALUE_BITS, np.int32(gene_and_value & 0x7FFFFFFF).view(np.float32)
        if value > 0:
            rank = n - (starts[gene + 1] - offset) + (first + last + 1) / 2
            ties[gene] += float(last - first) ** 3 - (last - first)
            for entry in range(first, last):
                group = packed[entry] & ((1 << _GROUP_BITS) - 1)
                ranks[gene, group] += rank
                totals[gene, group] += value
                seen[gene, group] += 1
        first = last


def adjusted(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, for each row."""
    order = np.argsort(p_values, axis=1)[:, ::-1]
    n = p_values.shape[1]
    falling = np.minimum.accumulate(np.take_along_axis(p_values, order, 1) * n / np.arange(n, 0, -1), axis=1)
    result = np.empty_like(p_values)
    np.put_along_axis(result, order, falling, 1)
    return result
