"""CellSweep: each barcode's counts as a mixture of its cell type, the ambient pool and the bulk, fitted by EM.

    χ_ig = (1 − β) [α_i a_g + (1 − α_i) p_{z_i, g}] + β m_g

The likelihood alone cannot tell α from ambient RNA inside p. The start, the repulsion and the stopping rule
choose the answer, so the iteration is never accelerated.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .cellsweep_step import STRIP, Barcodes, Common, Expected, Profiles, expect, expect_common
from .features import column_totals, row_totals
from .steps import Progress, Steps
from .threads import kept_threads, parallel_map

FEWEST_EMPTIES = 30

_ALPHA_CAP = 0.9
_START_ALPHA, _START_BETA = 0.7, 0.01
_REPULSION_CAP = 0.25
_TOLERANCE = 1e-4
_LONGEST_BURN_IN, _STEADY_LABELS = 500, 10
_TINY = 1e-12
# A gene in more than this share of the barcodes is quicker to run along whole than to look up.
_COMMON_SHARE = 0.06

# Counts in one thread's block, and in one step. The blocks do not depend on the number of threads.
_BLOCK, _MOST_BLOCKS, _STEP = 600_000, 16, 100_000_000


@dataclass(frozen=True)
class Settings:
    preprint: bool = False
    """A fixed ambient profile, no prior on β, a linear penalty in burn-in only, and burn-in ended by ℓ alone."""
    repulsion: float = 1e-3
    beta_prior: float = 0.01
    """The prior's weight, as a share of all counts."""
    pseudocount: float = 50
    limit: int = 2000


class Swept(NamedTuple):
    counts: sparse.csr_array
    alpha: np.ndarray
    beta: float
    labels: np.ndarray
    ambient: np.ndarray
    profiles: np.ndarray
    iterations: int
    converged: bool


class Mixture:
    """`empties` are the gene totals of all empty barcodes, which share one χ; None if there are none."""

    def __init__(
        self,
        cells: sparse.csr_array,
        labels: np.ndarray,
        empties: np.ndarray | None,
        n_barcodes: int,
        settings: Settings,
    ) -> None:
        n, n_genes = cells.shape
        self.cells, self.settings, self._n_barcodes = cells, settings, n_barcodes
        self.has_empties = empties is not None
        self._empties = np.zeros(n_genes) if empties is None else empties
        self._pseudocount = settings.pseudocount / n_genes
        self._total = float(row_totals(cells).sum() + self._empties.sum())

        sizes = np.bincount(labels)
        members = sparse.csr_array((1 / sizes[labels], (labels, np.arange(n))), dtype=np.float32)
        self.types = _normalised((members @ cells).toarray() + np.float64(self._pseudocount))
        self.bulk = _normalised(column_totals(cells) + self._empties + self._pseudocount / 5)
        self._type_shares = sizes / n
        self.ambient = (
            _normalised(self._empties + self._pseudocount) if self.has_empties else self._type_shares @ self.types
        )
        self.beta, self._empty_alpha = _START_BETA, 1.0
        self.barcodes = Barcodes(
            cells.indptr.astype(np.int64),
            cells.indices.astype(np.int32, copy=False).view(np.uint32),
            cells.data,
            np.full(n, _START_ALPHA),
            labels.astype(np.int32),
            np.zeros(n, bool),
            np.zeros((n, 2)),
            np.argsort(labels, kind="stable"),
        )
        n_blocks = 2 ** int(np.log2(np.clip(cells.nnz / _BLOCK, 1, _MOST_BLOCKS)))
        ends = np.cumsum(np.diff(cells.indptr)[self.barcodes.order])
        self._edges = [*np.searchsorted(ends, np.arange(n_blocks) * cells.nnz / n_blocks).tolist(), n]
        self._table = np.empty((*self.types.shape, 3), np.float32)
        self._table[..., 1] = self.bulk
        self._expected = Expected(np.zeros((n_blocks, *self.types.shape)), np.zeros((n_blocks, n_genes)))

    def flag(self) -> None:
        """A dry E-step finds the cells that are over the cap from the start."""
        self._expect(want_likelihood=False)
        self.barcodes.flagged[:] = self._new_alpha() > _ALPHA_CAP + 1e-6

    def iterate(self, *, burning_in: bool, out: np.ndarray | None = None) -> float:
        """One E-step and M-step. Returns ℓ during burn-in. `out` gets the expected counts of the cells' own RNA."""
        likelihood, bulk_counts = self._expect(burning_in, out)
        from_pool, from_bulk = (1 - self.beta) * self._empty_alpha * self.ambient, self.beta * self.bulk
        chi = np.maximum(from_pool + from_bulk, _TINY)
        bulk_counts += (self._empties / chi) @ from_bulk

        alpha, capping = self._new_alpha(), burning_in and self.has_empties
        self.barcodes.flagged[:] = capping & (alpha > _ALPHA_CAP + 1e-6)
        self.barcodes.alpha[:] = np.minimum(alpha, _ALPHA_CAP) if capping else alpha
        # The cellsweep package caps the empties too. The fit depends on its path, so we follow it.
        self._empty_alpha = _ALPHA_CAP if capping and not self.settings.preprint else 1.0
        prior = 0 if self.settings.preprint else self.settings.beta_prior * self._total
        self.beta = (bulk_counts + _START_BETA * prior) / (self._total + prior)
        if not self.has_empties:
            self._mix_types(self._expected.ambient.sum(axis=0) * self.ambient)
        elif not self.settings.preprint:
            self.ambient = _normalised(self._empties * from_pool / chi + self._pseudocount)
        self._update_types(reduce(np.add, self._expected.own) * self.types, burning_in)
        return (likelihood + self._empties @ np.log(chi)) / self._n_barcodes if burning_in else np.nan

    def _expect(self, want_likelihood: bool, out: np.ndarray | None = None) -> tuple[float, float]:
        self._table[..., 0], self._table[..., 2] = self.ambient, self.types
        profiles = Profiles(self._table, float(self.beta))
        wanted = (want_likelihood, not self.has_empties)
        out = np.empty(0, np.float32) if out is None else out

        common, rest = (None, self.barcodes) if len(out) else self._split

        def of_block(block: int) -> np.ndarray:
            expected = Expected(self._expected.own[block], self._expected.ambient[block])
            first, last = self._edges[block : block + 2]
            found = np.array(expect(first, last, self.barcodes, rest, profiles, wanted, expected, out))
            if common is not None:
                found += expect_common(first, last, self.barcodes, common, profiles, wanted, expected)
            return found

        likelihood, bulk_counts = np.sum(parallel_map(of_block, range(len(self._edges) - 1)), axis=0)
        return likelihood, bulk_counts

    @cached_property
    def _split(self) -> tuple[Common, Barcodes]:
        """Every sum is linear in the counts, so they may be split in two."""
        cells, (_, genes, counts, *_) = self.cells, self.barcodes
        is_common = np.bincount(cells.indices, minlength=cells.shape[1]) > _COMMON_SHARE * cells.shape[0]
        as_bytes = counts.clip(max=255).astype(np.uint8)
        taken = is_common[cells.indices] & (as_bytes == counts)
        dense = sparse.csr_array((as_bytes * taken, cells.indices, cells.indptr), cells.shape)[:, is_common]
        starts = np.append(0, np.cumsum(~taken))[cells.indptr]
        rest = self.barcodes._replace(starts=starts, genes=genes[~taken], counts=counts[~taken])
        dense = dense[self.barcodes.order]
        dense.resize(cells.shape[0], dense.shape[1] + -dense.shape[1] % STRIP)
        strips = dense.toarray().reshape(cells.shape[0], dense.shape[1] // STRIP, STRIP).swapaxes(0, 1)
        return Common(np.flatnonzero(is_common), np.ascontiguousarray(strips)), rest

    def _new_alpha(self) -> np.ndarray:
        return self.barcodes.sums[:, 0] / np.maximum(self.barcodes.sums.sum(axis=1), _TINY)

    def _mix_types(self, ambient_counts: np.ndarray) -> None:
        for _ in range(3):
            fit = self.types @ (ambient_counts / np.maximum(self.ambient, _TINY))
            self._type_shares = _normalised(self._type_shares * fit)
            self.ambient = _normalised(self._type_shares @ self.types)

    def _update_types(self, own: np.ndarray, burning_in: bool) -> None:
        counts = own + self._pseudocount
        penalty = self.settings.repulsion * own.sum(axis=1, keepdims=True) * self.ambient
        if self.has_empties and not self.settings.preprint:
            counts -= np.minimum(penalty, _REPULSION_CAP * counts)
        elif self.has_empties and burning_in:
            counts = penalised_profiles(counts, penalty)
        self.types = _normalised(counts)


def penalised_profiles(counts: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Each row's p that maximises Σ counts · log p − Σ penalty · p: counts / (ν + penalty), with ν by Newton."""
    multiplier = np.maximum(counts.sum(axis=1, keepdims=True) - penalty.max(axis=1, keepdims=True), _TINY)
    for _ in range(6):
        profiles = counts / (multiplier + penalty)
        slope = (profiles / (multiplier + penalty)).sum(axis=1, keepdims=True)
        multiplier = multiplier + (profiles.sum(axis=1, keepdims=True) - 1) / np.maximum(slope, _TINY)
    return counts / (multiplier + penalty)


def sweep(mixture: Mixture) -> Steps[Swept]:
    settings, barcodes = mixture.settings, mixture.barcodes
    yield Progress("Separating ambient RNA", 0)
    if mixture.has_empties:
        mixture.flag()
    likelihoods: list[float] = []
    burning_in, converged, relabelled = True, False, 0
    iteration, per_step = 0, max(1, _STEP // max(mixture.cells.nnz, 100_000))
    while not converged and iteration < settings.limit - 1:
        yield Progress("Separating ambient RNA", iteration / (iteration + 300))
        last = min(iteration + per_step, settings.limit - 1)
        with kept_threads():
            while not converged and iteration < last:
                iteration += 1
                before = mixture.types, mixture.ambient, _contamination(mixture), barcodes.labels.copy()
                likelihood = mixture.iterate(burning_in=burning_in)
                if burning_in:
                    likelihoods.append(likelihood)
                    relabelled = iteration if (barcodes.labels != before[3]).any() else relabelled
                    steady = settings.preprint or iteration - relabelled >= _STEADY_LABELS
                    burning_in = iteration < _LONGEST_BURN_IN and not (steady and _has_levelled(likelihoods))
                converged = not burning_in and _has_stopped(mixture, *before[:3])

    own = np.empty(mixture.cells.nnz, np.float32)
    mixture.iterate(burning_in=False, out=own)
    counts = sparse.csr_array((own, mixture.cells.indices, mixture.cells.indptr), mixture.cells.shape)
    return Swept(
        counts,
        barcodes.alpha,
        float(mixture.beta),
        barcodes.labels,
        mixture.ambient,
        mixture.types,
        iteration + 1,
        converged,
    )


def _contamination(mixture: Mixture) -> np.ndarray:
    return (1 - mixture.beta) * mixture.barcodes.alpha + mixture.beta


def _has_levelled(likelihoods: list[float]) -> bool:
    if len(likelihoods) < 2:
        return False
    tolerance = max(1e-3 * abs(likelihoods[1] - likelihoods[0]), 1e-6 * max(abs(likelihoods[-1]), 1))
    return abs(likelihoods[-1] - likelihoods[-2]) < tolerance


def _has_stopped(mixture: Mixture, types: np.ndarray, ambient: np.ndarray, contamination: np.ndarray) -> bool:
    return bool(
        (not mixture.has_empties or np.abs(mixture.ambient - ambient).sum() < _TOLERANCE)
        and all(np.abs(new - old).sum() < _TOLERANCE for new, old in zip(mixture.types, types, strict=True))
        and np.quantile(np.abs(_contamination(mixture) - contamination), 0.9) < _TOLERANCE
    )


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), _TINY)
