"""Several sections as one AnnData."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from . import keys, records
from .annotation import ANCHOR, PAINTED, PINNED
from .counts import find_counts
from .embeddings import basis_key, landmark_key, rank_key
from .exclusion import NO_THRESHOLDS, excluded, store_exclusion
from .programs import Slots
from .sections import entry_key, has_positions, in_tissue, sections_of

_USERS_DECISIONS = ("pp.exclude", "read_labels")
_COMPANIONS: dict[str, Callable[[str], Iterable[str]]] = {
    "pp.denoise": lambda key: (f"{key}_label", f"{key}_start"),
    "pp.quality": lambda key: keys.QUALITY_COLUMNS,
    "tl.annotate": lambda key: (ANCHOR, PAINTED),
    "tl.cluster": lambda key: (keys.weight(key), keys.confidence(key)),
    "tl.diffusion_map": lambda key: (basis_key(key),),
    "tl.enhance": lambda key: (keys.weight(key), keys.confidence(key)),
    "tl.joint_embedding": lambda key: (landmark_key(key),),
    "tl.nmf": lambda key: (Slots(key).dominant, Slots(key).genes),
    "tl.programs": lambda key: (Slots(key).dominant, Slots(key).genes),
    "tl.pseudotime": lambda key: (rank_key(key),),
    "tl.transfer_labels": lambda key: (keys.confidence(key),),
}
"""What each tool stores beside its key."""


def join_sections(sections: Mapping[str, AnnData]) -> AnnData:
    """The sections end to end, on the genes that they share. The inputs are not changed.

    `X` holds each section's counts, wherever it kept them. Spots are named `<barcode>-<section>`, and
    `obs["library_id"]` names their section and its entry in `uns["spatial"]`. The user's columns, and the layers,
    `obsm` and `obsp` that every section has, are kept. Our own results are not: separate fits are not comparable.
    """
    if not sections:
        raise ValueError("There are no sections to join.")
    parts = list(sections.values())
    columns = _shared_genes(sections)
    libraries, entries, xy = _libraries(sections)
    obs = _joined_obs(parts)
    barcodes = [adata.obs_names.astype(str) + f"-{name}" for name, adata in sections.items()]
    obs.index = make_index_unique(pd.Index(np.concatenate(barcodes)))
    obs[keys.LIBRARY] = pd.Categorical(libraries, pd.unique(libraries))

    joined = AnnData(obs=obs, var=parts[0].var.iloc[columns[0]].drop(columns=_ours(parts[0]), errors="ignore"))
    if joined.n_vars:
        joined.X = _stacked([_counts(name, adata) for name, adata in sections.items()], columns)
    for key in _users_in_all(parts, "layers"):
        joined.layers[key] = _stacked([adata.layers[key] for adata in parts], columns)
    for key in _users_in_all(parts, "obsm"):
        if (values := _stacked_values([adata.obsm[key] for adata in parts], obs.index)) is not None:
            joined.obsm[key] = values
    for key in _users_in_all(parts, "obsp"):
        joined.obsp[key] = sparse.csr_matrix(sparse.block_diag([sparse.coo_matrix(a.obsp[key]) for a in parts]))
    if xy is not None:
        joined.obsm[keys.SPATIAL], joined.uns[keys.SPATIAL] = xy, entries
    joined.uns.update(_users_colours(parts, obs))
    if keys.EXCLUDED in obs:
        # Each section had its own thresholds, so only the outcome carries over.
        store_exclusion(joined, excluded(joined), excluded(joined), NO_THRESHOLDS)
    return joined


def _shared_genes(sections: Mapping[str, AnnData]) -> list[np.ndarray]:
    """Each section's columns. Ids are trusted over names, which change between references."""
    parts = list(sections.values())
    # These names serve only for matching, so how their repeats are numbered concerns no one.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        spellings = [[make_index_unique(adata.var_names.astype(str)) for adata in parts]]
        spellings.append([make_index_unique(names.str.upper()) for names in spellings[0]])
    if all("gene_ids" in adata.var and adata.var["gene_ids"].is_unique for adata in parts):
        spellings.insert(0, [pd.Index(adata.var["gene_ids"].astype(str)) for adata in parts])
    found = [np.array([names.get_indexer(lists[0]) for names in lists]) for lists in spellings]
    columns = max((places[:, (places >= 0).all(axis=0)] for places in found), key=np.size)
    if not columns.size and any(adata.n_vars for adata in parts):
        examples = "; ".join(f"{name} has {', '.join(a.var_names[:2]) or 'none'}" for name, a in sections.items())
        raise ValueError(f"The sections share no gene ({examples}). Name their genes in the same way.")
    return list(columns)


def _counts(name: str, adata: AnnData) -> Any:
    try:
        return find_counts(adata).csr()
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _stacked(matrices: list[Any], columns: list[np.ndarray]) -> sparse.csr_matrix:
    blocks = [
        sparse.csr_matrix(matrix)[:, kept] if not np.array_equal(kept, range(matrix.shape[1])) else matrix
        for matrix, kept in zip(matrices, columns, strict=True)
    ]
    return sparse.vstack([sparse.csr_matrix(block) for block in blocks], format="csr")


def _stacked_values(values: list[Any], index: pd.Index) -> Any:
    """None if the sections' columns do not correspond."""
    if all(isinstance(part, pd.DataFrame) for part in values):
        alike = all(set(part.columns) == set(values[0].columns) for part in values)
        return pd.concat(values).set_axis(index) if alike else None
    if all(isinstance(part, np.ndarray) and part.shape[1:] == values[0].shape[1:] for part in values):
        return np.concatenate(values)
    return None


def _libraries(sections: Mapping[str, AnnData]) -> tuple[np.ndarray, dict[str, Any], np.ndarray | None]:
    """Each spot's section, the sections' images, and the positions. Sections within an input stay apart."""
    names = [np.full(adata.n_obs, str(name), object) for name, adata in sections.items()]
    unplaced = [name for name, adata in sections.items() if not has_positions(adata)]
    if len(unplaced) == len(sections):
        return np.concatenate(names), {}, None
    if unplaced:
        raise ValueError(f"{unplaced[0]} has no positions, so it cannot be joined with sections that have.")
    entries: dict[str, Any] = {}
    positions = [np.empty((adata.n_obs, 2)) for adata in sections.values()]
    for (name, adata), labels, xy in zip(sections.items(), names, positions, strict=True):
        inner = sections_of(adata)
        for section in inner:
            library = str(name) if len(inner) == 1 else f"{name} {section.name}"
            if entry_key(library) in entries:
                raise ValueError(f"Two sections would both be called {library!r}. Rename one.")
            labels[section.rows], xy[section.rows] = library, section.xy
            # The pixels are shared, but aligning one copy must not move the other.
            entries[entry_key(library)] = {k: copy(v) if isinstance(v, dict) else v for k, v in section.spatial.items()}
    return np.concatenate(names), entries, np.concatenate(positions)


def _joined_obs(parts: list[AnnData]) -> pd.DataFrame:
    tables = [_users_obs(adata) for adata in parts]
    obs = pd.concat(tables, ignore_index=True)
    for name in obs.select_dtypes(["object", "string"]):
        # Text beside gaps or numbers cannot be saved as it is.
        labels = obs[name].map(str, na_action="ignore")
        ordered = [str(label) for table in tables if name in table for label in pd.Categorical(table[name]).categories]
        obs[name] = pd.Categorical(labels, list(dict.fromkeys([*ordered, *labels.dropna().unique()])))
    obs = obs.astype({name: bool for name in obs.select_dtypes("boolean") if obs[name].notna().all()})
    if keys.IN_TISSUE in obs:
        obs[keys.IN_TISSUE] = np.concatenate([in_tissue(adata) for adata in parts]).astype(np.int64)
    return obs


def _ours(adata: AnnData) -> list[str]:
    """The names of our results, in any slot."""
    names = []
    for key in adata.uns:
        if (record := records.get(adata, key)) and record["tool"] not in _USERS_DECISIONS:
            names += [key, record.get("fraction_key", key), *_COMPANIONS.get(record["tool"], lambda _: ())(key)]
    return names


def _users_obs(adata: AnnData) -> pd.DataFrame:
    """Domains that the user named stay as plain labels, and leave their key free for the joined data."""
    named = [key for key in adata.obs if (records.get(adata, key) or {}).get("tool") == "tl.annotate" and key != PINNED]
    obs = adata.obs.drop(columns=_ours(adata), errors="ignore")
    obs = obs.assign(**{f"{key}_before_joining": adata.obs[key] for key in named})
    return obs.astype(dict.fromkeys(obs.select_dtypes(bool), "boolean"))


def _users_in_all(parts: list[AnnData], slot: str) -> list[str]:
    return [
        key
        for key in getattr(parts[0], slot)
        if key is not None and all(key in getattr(adata, slot) and key not in _ours(adata) for adata in parts)
    ]


def _users_colours(parts: list[AnnData], obs: pd.DataFrame) -> dict[str, list[str]]:
    """Colours follow their labels, where every label has one."""
    found = {}
    for name in obs.select_dtypes("category"):
        colours: dict[str, str] = {}
        for adata in reversed(parts):
            if name in adata.obs and name not in _ours(adata):
                labels = map(str, pd.Categorical(adata.obs[name]).categories)
                colours.update(zip(labels, adata.uns.get(keys.colours(name), ()), strict=False))
        if colours and all(str(label) in colours for label in obs[name].cat.categories):
            found[keys.colours(name)] = [str(colours[str(label)]) for label in obs[name].cat.categories]
    return found
