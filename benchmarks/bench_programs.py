"""Gene programs: the default scan over k, its effort against the published one, and the cnmf package."""

import importlib.util
import tempfile
import warnings

import numpy as np
from measure import forget_peak, peak_gib, report, seconds, section
from scipy.optimize import linear_sum_assignment

import napari_subspot as ss

K, REPLICATES = 7, 12


def chosen_k(adata):
    return adata.obsm["X_programs"].shape[1]


def scan(adata, recipe):
    forget_peak()
    report(f"{recipe}: k from 2 to 15", seconds(lambda: ss.tl.programs(adata, recipe=recipe), 1), "s")
    report(f"{recipe}: peak memory", peak_gib(), "GiB")
    report(f"{recipe}: k chosen", chosen_k(adata))


def published_effort(adata):
    """On a corner of the data, since it is 17 times the work."""
    small = adata[:: max(1, adata.n_obs // 900)].copy()
    for name, effort in (("default 30 × 4", {}), ("published 100 × 20", {"n_replicates": 100, "n_starts": 20})):
        ss.tl.programs(small, recipe="couturier", n_genes=400, max_k=6, **effort)
        report(f"k up to 6 chosen on {small.n_obs} spots × 400 genes with the {name} starts", chosen_k(small))


def against_cnmf(adata):
    import cnmf

    adata = adata[np.ravel(adata.X.sum(axis=1)) >= 100]
    adata = adata[:, np.ravel((adata.X > 0).sum(axis=0)) >= 10].copy()
    adata.X = adata.X.astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        ss.write(adata, f"{folder}/counts.h5ad")
        run = cnmf.cNMF(output_dir=folder, name="run")

        def theirs():
            run.prepare(f"{folder}/counts.h5ad", components=[K], n_iter=REPLICATES, seed=0)
            run.factorize()
            run.combine()
            run.consensus(k=K, density_threshold=0.5, show_clustering=False)

        their_time = seconds(theirs, 1)
        usages = run.load_results(K=K, density_threshold=0.5)[0].to_numpy()
    our_time = seconds(lambda: ss.tl.programs(adata, K, n_replicates=REPLICATES), 2)
    similarity = np.corrcoef(usages.T, adata.obsm["X_programs"].T)[:K, K:]
    report(f"k = {K}, {REPLICATES} replicates", our_time, "s")
    report("times faster than cnmf", their_time / our_time)
    report("median correlation with cnmf's usages", np.median(similarity[linear_sum_assignment(-similarity)]))


warnings.simplefilter("ignore")
adata = section()
print(f"  {adata.n_obs} spots × {adata.n_vars} genes")
ss.tl.programs(adata, 2, n_replicates=4)
for recipe in ("kotliar", "couturier"):
    scan(adata, recipe)
published_effort(adata)
if importlib.util.find_spec("cnmf"):
    against_cnmf(adata)
