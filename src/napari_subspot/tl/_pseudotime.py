"""Pseudotime from a root."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.pseudotime import diffusion_time, diffusion_time_in_piece, flood_time
from ..core.steps import Steps, at_once
from ..data import keys, records
from ..data.annotation import labels_key
from ..data.embeddings import DIFFUSION, PSEUDOTIME, basis_key, made_by, rank_key
from ..data.representations import spread
from ..data.sections import analysed_rows
from ..parameters.embeddings import MIN_FLOODED, N_FLOODS, PSEUDOTIME_METHOD
from ..runs import Run, execute, seed_of
from ._diffusion_map import Options, diffusion_map, points_of

Root: TypeAlias = int | str | Sequence[Any] | np.ndarray | pd.Series | pd.Index


def pseudotime(
    adata: AnnData,
    root: Root,
    *,
    method: str = PSEUDOTIME_METHOD.default,
    cluster_key: str | None = None,
    n_floods: int = N_FLOODS.default,
    min_flooded: int = MIN_FLOODED.default,
    diffusion_key: str = DIFFUSION,
    key_added: str = PSEUDOTIME,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Order the spots by how far they are from `root` along the data, from 0 to 1.

    Parameters
    ----------
    root
        A spot's name or row number; a list of these or a boolean mask; or the name of a cluster.
    cluster_key
        The column of `obs` in which `root` is a label. Without it, text that is no spot's name is looked for
        among the named domains and the spatial clusters.
    method
        `"dpt"` is diffusion pseudotime. `"flood"` is URD's mean arrival of `n_floods` random floods, each of which
        ends after a step that reaches fewer than `min_flooded` spots.
    diffusion_key
        The diffusion map to use. The default one is made first if need be.

    Writes `obs[key_added]`, which is NaN off tissue and where the root cannot be reached, and `uns[key_added]`.
    `obs[f"{key_added}_rank"]` has the same order in even steps, for maps in which one gap would take all the colours.
    """
    seed = seed_of(rng)
    _check_request(adata, method, n_floods, min_flooded, key_added)
    roots = root_rows(adata, root, cluster_key)
    if diffusion_key == DIFFUSION and DIFFUSION not in adata.obsm:
        diffusion_map(adata)
    execute(prepare(adata, roots, method, n_floods, min_flooded, diffusion_key, key_added, seed))


def prepare(
    adata: AnnData,
    roots: np.ndarray,
    method: str = PSEUDOTIME_METHOD.default,
    n_floods: int = N_FLOODS.default,
    min_flooded: int = MIN_FLOODED.default,
    diffusion_key: str = DIFFUSION,
    key_added: str = PSEUDOTIME,
    seed: int = 0,
) -> Run[None]:
    """`roots` comes from `root_rows`."""
    params = _check_request(adata, method, n_floods, min_flooded, key_added)
    params |= {"root": adata.obs_names[roots].to_numpy(object), "diffusion_key": diffusion_key, "rng": seed}
    record = made_by(adata, diffusion_key, "tl.diffusion_map")
    records.require_fresh(adata, diffusion_key)
    rows, options, notes = analysed_rows(adata), Options(**record["params"]), list[str]()
    inputs, sources = records.runs_of(adata, [diffusion_key]), np.searchsorted(rows, roots)

    def on_graph(taking: Steps[np.ndarray]) -> Steps[np.ndarray]:
        walk = yield from options.walk((yield from taking))
        if method == "flood":
            return (yield from flood_time(walk, sources, params["n_floods"], params["min_flooded"], seed))
        return (yield from diffusion_time_in_piece(walk, sources, options.n_comps))

    if method == "dpt" and len(record["piece_sizes"]) == 1:
        values = np.asarray(record["eigenvalues"])
        vectors = np.asarray(adata.obsm.get(basis_key(diffusion_key), np.full((adata.n_obs, 1), np.nan)))[rows]
        if not np.isfinite(vectors).all():
            raise ValueError(f"{diffusion_key!r} does not cover all of these spots. Run ss.tl.diffusion_map again.")
        steps = at_once(lambda: diffusion_time(values, vectors, sources), "Pseudotime")
    else:
        steps = on_graph(points_of(adata, options, rows))

    def commit(times: np.ndarray) -> None:
        adata.obs[key_added] = spread(times.astype(np.float32), rows, adata.n_obs)
        adata.obs[rank_key(key_added)] = adata.obs[key_added].rank(pct=True).astype(np.float32)
        missed = int(np.isnan(times).sum())
        records.store(adata, key_added, "tl.pseudotime", params, records.fingerprint(times), inputs, n_missed=missed)
        if missed:
            cause = "the graph of neighbours is disconnected. Raise n_neighbors to join it"
            if method == "flood" and min_flooded:
                cause = "the floods stopped short of them. Use more roots, or min_flooded=0"
            notes.append(f"{missed:,} of {len(rows):,} spots have no pseudotime: {cause}.")

    return Run("Pseudotime", steps, commit, notes)


def root_rows(adata: AnnData, root: Root, cluster_key: str | None = None) -> np.ndarray:
    """The analysed rows that `root` stands for."""
    given = np.atleast_1d(np.asarray(root))
    is_cluster = keys.CLUSTER in adata.obs and given.dtype.kind == "U" and not adata.obs_names.isin(given).any()
    if cluster_key is None and is_cluster:
        cluster_key = labels_key(adata) if adata.obs[labels_key(adata)].isin(given).any() else keys.CLUSTER
    if cluster_key is not None:
        chosen = _members(adata, cluster_key, given.astype(str))
    elif given.dtype == bool:
        if given.shape != (adata.n_obs,):
            raise ValueError(f"root is a mask of shape {given.shape}, but there are {adata.n_obs} spots.")
        chosen = np.flatnonzero(given)
    elif given.dtype.kind in "iu":
        if len(outside := given[(given < 0) | (given >= adata.n_obs)]):
            raise ValueError(f"root {outside[0]} is not a row: they run from 0 to {adata.n_obs - 1}.")
        chosen = given
    else:
        names = pd.Index(given.ravel().astype(str))
        if len(unknown := names[~names.isin(adata.obs_names)]):
            raise ValueError(f"root {unknown[0]!r} is no spot's name. For a label, name its column as cluster_key.")
        chosen = np.flatnonzero(adata.obs_names.isin(names))
    if not len(roots := np.intersect1d(chosen, analysed_rows(adata))):
        raise ValueError("root has no spot that is analysed: it is empty, off tissue or excluded.")
    return roots


def _members(adata: AnnData, key: str, labels: np.ndarray) -> np.ndarray:
    if key not in adata.obs:
        raise ValueError(f"cluster_key {key!r} is not a column of obs, which has {list(adata.obs)}.")
    codes, values = pd.factorize(adata.obs[key], sort=True)
    names = [str(value) for value in values]
    for label in labels.tolist():
        if label not in names:
            raise ValueError(f"root {label!r} is neither a spot nor a label in obs[{key!r}], which has {names[:20]}.")
    return np.flatnonzero(np.isin(codes, [names.index(label) for label in labels]))


def _check_request(adata: AnnData, method: str, n_floods: int, min_flooded: int, key: str) -> dict[str, Any]:
    records.claim_with(adata, key, adata.obs, rank_key(key), adata.obs)
    return {
        "method": PSEUDOTIME_METHOD.check(method),
        "n_floods": N_FLOODS.check(n_floods),
        "min_flooded": MIN_FLOODED.check(min_flooded),
    }
