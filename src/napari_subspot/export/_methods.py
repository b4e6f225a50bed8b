"""A methods paragraph, with the settings that were used and what to cite."""

import math
from collections.abc import Iterator
from importlib.metadata import version

from anndata import AnnData

from ..data import annotation, keys, records
from ..data.annotation import Edits
from ..data.exclusion import excluded
from ..data.sections import analysed_rows, library_column
from ..data.subspots import enhancement_record
from ..tl._cluster_problem import corrects_batches

_REFERENCES = {
    "Zhao et al. 2021": "Spatial transcriptomics at subspot resolution with BayesSpace. Nature Biotechnology 39:1375.",
    "Ni et al. 2022": (
        "SpotClean adjusts for spot swapping in spatial transcriptomics data. Nature Communications 13:2971."
    ),
    "Caskey et al. 2026": "CellSweep. Preprint, doi:10.64898/2026.03.04.709349.",
}


def methods(adata: AnnData, subspots: AnnData | None = None) -> str:
    """Describes the stored results, and lists the references."""
    if records.get(adata, keys.CLUSTER) is None:
        raise ValueError("There are no clusters to describe.")
    records.require_fresh(adata, keys.CLUSTER)
    sentences = [
        f"Data were analysed with napari-subspot {version('napari-subspot')}.",
        *_exclusion(adata),
        *(_denoising(adata) if _depends_on(adata, keys.CLUSTER, keys.DENOISED) else ()),
        *_clustering(adata),
        *_edits(adata),
        *(_enhancement(subspots) if subspots is not None else ()),
    ]
    text = " ".join(sentences)
    return "\n".join([text, "", *(f"{key}. {title}" for key, title in _REFERENCES.items() if key in text)])


def _depends_on(adata: AnnData, key: str, earlier: str) -> bool:
    inputs = (records.get(adata, key) or {}).get("inputs", {})
    return earlier in inputs or any(_depends_on(adata, step, earlier) for step in inputs)


def _exclusion(adata: AnnData) -> Iterator[str]:
    if (record := records.get(adata, keys.EXCLUDED)) and excluded(adata).any():
        params = record["params"]
        reasons = {
            f"fewer than {params['min_depth']} counts": params["min_depth"] > 0,
            f"fewer than {params['min_genes']} genes": params["min_genes"] > 0,
            f"over {params['max_mito']:g}% mitochondrial counts": params["max_mito"] < 100,
            "chosen by hand": adata.obs[keys.EXCLUDED_BY_HAND].any(),
        }
        applied = "; ".join(text for text, used in reasons.items() if used)
        yield f"We excluded {excluded(adata).sum():,} spots ({applied})."


def _denoising(adata: AnnData) -> Iterator[str]:
    if not (record := records.get(adata, keys.DENOISED)):
        return
    if record["model"] == "bleed":
        yield (
            "Molecules that had drifted between spots were returned to their origin with a bleed model after SpotClean "
            f"(Ni et al. 2022), fitted to the off-tissue spots (estimated bleed {record['fits']['bleed'].mean():.0%})."
        )
    else:
        yield f"Ambient RNA was removed with CellSweep (Caskey et al. 2026), as in its {record['params']['version']}."


def _clustering(adata: AnnData) -> Iterator[str]:
    record = adata.uns[keys.CLUSTER]
    params, features = record["params"], records.get(adata, record["params"]["use_rep"])
    if features and features["tool"] == "pp.reduce":
        used = features["params"]
        counts = "The raw counts" if used["layer"] is None else f"The {used['layer']} counts"
        n_genes, n_comps = int(adata.varm[params["use_rep"]].any(axis=1).sum()), len(features["variance"])
        recipe = _RECIPES[features.get("recipe", "pca")]
        yield f"{counts} were log-normalised, and {n_genes:,} {recipe.format(n_comps)}."
    else:
        yield f"The features were {_FEATURES.get((features or {}).get('tool', ''), params['use_rep'])}."
    column = library_column(adata, params["library_key"])
    if column and (n_sections := adata.obs[column].nunique()) > 1:
        corrected = ", after a shift of each one's features measured between mutual nearest neighbours"
        yield f"{n_sections} sections were clustered together{corrected * corrects_batches(adata, params)}."
    errors = "normal errors" if math.isinf(params["nu"]) else f"t errors with ν = {params['nu']:g}"
    covariance = "a shared covariance" if params["precision"] == "shared" else "a covariance for each cluster"
    is_subset = adata.n_obs < record["n_obs"]
    spots = "the whole data set, of which these are a subset," if is_subset else f"{len(analysed_rows(adata)):,} spots"
    yield (
        f"We grouped {spots} into q = {params['q']} clusters with the BayesSpace model "
        f"(Zhao et al. 2021), with {errors}, {covariance} and a Potts prior of "
        f"δ = {params['delta']:g} (BayesSpace's gamma)."
    )
    if params["method"] == "consensus":
        smoothing = "features averaged over neighbouring spots" if params["delta"] else "the features"
        merging = "" if params.get("pins") else " with spare clusters, of which the most similar were merged"
        borders = "its borders on the unsmoothed features" if params["delta"] else "its labels"
        yield f"Each chain drew a rough map from {smoothing}{merging}, and then resampled {borders}."
    yield (
        f"{_METHODS[params['method']]} of {record['sweeps']:,} Gibbs sweeps "
        f"(burn-in {record['burn_in']:,}, seed {params['rng']})."
    )


_RECIPES = {
    "pca": "variable genes were reduced to {} principal components",
    "spatial": "genes of highest Moran's I were reduced to the {} components that covary most between neighbours",
}
_FEATURES = {
    "tl.programs": "the usages of consensus NMF programs",
    "tl.nmf": "the usages of NMF programs",
    "tl.diffusion_map": "a diffusion map",
    "tl.joint_embedding": "a duo-landmark joint embedding",
}
_METHODS = {
    "consensus": "Labels are the consensus of independent chains, each",
    "bayesspace": "Labels are the modes of one chain",
}


def _edits(adata: AnnData) -> Iterator[str]:
    if annotation.is_annotated(adata):
        edits = Edits.of(adata)
        painted, pinned = (int(mark.notna().sum()) for mark in (edits.painted, edits.pinned))
        yield f"Clusters were curated into {adata.obs[keys.DOMAIN].nunique()} domains."
        if painted:
            yield f"{painted:,} spots were assigned directly, by hand or from another annotation."
        if pinned and adata.uns[keys.CLUSTER]["params"]["pins"] == annotation.PINNED:
            yield f"{pinned:,} spots were pinned to a domain by hand before clustering."


def _enhancement(subspots: AnnData) -> Iterator[str]:
    record = enhancement_record(subspots)
    params = record["params"]
    anchored = ", with the interiors of domains held fixed" if params["anchored"] else ""
    yield (
        f"Each spot was split into {record['parts']} subspots with BayesSpace's enhancement (δ = {params['delta']:g}, "
        f"ν = {params['nu']:g}, {record['sweeps']:,} sweeps{anchored}). "
        "Expression in subspots is predicted, not measured."
    )
