"""The matrix that each recipe factorises, and the expression that its programs are reported in."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .features import column_moments, log_normalise, row_totals, variable_genes


@dataclass(frozen=True)
class Inputs:
    matrix: sparse.csr_array
    """Spots × chosen genes: what is factorised."""
    genes: np.ndarray
    expression: sparse.csr_array
    """Spots × all genes, free of depth."""
    mean: np.ndarray
    deviation: np.ndarray
    """Of each gene's expression, as is `mean`; 0 for a constant gene."""


@dataclass(frozen=True)
class Recipe:
    name: str
    n_genes: int
    target_depth: float | None = None


def inputs_for(recipe: Recipe, counts: sparse.csr_array, k: int) -> Inputs:
    if recipe.name == "kotliar":
        inputs = _kotliar(counts, recipe.n_genes)
    else:
        inputs = _couturier(counts, recipe.n_genes, recipe.target_depth)
    if not len(inputs.genes):
        raise ValueError("No gene varies between the spots, so there are no programs to find.")
    if k > len(inputs.genes):
        raise ValueError(f"k is {k}, but only {len(inputs.genes)} varying genes are used. Ask for fewer programs.")
    return inputs


def overdispersed_genes(mean: np.ndarray, deviation: np.ndarray, n_genes: int) -> np.ndarray:
    """Those whose Fano factor most exceeds a line through the steadiest high gene and the typical gene."""
    varying = np.flatnonzero(deviation > 0)
    if len(varying) <= n_genes:
        return varying
    mean, deviation = mean[varying], deviation[varying]
    fano = deviation**2 / mean
    slope = (fano / mean)[np.argsort(-mean)[:20]].min()
    typical = np.all([(x > np.quantile(x, 0.1)) & (x < np.quantile(x, 0.9)) for x in (mean, fano)], axis=0)
    excess = fano / (slope * mean + np.median(fano[typical] if typical.any() else fano))
    return np.sort(varying[np.argsort(-excess, kind="stable")[:n_genes]])


def _kotliar(counts: sparse.csr_array, n_genes: int) -> Inputs:
    """Raw counts of over-dispersed genes, each divided by its standard deviation."""
    depth = row_totals(counts)
    values = np.repeat((1e6 / np.where(depth > 0, depth, 1)).astype(np.float32), np.diff(counts.indptr))
    values *= counts.data
    per_million = sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
    mean, deviation = _moments(per_million)
    genes = overdispersed_genes(mean, deviation, n_genes)
    spread = _moments(counts[:, genes])[1]
    genes, spread = genes[spread > 0], spread[spread > 0]
    matrix = counts[:, genes]
    matrix.data /= spread.astype(np.float32)[matrix.indices]
    return Inputs(matrix, genes, per_million, mean, deviation)


def _couturier(counts: sparse.csr_array, n_genes: int, target_depth: float | None) -> Inputs:
    """log2(1 + counts at a common depth) of variable genes."""
    depth = row_totals(counts)
    # Far above the data's own depth, the step from 0 counts to 1 dwarfs all others, and depth takes over a program.
    logged = log_normalise(counts, depth, target_depth or float(np.median(depth[depth > 0])))
    logged.data /= np.log(2, dtype=np.float32)
    mean, deviation = _moments(logged)
    genes = variable_genes(mean, deviation**2, n_genes)
    return Inputs(logged[:, genes], genes, logged, mean, deviation)


def _moments(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    mean, variance = column_moments(matrix)
    return mean, np.sqrt(variance) * (variance > 1e-10 * mean**2)
