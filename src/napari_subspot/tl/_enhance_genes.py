"""Gene expression predicted for subspots."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import gene_models
from ..core.gene_models import KrigedGenes, Prediction
from ..core.steps import Progress, Steps
from ..core.threads import parallel_map, serial_blas
from ..data.expression import Expression
from ..data.genes import GeneIndex
from ..data.representations import is_nonlinear
from ..data.subspots import enhancement_record
from ..parameters.clustering import GENE_MODEL, MOST_PREDICTED_VALUES
from ..runs import Run, execute
from ._refinement import Refinement

# Genes in one piece of work, as predicted values; and pieces in one step.
_PIECE_VALUES = 1_500_000
_PIECES_PER_STEP = 4


def enhance_genes(
    subspots: AnnData,
    adata: AnnData,
    genes: str | Sequence[str] | None = None,
    model: str = GENE_MODEL.default,
    *,
    layer: str | None = None,
    use_image: bool = True,
) -> pd.DataFrame:
    """Predict `genes` (by default, all) in each subspot, as log1p(counts at the median depth).

    `model="auto"` kriges each gene, guided by the image to the degree that it predicts held-out spots.
    `"linear"` and `"xgboost"` are the paper's fits to the subspots' features.

    Returns subspots × genes. Its `attrs["r2"]` gives each gene's R² on held-out spots: `auto` tells these
    from their neighbours, the other two from their own features, which is easier.
    These values are predictions, not measurements: never test them for significance.
    """
    model = GENE_MODEL.check(model)
    predictor = GenePredictor(subspots, adata, Expression.of(adata, layer), use_image=use_image)
    columns = np.arange(adata.n_vars) if genes is None else GeneIndex(adata).columns(genes)

    def commit(found: Prediction) -> pd.DataFrame:
        table = pd.DataFrame(found.values, subspots.obs_names, adata.var_names[columns], copy=False)
        table.attrs["r2"] = dict(zip(table.columns, found.r2.tolist(), strict=True))
        return table

    return execute(Run("Genes", predictor.predict(columns, model), commit))


class GenePredictor:
    """Keeps what all genes share, so that each further gene is quick."""

    def __init__(self, subspots: AnnData, adata: AnnData, expression: Expression, *, use_image: bool = True) -> None:
        self._refinement, self._expression = Refinement(subspots, adata, use_image=use_image), expression
        record = enhancement_record(subspots)
        use_rep, self._seed = record["use_rep"], int(record["params"]["rng"])
        self._features = None
        if use_rep in adata.obsm and use_rep in subspots.obsm and not is_nonlinear(adata, use_rep):
            self._features = np.asarray(adata.obsm[use_rep])[self._refinement.rows], np.asarray(subspots.obsm[use_rep])

    def predict(self, columns: np.ndarray, model: str) -> Steps[Prediction]:
        n_subspots = len(self._refinement.places)
        if n_subspots * len(columns) > MOST_PREDICTED_VALUES:
            raise ValueError(
                f"{n_subspots:,} subspots × {len(columns):,} genes is over the limit of {MOST_PREDICTED_VALUES:,} "
                "values. Ask for fewer genes at a time."
            )
        yield Progress("Fitting the gene model", 0)
        with serial_blas():
            _ = self._kriged if model == "auto" else self._linear_features
        values, r2 = np.empty((n_subspots, len(columns)), np.float32), np.empty(len(columns))
        size = 1 if model == "xgboost" else max(1, _PIECE_VALUES // n_subspots)

        def fill(start: int) -> None:
            piece = slice(start, start + size)
            predicted, r2[piece] = self._predict(columns[piece], model)
            values[:, piece] = np.maximum(predicted, 0)

        if len(columns) > size:
            self._expression.index_by_gene()
        for start in range(0, len(columns), size * _PIECES_PER_STEP):
            yield Progress("Predicting genes", start / len(columns))
            parallel_map(fill, range(start, min(start + size * _PIECES_PER_STEP, len(columns)), size))
        return Prediction(values, r2)

    @cached_property
    def _kriged(self) -> KrigedGenes:
        genes = self._expression.counts.is_gene
        counts, logged = self._expression.counts_and_logs(
            None if genes.all() else np.flatnonzero(genes), self._refinement.rows
        )
        return KrigedGenes(self._refinement.interpolation, logged, counts)

    @cached_property
    def _linear_features(self) -> tuple[np.ndarray, np.ndarray]:
        """Of spots and subspots. Genes cannot be told from features such as a diffusion map's."""
        if self._features is not None:
            return self._features
        spots, subspots = self._kriged.components
        return spots, subspots[self._refinement.places]

    def _predict(self, columns: np.ndarray, model: str) -> Prediction:
        counts, logged = self._expression.counts_and_logs(columns, self._refinement.rows)
        if model == "auto":
            values, r2 = self._kriged.predict(logged, counts)
            return Prediction(values[self._refinement.places], r2)
        spots, subspots = self._linear_features
        # Spots that were not clustered may have no features.
        known = np.isfinite(spots).all(axis=1)
        if model == "linear":
            return gene_models.linear(spots[known], subspots, logged.toarray()[known])
        return gene_models.boosted(spots[known], subspots, logged.toarray()[known], self._seed)
