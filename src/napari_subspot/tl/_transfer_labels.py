"""Labels from a reference, through the joint embedding."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.joint import Joint
from ..core.steps import Steps
from ..core.votes import vote
from ..data import keys, records
from ..data.clusters import categorical
from ..data.colours import colours_of
from ..data.counts import find_counts
from ..data.embeddings import TRANSFERRED, groups_of
from ..data.matching import matching_genes
from ..data.representations import spread
from ..data.sections import analysed_rows, library_column
from ..parameters.clustering import N_COMPS
from ..parameters.embeddings import JOINT_GENES, N_LANDMARKS, N_VOTERS, QUANTILE
from ..runs import Run, execute, seed_of
from ._joint_embedding import Options, check_sets, diagnostics, doubts, expression_sets

MOST_LABELS = 254


def transfer_labels(
    adata: AnnData,
    reference: AnnData,
    labels_key: str,
    *,
    n_comps: int = N_COMPS.default,
    n_neighbors: int = N_VOTERS.default,
    n_genes: int = JOINT_GENES.default,
    layer: str | None = None,
    reference_layer: str | None = None,
    quantile: float = QUANTILE.default,
    n_landmarks: int = N_LANDMARKS.default,
    force: bool = False,
    library_key: str | None = None,
    key_added: str = TRANSFERRED,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Give each spot the label in `reference.obs[labels_key]` that most of its nearest reference points have.

    The reference is an annotated section or single cells, with counts; it is not changed. Genes are matched by
    name or id. Nearness is measured in a joint embedding, whose options are those of `ss.tl.joint_embedding`,
    and in which each section of `adata` is a data set.

    Writes `obs[key_added]` with the reference's categories and colours, the winning share of the `n_neighbors`
    votes in `obs[f"{key_added}_confidence"]`, and `uns[key_added]`.
    """
    options = Options(n_comps, n_genes, quantile, n_landmarks=n_landmarks, force=force, rng=seed_of(rng))
    execute(prepare(adata, reference, labels_key, options, n_neighbors, layer, reference_layer, library_key, key_added))


def prepare(
    adata: AnnData,
    reference: AnnData,
    labels_key: str,
    options: Options,
    n_neighbors: int = N_VOTERS.default,
    layer: str | None = None,
    reference_layer: str | None = None,
    library_key: str | None = None,
    key_added: str = TRANSFERRED,
) -> Run[None]:
    n_neighbors = N_VOTERS.check(n_neighbors)
    records.claim_with(adata, key_added, adata.obs, keys.confidence(key_added), adata.obs)
    labels, known = _labels(reference, labels_key)
    colours = colours_of(reference, labels_key, len(labels.categories))
    rows, column = analysed_rows(adata), library_column(adata, library_key)
    groups = groups_of(adata, column, rows) if column else {"to label": rows}
    check_sets(groups)
    check_sets({"reference": known})
    counts, their_counts = find_counts(adata, layer), find_counts(reference, reference_layer)
    gene_tables = AnnData(var=pd.DataFrame(adata.var).copy()), AnnData(var=pd.DataFrame(reference.var).copy())
    params = {"labels_key": labels_key, "n_neighbors": n_neighbors, "layer": layer, **asdict(options)}
    params |= {"reference_layer": reference_layer, "library_key": library_key}
    inputs, notes = records.runs_of(adata, [layer]), list[str]()

    def steps() -> Steps[tuple[Joint, int, np.ndarray, np.ndarray]]:
        own, theirs = matching_genes(*gene_tables)
        is_gene = counts.is_gene[own] & their_counts.is_gene[theirs]
        matrices = [their_counts.csr(known)[:, theirs[is_gene]]]
        matrices += [counts.csr(members)[:, own[is_gene]] for members in groups.values()]
        sets, genes, _ = yield from expression_sets(matrices, options.n_genes)
        found = yield from options.embed(sets)
        voters, queries = found.coordinates[0], np.vstack(found.coordinates[1:])
        codes, shares = yield from vote(voters, labels.codes[known], queries, n_neighbors)
        # A spot without counts is like nothing, however its neighbours vote.
        empty = np.concatenate([matrix.sum(axis=1) == 0 for matrix in matrices[1:]])
        return found, len(genes), np.where(empty, -1, codes), np.where(empty, np.nan, shares)

    def commit(result: tuple[Joint, int, np.ndarray, np.ndarray]) -> None:
        found, n_genes, codes, shares = result
        order = np.concatenate(list(groups.values()))
        adata.obs[key_added] = pd.Categorical.from_codes(spread(codes, order, adata.n_obs, -1), dtype=labels.dtype)
        adata.obs[keys.confidence(key_added)] = spread(shares.astype(np.float32), order, adata.n_obs)
        adata.uns[keys.colours(key_added)] = colours
        facts = diagnostics(found) | {"n_genes": n_genes}
        records.store(adata, key_added, "tl.transfer_labels", params, records.fingerprint(codes), inputs, **facts)
        notes.extend(doubts(found))

    return Run("Label transfer", steps(), commit, notes)


def _labels(reference: AnnData, key: str) -> tuple[pd.Categorical, np.ndarray]:
    """The reference's labels, and its analysed rows that have one."""
    if key not in reference.obs:
        raise ValueError(f"labels_key {key!r} is not a column of the reference's obs, which has {list(reference.obs)}.")
    labels, rows = categorical(reference.obs[key]).copy(), analysed_rows(reference)
    rows = rows[labels.codes[rows] >= 0]
    if not 2 <= (count := len(np.unique(labels.codes[rows]))) <= MOST_LABELS:
        raise ValueError(f"The reference has {count} different labels in {key!r}; 2 to {MOST_LABELS} are needed.")
    return labels, rows
