"""The tables of docs/accuracy.md: `python benchmarks/accuracy.py [SECTION.h5ad ...]`.

A section's annotation is `obs["domain"]` or else `obs["label"]`. One that has `obsm["X_pca_bayesspace"]` is also
clustered from those components, with and without scribbles. Without paths, the simulated tables are printed.
"""

import sys
import warnings
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

import napari_subspot as ss

KEY, STORED, SEEDS = "spatial_cluster", "X_pca_bayesspace", range(3)

# For each column: the method of the features, that of the clusters, and what is switched off in the clustering.
VARIANTS = {
    "published": ("pca", "bayesspace", {}),
    "default": ("auto", "consensus", {}),
    "pca": ("pca", "consensus", {}),
    "no smoothing": ("auto", "consensus", {"chain_makers.smoothed": lambda features, *_: features}),
    "no merging": ("auto", "consensus", {"chain_makers._SPARE_CLUSTERS": (0,)}),
    "no contrasts": ("auto", "consensus", {"merging.contrasts": lambda features, _: features}),
    "two chains": ("auto", "consensus", {"chain_makers.N_CHAINS": 2}),
}


def ari(first, second):
    known = first.notna() & second.notna()
    return adjusted_rand_score(first[known].astype(str), second[known].astype(str))


def repeat(adata, seed, use_rep):
    """The section in another order, with a random 90% of its molecules."""
    rng = np.random.default_rng(seed)
    adata = adata[rng.permutation(adata.n_obs)].copy()
    if use_rep is None:
        adata.X = sparse.csr_matrix(adata.X, dtype=np.float32)
        adata.X.data[:] = rng.binomial(adata.X.data.astype(int), 0.9)
    return adata


def scores(adata, truth, variant, use_rep=None, **options):
    """The mean ARI with the annotation, and between repeats."""
    recipe, method, switches = VARIANTS[variant]
    runs = []
    with ExitStack() as stack:
        for name, value in switches.items():
            stack.enter_context(patch(f"napari_subspot.core.{name}", value))
        for seed in SEEDS:
            run = repeat(adata, seed, use_rep)
            if use_rep is None:
                ss.pp.reduce(run, method=recipe)
            ss.tl.cluster(run, truth.nunique(), use_rep=use_rep, method=method, rng=seed, **options)
            runs.append(run.obs.loc[adata.obs_names, KEY])
    return np.mean([ari(truth, run) for run in runs]), np.mean([ari(*pair) for pair in combinations(runs, 2)])


def scribbles(xy, truth):
    """For each domain, 20 spots along the middle half of its longest axis, away from its borders."""
    pins = pd.Series(None, truth.index, object)
    for name in truth.dropna().unique():
        inside = (truth == name).to_numpy()
        depth = KDTree(xy[~inside]).query(xy[inside])[0]
        core = np.flatnonzero(inside)[depth >= np.median(depth)]
        centred = xy[core] - xy[core].mean(axis=0)
        along = core[np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0])]
        middle = along[len(along) // 4 : -len(along) // 4]
        pins.iloc[middle[np.linspace(0, len(middle) - 1, 20).astype(int)]] = name
    return pins.astype("category")


def annotated(path):
    adata = ad.read_h5ad(path)
    truth = adata.obs["domain" if "domain" in adata.obs else "label"]
    rows = {}
    if adata.n_vars:
        rows["counts"] = {variant: scores(adata, truth, variant) for variant in VARIANTS}
    if STORED in adata.obsm:
        adata.obs["scribbles"] = scribbles(adata.obsm["spatial"].astype(float), truth)
        rows["components"] = {variant: scores(adata, truth, variant, STORED) for variant in ("published", "default")}
        rows["components"]["scribbles"] = scores(adata, truth, "default", STORED, pins="scribbles")
    for source, row in rows.items():
        cells = "; ".join(f"{variant} {known:.3f} ({steady:.2f})" for variant, (known, steady) in row.items())
        print(f"{Path(path).stem}, {source}: {cells}", flush=True)


def simulated(shape, gap, seed):
    """Five domains on 40 × 40 hexagons. Their means in 15 features have the spread `gap`, and the noise has 1."""
    rng = np.random.default_rng(seed)
    row, column = np.indices((40, 40)).reshape(2, -1)
    xy = np.c_[column + row % 2 / 2, row * np.sqrt(3) / 2]
    discs = [np.hypot(*(xy - centre).T) < radius for *centre, radius in [(8, 8, 1.6), (30, 10, 2), (20, 28, 2.4)]]
    truth = {
        "bands": row // 8,
        "stripes": row // 3 % 5,
        "thin": np.select([row == 8, row == 30, (row == 19) | (row == 20), row > 20], [2, 3, 4, 1]),
        "small": np.select([*discs, row > 20], [2, 3, 4, 1]),
        "scattered": KDTree(rng.random((120, 2)) * xy.max(axis=0)).query(xy)[1] % 5,
    }[shape]
    features = rng.normal(0, gap, (5, 15))[truth] + rng.normal(size=(len(xy), 15))
    obs = pd.DataFrame({"truth": truth}, np.arange(len(xy)).astype(str))
    return ad.AnnData(obs=obs, obsm={"spatial": xy, "features": features})


def matched(adata):
    """Whether each spot is right once clusters are matched to domains, and the domains' mean F1."""
    truth, found = adata.obs["truth"].to_numpy(), adata.obs[KEY].cat.codes.to_numpy()
    overlap = np.zeros((5, 5))
    np.add.at(overlap, (truth, found), 1)
    domains, match = linear_sum_assignment(overlap, maximize=True)
    f1 = 2 * overlap[domains, match] / (overlap.sum(axis=1) + overlap.sum(axis=0)[match])
    return match[truth] == found, f1.mean()


def simulations():
    for method in ("bayesspace", "consensus"):
        spots = []
        for shape in ("bands", "stripes", "thin", "small", "scattered"):
            cells = []
            for gap in (0.4, 0.7, 1.5):
                runs = []
                for seed in range(40, 45):
                    adata = simulated(shape, gap, seed)
                    ss.tl.cluster(adata, 5, use_rep="features", method=method, rng=seed)
                    right, f1 = matched(adata)
                    runs.append((ari(adata.obs["truth"], adata.obs[KEY]), f1))
                    confidence = adata.obs[f"{KEY}_confidence"]
                    spots.append(pd.DataFrame({"shape": shape, "gap": gap, "confidence": confidence, "right": right}))
                cells.append("gap {} {:.2f} / {:.2f}".format(gap, *np.mean(runs, axis=0)))
            print(f"{method}, {shape}, ARI / F1: {'; '.join(cells)}", flush=True)
        spots = pd.concat(spots, ignore_index=True)
        bands = pd.cut(spots["confidence"], [0, 0.55, 0.7, 0.85, 0.95, 1])
        print(spots.groupby(bands)[["confidence", "right"]].mean().round(3))
        near = spots[spots["confidence"].between(0.85, 0.95)]
        print(
            "Right at a confidence near 0.9:", near.groupby(["shape", "gap"])["right"].agg(["mean", "size"]), sep="\n"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in sys.argv[1:]:
        annotated(section)
    if not sys.argv[1:]:
        simulations()
