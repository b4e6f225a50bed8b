"""The bleed model on a whole simulated slide, and CellSweep beside its package if that is installed."""

import importlib.util
import time

import numpy as np
import pandas as pd
from anndata import AnnData
from measure import forget_peak, peak_gib, report, seconds
from scipy import sparse

import napari_subspot as ss
from napari_subspot.core.steps import finish
from napari_subspot.pp import _denoise

ss.pp.denoise(ss.datasets.sample(raw=True))
slide = ss.datasets.simulate(78, 64, n_genes=20_000, depth=12_000, bleed=0.3)
del slide.layers["true_counts"]
print(f"  simulated slide: {slide.n_obs:,} spots, {slide.n_vars:,} genes, {slide.X.nnz:,} stored counts")
forget_peak()


def first_gene(step):
    if step.preview is not None:
        report("the kernel is fitted after", time.perf_counter() - started, "s")
        report("one gene from it", seconds(lambda: step.preview().of_genes(np.array([0])), 1), "s")


started = time.perf_counter()
run = _denoise.prepare(slide, _denoise.Options())
run.commit(finish(run.steps, first_gene))
report("the whole slide, default model", time.perf_counter() - started, "s")
report("peak memory of the process", peak_gib(), "GiB")

rng = np.random.default_rng(0)
types = rng.lognormal(0, 1.5, 5000) * rng.lognormal(0, 1, (8, 5000))
types /= types.sum(axis=1, keepdims=True)
kind = np.arange(3000) % 8
cells = sparse.csr_matrix(rng.poisson(2000 * (0.85 * types[kind] + 0.15 * types.mean(axis=0))))
empties = sparse.csr_matrix(rng.poisson(30 * types.mean(axis=0), (12_000, 5000)))
obs = pd.DataFrame({"kind": pd.Categorical(np.r_[kind, np.full(12_000, -1)].astype(str))}).rename(index=str)
droplets = AnnData(
    sparse.vstack([cells, empties], format="csr", dtype=np.float32), obs.assign(empty=obs["kind"] == "-1")
)
report(
    "CellSweep, 3,000 simulated cells and 12,000 empties",
    seconds(lambda: ss.pp.denoise(droplets, labels_key="kind", empty_key="empty"), 2),
    "s",
)
if importlib.util.find_spec("cellsweep"):
    import cellsweep

    options = {"celltype_key": "kind", "is_empty_key": "empty", "threads": 2, "quiet": True}
    report("  the cellsweep package", seconds(lambda: cellsweep.denoise(droplets.copy(), **options), 2), "s")
