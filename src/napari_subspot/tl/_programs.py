"""Consensus gene programs."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.program_inputs import Recipe
from ..core.programs import Consensus, Settings, consensus
from ..core.replicates import Effort
from ..core.steps import Steps
from ..data.programs import PROGRAMS, Source
from ..parameters.programs import (
    MAX_DISTANCE,
    MAX_K,
    MIN_K,
    MIN_REPRODUCIBILITY,
    MOST_REPLICATE_PROGRAMS,
    N_REPLICATES,
    N_STARTS,
    PROGRAM_GENES,
    RECIPE,
    SOLVER,
    TARGET_DEPTH,
    TOLERANCES,
    K,
)
from ..runs import Run, execute, seed_of

# Fits of logged counts creep on long after their programs have settled.
_LOOSER = {"kotliar": 1, "couturier": 3}


@dataclass
class Options:
    """The arguments of `programs`, checked."""

    k: int | None = None
    recipe: str = RECIPE.default
    n_replicates: int | None = None
    n_starts: int | None = None
    min_k: int = MIN_K.default
    max_k: int = MAX_K.default
    min_reproducibility: float = MIN_REPRODUCIBILITY.default
    noise_limit: bool = True
    max_distance: float = MAX_DISTANCE.default
    solver: str = SOLVER.default
    n_genes: int = PROGRAM_GENES.default
    target_depth: float | None = None
    layer: str | None = None
    rng: int = 0

    def __post_init__(self) -> None:
        for parameter in (RECIPE, MIN_K, MAX_K, MIN_REPRODUCIBILITY, MAX_DISTANCE, SOLVER, PROGRAM_GENES):
            setattr(self, parameter.name, parameter.check(getattr(self, parameter.name)))
        self.k, self.noise_limit = K.check_optional(self.k), bool(self.noise_limit)
        self.n_replicates = N_REPLICATES.check_optional(self.n_replicates) or (100 if self.k else 30)
        self.n_starts = N_STARTS.check_optional(self.n_starts) or (1 if self.k and self.recipe == "kotliar" else 4)
        self.target_depth = TARGET_DEPTH.check_optional(self.target_depth)
        if not self.ks:
            raise ValueError(f"min_k is {self.min_k}, which is above max_k, {self.max_k}.")
        if self.n_replicates * self.ks[-1] > MOST_REPLICATE_PROGRAMS:
            raise ValueError(
                f"{self.n_replicates} replicates of {self.ks[-1]} programs are more than the "
                f"{MOST_REPLICATE_PROGRAMS} that can be compared. Lower n_replicates."
            )

    @property
    def ks(self) -> list[int]:
        return [self.k] if self.k else list(range(self.min_k, self.max_k + 1))

    @property
    def settings(self) -> Settings:
        assert self.n_replicates
        assert self.n_starts
        tolerance = TOLERANCES[self.solver] * _LOOSER[self.recipe]
        effort = Effort(self.n_replicates, self.n_starts, self.solver, tolerance, self.rng)
        recipe = Recipe(self.recipe, self.n_genes, self.target_depth)
        return Settings(recipe, effort, self.max_distance, self.min_reproducibility, self.noise_limit)


def programs(
    adata: AnnData,
    k: int | None = None,
    *,
    recipe: str = RECIPE.default,
    n_replicates: int | None = None,
    n_starts: int | None = None,
    min_k: int = MIN_K.default,
    max_k: int = MAX_K.default,
    min_reproducibility: float = MIN_REPRODUCIBILITY.default,
    noise_limit: bool = True,
    max_distance: float = MAX_DISTANCE.default,
    solver: str = SOLVER.default,
    n_genes: int = PROGRAM_GENES.default,
    target_depth: float | None = None,
    layer: str | None = None,
    key_added: str = PROGRAMS,
    rng: int | np.random.Generator | None = 0,
) -> pd.DataFrame | None:
    """Find gene programs as the consensus of many non-negative factorisations. Needs no positions.

    Parameters
    ----------
    k
        How many. By default, the largest from `min_k` to `max_k` that reaches `min_reproducibility`.
    recipe
        `"kotliar"` (that of the cnmf package) or `"couturier"`.
    n_replicates
        Fits for each k: 100, or 30 when k is being chosen.
    n_starts
        Each replicate is the best of this many: 4, or 1 for `"kotliar"` with a given k.
    noise_limit
        Choose no more programs than stand above the noise. Noise too can be split reproducibly.
    max_distance
        The outlier filter of `"kotliar"`, which cnmf calls `density_threshold`.
    target_depth
        What `"couturier"` scales each spot to before the logarithm: the median depth, or 1e5 as published.

    Writes usages that sum to 1 to `obsm["X_programs"]`, each program's expression of every gene to
    `varm["programs"]`, the scores that rank its genes to `varm["programs_scores"]`, `var["programs_gene"]`,
    `obs["programs_dominant"]` and `uns["X_programs"]`.

    When it chooses k, returns a table by k of `error`, `silhouette`, `reproducibility`, `above_noise` and `chosen`.
    """
    choice = min_k, max_k, min_reproducibility, noise_limit
    options = Options(
        k, recipe, n_replicates, n_starts, *choice, max_distance, solver, n_genes, target_depth, layer, seed_of(rng)
    )
    table = execute(prepare(adata, options, key_added))
    return table.copy() if k is None else None


def prepare(adata: AnnData, options: Options, key_added: str = PROGRAMS) -> Run[pd.DataFrame]:
    source, notes = Source.of(adata, options.ks[0], options.layer, key_added), list[str]()

    def steps() -> Steps[Consensus]:
        counts = source.counts.csr(source.rows, genes_only=True)
        return (yield from consensus(counts, options.ks, options.settings, choose=options.k is None))

    def commit(found: Consensus) -> pd.DataFrame:
        k = found.programs.usages.shape[1]
        table = pd.DataFrame(found.trials).set_index("k")
        if found.above_noise is not None:
            table["above_noise"] = table.index <= found.above_noise
        table["chosen"] = table.index == k
        more = {"trials": table.reset_index(), "replicates": found.replicates, "members": found.members}
        notes.extend(source.store(adata, found.programs, "tl.programs", asdict(options), **more))
        if (reached := table.loc[k, "reproducibility"]) < options.min_reproducibility:
            notes.append(
                f"Only {reached:.0%} of the replicates found the same {k} programs. Another k may be steadier."
            )
        if k == options.max_k and k < (found.above_noise or 0):
            notes.append(f"The largest k that was tried, {k}, was chosen. The data may hold more programs.")
        return table

    return Run("Programs", steps(), commit, notes)
