"""Which known subtype each program is most like."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.program_groups import standardised
from ..data import records
from ..data.program_groups import ProgramGroups
from ..data.programs import PROGRAMS, score_table

Signatures: TypeAlias = Mapping[str, Iterable[str]] | pd.DataFrame

_FEWEST_GENES = 2


def score_programs(
    programs: AnnData | ProgramGroups | pd.DataFrame, signatures: Signatures, *, key: str = PROGRAMS
) -> pd.DataFrame:
    """Score each program against each subtype's signature, and name the best.

    `programs` is an AnnData after `ss.tl.programs`, the result of `ss.tl.group_programs`, or a table of
    genes × programs. Genes are matched by name, in any letter case.

    `signatures` is what `napari_subspot.io.signatures.read_signatures` makes of a .gmt or .csv file: gene sets by
    name, scored by their mean standardised gene score, or centroids (genes × subtypes), scored by cosine.

    Returns a row for each program: `subtype`, its `score`, the `margin` over the next best, and a column
    `score_<name>` for each subtype. A program that scores above 0 for none has no subtype.
    """
    table = _gene_scores(programs, key)
    values = _by_folded_name(pd.DataFrame(standardised(table.to_numpy(float).T).T, table.index, table.columns))
    scores, absent = {}, []
    for name, weights in _weights(signatures).items():
        weights = weights[weights.index.isin(values.index)]
        if len(weights) < _FEWEST_GENES:
            absent.append(name)
            continue
        found = values.loc[weights.index]
        if isinstance(signatures, pd.DataFrame):
            scores[name] = weights @ found / np.maximum(np.linalg.norm(weights) * np.linalg.norm(found, axis=0), 1e-12)
        else:
            scores[name] = found.mean()
    if not scores:
        raise ValueError(
            f"No signature has {_FEWEST_GENES} genes among the programs', which have names like "
            f"{', '.join(map(str, table.index[:3]))}. Name the signatures' genes in the same way."
        )
    if absent:
        warnings.warn(f"Left out, with too few of their genes in the data: {', '.join(absent)}.", stacklevel=2)
    every = pd.DataFrame(scores).rename_axis("program")
    ranked = np.sort(every.to_numpy(), axis=1)
    best = {
        "subtype": every.idxmax(axis=1).where(ranked[:, -1] > 0),
        "score": ranked[:, -1],
        "margin": ranked[:, -1] - ranked[:, -2] if len(scores) > 1 else np.nan,
    }
    return pd.DataFrame(best).join(every.add_prefix("score_"))


def _gene_scores(programs: AnnData | ProgramGroups | pd.DataFrame, key: str) -> pd.DataFrame:
    if isinstance(programs, AnnData):
        records.require_fresh(programs, key)
        return score_table(programs, key)
    if isinstance(programs, ProgramGroups):
        return programs.scores
    if not isinstance(programs, pd.DataFrame) or not np.isfinite(programs.to_numpy(float)).all():
        raise ValueError("programs must be an AnnData, a result of group_programs, or genes × programs of numbers.")
    return programs


def _weights(signatures: Signatures) -> dict[str, pd.Series]:
    if isinstance(signatures, pd.DataFrame):
        centroids = _by_folded_name(signatures.astype(float))
        # Expression levels mostly say how abundant a gene is. What marks a subtype is its difference from the others.
        if centroids.shape[1] > 1 and centroids.min(axis=None) >= 0 and centroids.notna().all(axis=None):
            centroids = centroids.sub(centroids.mean(axis=1), axis=0)
        return {str(name): column.dropna() for name, column in centroids.items()}
    if not isinstance(signatures, Mapping) or any(isinstance(genes, str) for genes in signatures.values()):
        raise ValueError(
            "signatures must be lists of genes by name, or a table of genes × subtypes. "
            "Read a file with napari_subspot.io.signatures.read_signatures."
        )
    return {str(name): _by_folded_name(pd.Series(1.0, list(genes))) for name, genes in signatures.items()}


def _by_folded_name(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    return table.groupby([[str(name).strip().casefold() for name in table.index]]).mean()
