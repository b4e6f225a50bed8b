"""Clusters, subspots, predicted genes and figures on one Visium section."""

import numpy as np
from measure import forget_peak, peak_gib, report, seconds, section

import napari_subspot as ss
from napari_subspot.pl.paper import figure_bytes

# R BayesSpace 1.15.3 took these multiples of one 15 x 15 factorisation a spot, per iteration, on DLPFC 151673.
# R is not run here: its times are estimated from that calibration.
R_SPOTS, R_SUBSPOTS = 1.2, 11.8


def per_sweep(run, short, long):
    return (seconds(lambda: run(long), 2) - seconds(lambda: run(short), 2)) / (long - short)


adata = section()
print(f"  {adata.n_obs:,} spots, {adata.n_vars:,} genes, {adata.X.nnz:,} stored counts")
stack = np.tile(np.eye(15) + 0.1, (adata.n_obs, 1, 1))
yardstick = seconds(lambda: np.linalg.inv(np.linalg.cholesky(stack)), 9)

forget_peak()
before = peak_gib()
ss.tl.cluster(adata, 7, method="bayesspace", n_sweeps=20_000)
report("memory for features and 20,000 sweeps, beyond imports and data", peak_gib() - before, "GiB")
sweep = per_sweep(lambda n: ss.tl.cluster(adata, 7, method="bayesspace", n_sweeps=n), 500, 2500)
report("one sweep of spots", sweep * 1e3, "ms")
report("  times R's (estimated)", R_SPOTS * yardstick / sweep)
sweep = per_sweep(lambda n: ss.tl.enhance(adata, n_sweeps=n), 300, 1000)
report("one sweep of subspots", sweep * 1e3, "ms")
report("  times R's (estimated)", R_SUBSPOTS * yardstick / sweep)

ss.pp.reduce(adata)
report("default clustering", took := seconds(lambda: ss.tl.cluster(adata, 7)), "s")
report("  times R's 50,000 iterations (estimated)", 50_000 * R_SPOTS * yardstick / took)
forget_peak()
report("default enhancement", took := seconds(lambda: ss.tl.enhance(adata), 2), "s")
report("  times R's 100,000 iterations (estimated)", 100_000 * R_SUBSPOTS * yardstick / took)
subspots = ss.tl.enhance(adata)
report("500 genes predicted", seconds(lambda: ss.tl.enhance_genes(subspots, adata, adata.var_names[:500]), 1), "s")
report("peak memory of the process, enhancing and predicting", peak_gib(), "GiB")

report("q from 2 to 12", seconds(lambda: ss.tl.choose_q(adata), 1), "s")
report(
    "a figure of subspots, as a 300 dpi PNG", seconds(lambda: figure_bytes(ss.pl.spatial(subspots), "png", 300)), "s"
)
report("  as a PDF", seconds(lambda: figure_bytes(ss.pl.spatial(subspots), "pdf", 300), 1), "s")
