"""One non-negative factorisation, plain or constrained by labels."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.program_inputs import Recipe
from ..core.programs import Single, single
from ..core.replicates import MAX_PASSES, Effort
from ..core.steps import Steps
from ..data import records
from ..data.programs import NMF, Source
from ..parameters.programs import PROGRAM_GENES, RECIPE, SOLVER, TARGET_DEPTH, TOLERANCE, TOLERANCES, K
from ..runs import Run, execute, seed_of

_RECIPE = "couturier"


@dataclass
class Options:
    """The arguments of `nmf`, checked."""

    k: int
    labels_key: str | None = None
    recipe: str = _RECIPE
    solver: str = SOLVER.default
    tolerance: float | None = None
    n_genes: int = PROGRAM_GENES.default
    target_depth: float | None = None
    layer: str | None = None
    rng: int = 0

    def __post_init__(self) -> None:
        self.k, self.recipe, self.solver = K.check(self.k), RECIPE.check(self.recipe), SOLVER.check(self.solver)
        self.tolerance = TOLERANCE.check_optional(self.tolerance) or TOLERANCES[self.solver]
        self.n_genes = PROGRAM_GENES.check(self.n_genes)
        self.target_depth = TARGET_DEPTH.check_optional(self.target_depth)


def nmf(
    adata: AnnData,
    k: int,
    labels_key: str | None = None,
    *,
    recipe: str = _RECIPE,
    solver: str = SOLVER.default,
    tolerance: float | None = None,
    n_genes: int = PROGRAM_GENES.default,
    target_depth: float | None = None,
    layer: str | None = None,
    key_added: str = NMF,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Factorise the variable genes into `k` programs, from one random start.

    Parameters
    ----------
    labels_key
        A column of `obs`. Spots with the same label get the same usages; spots without one are free.
    recipe
        What is factorised: log2(1 + counts at `target_depth`, or at the median depth) for `"couturier"`,
        or counts over each gene's standard deviation for `"kotliar"`.
    solver
        `"cd"` (coordinate descent) or `"mu"` (multiplicative updates).

    Writes usages to `obsm["X_nmf"]` and programs of unit length to `varm["nmf"]`, whose product is the fit;
    `varm["nmf_scores"]`, `var["nmf_gene"]`, `obs["nmf_dominant"]` and `uns["X_nmf"]`.
    """
    options = Options(k, labels_key, recipe, solver, tolerance, n_genes, target_depth, layer, seed_of(rng))
    execute(prepare(adata, options, key_added))


def prepare(adata: AnnData, options: Options, key_added: str = NMF) -> Run[None]:
    assert options.tolerance
    effort = Effort(1, 1, options.solver, options.tolerance, options.rng)
    recipe = Recipe(options.recipe, options.n_genes, options.target_depth)
    k, labels_key, params = options.k, options.labels_key, asdict(options)
    source, notes = Source.of(adata, k, options.layer, key_added), list[str]()
    # The labels are no recorded input: clusters made from these usages would outdate them, and so themselves.
    labels = None if labels_key is None else _labels(adata, labels_key, source.rows, k, notes)

    def steps() -> Steps[Single]:
        return (yield from single(source.counts.csr(source.rows, genes_only=True), k, labels, recipe, effort))

    def commit(fit: Single) -> None:
        notes.extend(source.store(adata, fit.programs, "tl.nmf", params, error=fit.error, converged=fit.converged))
        if not fit.converged:
            notes.append(f"The fit was still moving after {MAX_PASSES} passes, so its programs are approximate.")

    return Run("Programs", steps(), commit, notes)


def _labels(adata: AnnData, key: str, rows: np.ndarray, k: int, notes: list[str]) -> np.ndarray:
    if not isinstance(key, str) or key not in adata.obs:
        raise ValueError(f"labels_key must name a column of obs, which has {list(adata.obs)}.")
    records.require_fresh(adata, key)
    column = adata.obs[key].iloc[rows].astype(object)
    codes, names = pd.factorize(column.mask(column.isin([""])))
    if not len(names):
        raise ValueError(f"obs[{key!r}] labels no spot. Label some, or leave labels_key out.")
    if k > (free := len(names) + int((codes < 0).sum())):
        raise ValueError(
            f"k is {k}, but the labels in {key!r} leave only {free} different spots. "
            "Ask for fewer programs, or leave some spots unlabelled."
        )
    if free == len(rows):
        notes.append(f"No two spots share a label in {key!r}, so the labels constrain nothing.")
    return codes
