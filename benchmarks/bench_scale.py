"""Time and peak memory of each tool on a simulated Visium HD section: `python benchmarks/bench_scale.py [BINS ...]`.

With a display, also how long a user waits in a real window.
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
from measure import forget_peak, peak_gib, report, seconds, section
from scipy import sparse

import napari_subspot as ss
from napari_subspot.core.threads import thread_limit
from napari_subspot.pipeline import Recipe, SectionJob
from napari_subspot.pl.paper import figure_bytes

GENES, DOMAINS, DEPTH = 18_000, 8, 200


def simulated_bins(n_bins):
    """Wavy bands of bins of uneven depth, one in fifty empty, between two margins that are off tissue."""
    side, rng = round(n_bins**0.5), np.random.default_rng(0)
    row, column = np.indices((side, side)).reshape(2, -1)
    domain = ((row + 0.05 * side * np.sin(column * 12 / side)) * DOMAINS / side).astype(int) % DOMAINS
    on_tissue = np.abs(column - side / 2) < 0.49 * side
    depth = rng.poisson(DEPTH * rng.gamma(4, 1 / 4, len(row)) * np.where(on_tissue, rng.random(len(row)) > 0.02, 0.05))
    profiles = rng.lognormal(0, 1.5, GENES) * rng.lognormal(0, 0.3, (DOMAINS, GENES))
    # Drawing places in a table of genes is many times quicker than drawing from their probabilities.
    tables = np.array([rng.choice(GENES, 2**20, p=profile / profile.sum()) for profile in profiles], np.int32)
    places = rng.integers(2**20, size=depth.sum(), dtype=np.int32) + np.repeat(domain.astype(np.int32) << 20, depth)
    starts = np.append(0, np.cumsum(depth))
    counts = sparse.csr_matrix((np.ones(len(places), np.float32), tables.ravel()[places], starts), (len(row), GENES))
    counts.sum_duplicates()
    adata = ad.AnnData(counts, obsm={"spatial": np.c_[column, row] * 8.0})
    adata.var_names = [f"Gene{number}" for number in range(GENES)]
    adata.obs = adata.obs.assign(array_row=row, array_col=column, in_tissue=on_tissue.astype(int))
    adata.obs["truth"] = domain.astype(str)
    adata.obs["half"] = np.where(column < side / 2, "left", "right")
    return adata


def tools(adata, folder):
    reference = adata[:: max(1, adata.n_obs // 5000)].copy()
    # Larger sections have bins that are smaller than a subspot already.
    subspots = {"subspots, 2 × 2 a bin": lambda: ss.tl.enhance(adata, per_side=2)} if adata.n_obs < 100_000 else {}
    return {
        "quality": lambda: ss.pp.quality(adata),
        "features": lambda: ss.pp.reduce(adata),
        "clusters": lambda: ss.tl.cluster(adata, DOMAINS),
        "q from 2 to 12": lambda: ss.tl.choose_q(adata),
        **subspots,
        "markers": lambda: ss.tl.markers(adata),
        "borders": lambda: ss.tl.borders(adata),
        "a figure": lambda: figure_bytes(ss.pl.spatial(adata), "png", 300),
        "saving": lambda: ss.write(adata, folder / "section.h5ad"),
        "rebinning by 2": lambda: ss.pp.rebin(adata, 2),
        "one NMF": lambda: ss.tl.nmf(adata, DOMAINS),
        "programs, 20 replicates": lambda: ss.tl.programs(adata, DOMAINS, n_replicates=20),
        "diffusion map": lambda: ss.tl.diffusion_map(adata),
        "pseudotime": lambda: ss.tl.pseudotime(adata, adata.obs_names[adata.obs["in_tissue"] == 1][0]),
        "joint embedding of two halves": lambda: ss.tl.joint_embedding(adata, "half"),
        "labels from 5,000 other bins": lambda: ss.tl.transfer_labels(adata, reference, "truth"),
        "denoising": lambda: ss.pp.denoise(adata),
    }


def measure_tools(adata, folder):
    for name, call in tools(adata, folder).items():
        forget_peak()
        start = time.perf_counter()
        call()
        report(name, time.perf_counter() - start, f"s, peak {peak_gib():.2f} GiB")
    report("adjusted Rand index of the clusters", ss.tl.compare(adata, "truth").attrs["ari"])


def measure_window(path):
    import napari
    from window import answer, settle, wait

    from napari_subspot.pl.maps import Values
    from napari_subspot.widgets.docking import open_dock
    from napari_subspot.workspace.study import Picture
    from napari_subspot.workspace.workspace import Workspace

    def recolour(seed):
        values = np.random.default_rng(seed).random(workspace.study.adata.n_obs)
        picture = Picture("Values", workspace.study.board, Values("Values", values, (0, 1)))
        start = time.perf_counter()
        workspace.display.publish("values", picture)
        workspace.display.show("values")
        return time.perf_counter() - start

    viewer = napari.Viewer()
    viewer.open(path, plugin="napari-subspot")
    clusters, workspace = open_dock(viewer, "Clusters"), Workspace.of(viewer)
    wait(lambda: workspace.study is not None)
    report("from loaded counts to a first map", wait(lambda: "Clusters" in viewer.layers), "s")
    settle(viewer)
    moves = [(clusters.q, 4), (clusters.q, 10), (clusters.q, 6)]
    report("from a control to a new map, median", np.median([answer(viewer, *move) for move in moves]), "s")
    report("a recolour on the GUI thread, median", 1e3 * np.median([recolour(seed) for seed in range(7)]), "ms")
    viewer.close()


def measure_cohort_section(folder):
    """What each section of a cohort costs."""
    ss.write(section(), path := folder / "visium.h5ad")
    job = SectionJob((path,), "visium", folder / "out", Recipe(7))
    forget_peak()
    with thread_limit(1):
        took = seconds(job.whole, 2)
    written = sum(file.stat().st_size for file in job.out.iterdir()) / 1e6
    report("subspot run on a Visium section, one core", took, f"s, peak {peak_gib():.2f} GiB, {written:.0f} MB written")


def main():
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure_cohort_section(folder)
        # Compiles the kernels.
        ss.tl.cluster(simulated_bins(35_000), DOMAINS)
        for n_bins in map(int, sys.argv[1:] or [50_000, 500_000]):
            adata = simulated_bins(n_bins)
            print(f" {adata.n_obs:,} simulated bins × {GENES:,} genes, {adata.X.nnz:,} entries")
            ss.write(adata, folder / "counts.h5ad")
            measure_tools(adata, folder)
            del adata
        if sys.platform != "linux" or "DISPLAY" in os.environ:
            measure_window(folder / "counts.h5ad")


if __name__ == "__main__":
    main()
