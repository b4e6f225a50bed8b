"""Both embeddings at scale, and Ding and Ma's two simulations."""

import warnings

import numpy as np
import pandas as pd
from anndata import AnnData
from measure import forget_peak, peak_gib, report, seconds
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics import pairwise_distances, rand_score
from sklearn.neighbors import NearestNeighbors

import napari_subspot as ss

N_FEATURES = 800
REPEATS = 5


def points(*sets):
    names = np.repeat([str(number) for number in range(len(sets))], [len(part) for part in sets])
    return AnnData(obs=pd.DataFrame({"set": names}, map(str, range(len(names)))), obsm={"points": np.vstack(sets)})


def embeddings(x, y, n_comps):
    """Each method's coordinates for x and then y."""
    pair = points(x, y)
    with warnings.catch_warnings(action="ignore"):
        ss.tl.joint_embedding(pair, "set", n_comps=n_comps, use_rep="points", force=True)
    stack = np.vstack([x - x.mean(axis=0), y - y.mean(axis=0)])
    squares = pairwise_distances(stack) ** 2
    gamma = 1 / np.median(squares)
    values, vectors = eigsh(np.exp(-gamma * squares), n_comps + 1, v0=np.ones(len(stack)))
    pca = PCA(n_comps, random_state=0)
    return {
        "joint embedding": pair.obsm["X_joint"],
        "PCA of each": np.vstack([pca.fit_transform(x), pca.fit_transform(y)]),
        "PCA of both": pca.fit_transform(stack),
        "kernel PCA of both": KernelPCA(n_comps, kernel="rbf", gamma=gamma, random_state=0).fit_transform(stack),
        "kernel PCA of both, uncentred": (vectors * np.sqrt(values))[:, :-1],
    }


def cluster_scores(rng, tau=8, n=600):
    truth = np.arange(n) % 6
    x, y = (rng.normal(0, np.sqrt(variance), (n, N_FEATURES)) for variance in (0.5, 1))
    for data in (x, y):
        data[:, :6] += 15 * np.eye(6)[truth] + rng.normal(0, 3, (n, 6))
    y[:, 5:26] += rng.uniform(-3 * tau, tau, (n, 21))
    kmeans = KMeans(6, n_init=10, random_state=0)
    return {
        name: np.mean([rand_score(truth, kmeans.fit_predict(part)) for part in np.split(found, 2)])
        for name, found in embeddings(x, y, 6).items()
    }


def torus_scores(rng, n=600):
    def torus():
        around, across = rng.uniform(0, 2 * np.pi, (2, n))
        ring = 2 + 0.8 * np.cos(across)
        return 0.2 * np.sqrt(n) * np.c_[ring * np.cos(around), ring * np.sin(around), 0.8 * np.sin(across)]

    def neighbours(places):
        return NearestNeighbors(n_neighbors=50).fit(places).kneighbors_graph()

    x, y = (rng.normal(0, deviation, (n, N_FEATURES)) for deviation in (0.4, 1))
    x[:, :3] += torus()
    y[:, :3] += (clean := torus())
    y[:, 3:23] += rng.uniform(-8, 8, (n, 20))
    shared = {
        name: np.asarray(neighbours(found[n:]).multiply(neighbours(clean)).sum(axis=1))
        for name, found in embeddings(x, y, 3).items()
    }
    return {name: np.mean(count / (100 - count)) for name, count in shared.items()}


def simulations():
    for title, scores in (("clusters, Rand index", cluster_scores), ("torus, Jaccard of 50 neighbours", torus_scores)):
        means = pd.DataFrame([scores(np.random.default_rng(seed)) for seed in range(REPEATS)]).mean()
        for name, value in means.items():
            report(f"simulated {title}: {name}", value)


def at_scale(what, call):
    forget_peak()
    report(what, seconds(call, repeat=1), "s")
    report(f"{what}, peak memory", peak_gib(), "GiB")


def large_map(rng, n=100_000):
    angle = rng.uniform(0, 4, n)
    arc = points(np.c_[10 * np.cos(angle), 10 * np.sin(angle), np.zeros((n, 13))] + rng.normal(size=(n, 15)))
    at_scale("diffusion map of 100,000 simulated points", lambda: ss.tl.diffusion_map(arc, use_rep="points"))


def large_joint(rng, n=50_000, n_genes=2000):
    profiles = rng.lognormal(-2, 1, n_genes) * rng.lognormal(0, 0.7, (8, n_genes))
    factors = np.repeat(rng.lognormal(0, 0.3, (2, n_genes)), 10, axis=0)
    blocks = (rng.poisson(profiles[rng.integers(8, size=n // 10)] * factor) for factor in factors)
    cells = AnnData(sparse.vstack([sparse.csr_array(block.astype(np.float32)) for block in blocks], "csr"))
    cells.obs["set"] = np.repeat(["first", "second"], n)
    at_scale("joint embedding of 50,000 + 50,000 simulated cells", lambda: ss.tl.joint_embedding(cells, "set"))


if __name__ == "__main__":
    large_map(np.random.default_rng(0))
    large_joint(np.random.default_rng(0))
    simulations()
