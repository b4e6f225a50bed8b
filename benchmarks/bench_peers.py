"""Every job that scanpy, squidpy or scikit-learn also does, on three sizes. CellSweep and cnmf have their own files."""

import io
import os
import warnings

import matplotlib.pyplot as plt
import numpy as np
import scanpy as sc
import squidpy as sq
from measure import seconds, section
from sklearn.decomposition import NMF

import napari_subspot as ss

KEY = "spatial_cluster"


def logged(adata):
    adata = adata.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    return adata


def scanpy_features(adata):
    adata = logged(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000)
    sc.pp.pca(adata, n_comps=15)
    return adata


def scanpy_diffusion(adata):
    sc.pp.neighbors(adata, n_neighbors=15, use_rep="X_reduced", method="gauss")
    sc.tl.diffmap(adata, n_comps=16)


def squidpy_figure(adata):
    images = [name for entry in adata.uns.get("spatial", {}).values() for name in entry.get("images", {})]
    options = {"shape": "hex", "img_res_key": min(images)} if images else {"shape": None}
    sq.pl.spatial_scatter(adata, color=KEY, **options)
    plt.gcf().savefig(io.BytesIO(), format="png", dpi=300)
    plt.close("all")


def jobs(adata):
    """Each job's name, our call and the peer's."""
    adata.X = adata.X.astype(np.float32)
    ss.tl.cluster(adata, 7)
    ss.tl.nmf(adata, 7)
    normal = logged(adata)
    normal.var["mt"] = normal.var_names.str.lower().str.startswith("mt-")
    yield (
        "quality (scanpy)",
        lambda: ss.pp.quality(adata),
        lambda: sc.pp.calculate_qc_metrics(normal, qc_vars=["mt"], percent_top=None, log1p=False),
    )
    for method in ("pca", "auto"):
        yield (
            f"features, {method} (scanpy's PCA)",
            lambda method=method: ss.pp.reduce(adata, method=method),
            lambda: scanpy_features(adata),
        )
    yield (
        "markers (scanpy)",
        lambda: ss.tl.markers(adata),
        lambda: sc.tl.rank_genes_groups(logged(adata), KEY, method="wilcoxon"),
    )
    yield (
        "one NMF (scikit-learn)",
        lambda: ss.tl.nmf(adata, 7),
        lambda: NMF(7, init="random", max_iter=1000, random_state=0).fit(
            logged(adata).X[:, adata.var["nmf_gene"].values]
        ),
    )
    yield "diffusion map (scanpy)", lambda: ss.tl.diffusion_map(adata), lambda: scanpy_diffusion(normal)
    normal.uns["iroot"] = 0
    yield "pseudotime (scanpy)", lambda: ss.tl.pseudotime(adata, 0), lambda: sc.tl.dpt(normal)
    yield (
        "figure (squidpy)",
        lambda: ss.pl.spatial(adata).savefig(io.BytesIO(), format="png", dpi=300),
        lambda: squidpy_figure(adata),
    )


def sections():
    yield section()
    if "SUBSPOT_SECTION" not in os.environ:
        for rows, columns in ((36, 36), (100, 100)):
            adata = ss.datasets.simulate(rows, columns, n_genes=5000, rng=1)
            yield adata[adata.obs["in_tissue"] == 1].copy()


warnings.simplefilter("ignore")
plt.switch_backend("agg")
for adata in sections():
    size = f"{adata.n_obs:,} × {adata.n_vars:,}, {adata.X.nnz / 1e6:.1f} million counts"
    print(f"  {size:<44}{'ours, s':>10}{'peer, s':>10}{'ratio':>8}")
    for name, *calls in jobs(adata):
        ours, theirs = (seconds(call, 3 if adata.n_obs < 10_000 else 2) for call in calls)
        print(f"    {name:<42}{ours:>10.3f}{theirs:>10.3f}{theirs / ours:>8.1f}", flush=True)
