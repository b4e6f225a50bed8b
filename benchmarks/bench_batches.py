"""Corrections of the batch effect between two sections, judged by clustering them together.

`python benchmarks/bench_batches.py A.h5ad B.h5ad COLUMN LABEL…` uses two annotated sections, and drops the
spots with those labels from the second to make the shares differ. Without arguments, a simulated section
is cut into two by splitting its molecules.
"""

import sys
import warnings
from importlib.util import find_spec
from itertools import product

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import napari_subspot as ss
from napari_subspot.core.batches import correct_batches
from napari_subspot.core.features import log_normalise, row_totals
from napari_subspot.core.shared_genes import shared_variable_genes
from napari_subspot.core.steps import finish

SEEDS = range(6)


def thinned(adata, shares, rng):
    """Each molecule is kept with its gene's chance, so counts stay counts with their usual noise."""
    counts = sparse.csr_array(adata.X, copy=True)
    counts.data = rng.binomial(counts.data.astype(int), shares[counts.indices]).astype(np.float32)
    counts.eliminate_zeros()
    return anndata.AnnData(counts, adata.obs, adata.var, obsm={"spatial": adata.obsm["spatial"]})


def sections(rng):
    if len(sys.argv) > 1:
        return ss.read(sys.argv[1]), ss.read(sys.argv[2]), sys.argv[3], sys.argv[4:]
    whole = ss.datasets.simulate(n_genes=2000, depth=3000)
    whole = whole[whole.obs["in_tissue"] == 1].copy()
    first = thinned(whole, np.full(whole.n_vars, 0.5), rng)
    whole.X = sparse.csr_array(whole.X) - first.X
    return first, whole, "true_domain", list(whole.obs["true_domain"].value_counts().index[:2])


def centred(features, codes):
    return features - pd.DataFrame(features).groupby(codes).transform("mean").to_numpy()


def corrections(pair):
    codes = pair.obs["library_id"].cat.codes.to_numpy()
    ss.pp.reduce(pair)
    ss.tl.joint_embedding(pair, "library_id", n_comps=15, force=True)
    features, counts = pair.obsm["X_reduced"].astype(float), sparse.csr_array(pair.X, dtype=np.float32)
    logged = log_normalise(counts, depth := row_totals(counts), depth.mean())
    genes = logged[:, shared_variable_genes([logged[codes == code] for code in (0, 1)], 2000)].toarray()
    yield "none", features
    yield "centred components", centred(features, codes)
    yield "centred genes", PCA(15, svd_solver="randomized", random_state=0).fit_transform(centred(genes, codes))
    yield "joint embedding", pair.obsm["X_joint"]
    if find_spec("harmonypy"):
        from harmonypy import run_harmony

        yield "Harmony", np.asarray(run_harmony(features, pair.obs, "library_id", verbose=False, ncores=1).Z_corr)
    yield "mutual neighbours (ours)", finish(correct_batches(features, codes))


def clusterings(adata, truth, q, use_rep=None):
    known = adata.obs[truth].notna()
    for seed in SEEDS:
        ss.tl.cluster(adata, q, use_rep=use_rep, rng=seed)
        yield adata.obs[known]


def mean_ari(runs, truth):
    return np.mean([adjusted_rand_score(run[truth], run["spatial_cluster"]) for run in runs])


def section_information(run, truth="spatial_cluster"):
    return adjusted_mutual_info_score(run["library_id"], run[truth])


def gap(features, obs, truth):
    """How far apart a domain's two means lie, as a share of the spread of the domains' means."""
    means = pd.DataFrame(features, obs.index).groupby([obs["library_id"], obs[truth]], observed=True).mean()
    first, second = means.loc["first"].align(means.loc["second"], join="inner")
    return np.linalg.norm(first - second, axis=1).mean() / np.sqrt(means.loc["first"].var(ddof=0).sum())


def main():
    rng = np.random.default_rng(0)
    first, clean, truth, dropped = sections(rng)
    factors = rng.lognormal(0, 0.5, clean.n_vars)
    planted = thinned(clean, np.minimum(factors / np.quantile(factors, 0.9), 1), rng)
    q = first.obs[truth].nunique()
    first_alone = mean_ari(clusterings(first.copy(), truth, q), truth)
    for uneven, (batch, second) in product((False, True), {"as it is": clean, "planted": planted}.items()):
        second = second[~second.obs[truth].isin(dropped if uneven else [])].copy()
        alone = (first_alone + mean_ari(clusterings(second.copy(), truth, second.obs[truth].nunique()), truth)) / 2
        pair = anndata.concat({"first": first, "second": second}, label="library_id", index_unique="-")
        own = section_information(pair.obs.dropna(subset=truth), truth)
        print(
            f"  {batch}, {'unequal' if uneven else 'equal'} shares: ARI alone {alone:.2f}, true section AMI {own:.2f}"
        )
        for name, features in corrections(pair):
            pair.obsm["corrected"] = features
            runs = list(clusterings(pair, truth, q, "corrected"))
            scores = (
                mean_ari(runs, truth),
                np.mean(list(map(section_information, runs))),
                gap(features, pair.obs, truth),
            )
            print("    {:<28}ARI {:.2f}  section AMI {:.2f}  gap {:.2f}".format(name, *scores), flush=True)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
