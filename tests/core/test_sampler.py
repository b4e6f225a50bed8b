"""The sampler is exact: against enumeration, scipy's distributions and Geweke's joint-distribution test."""

import os
import subprocess
import sys
from itertools import product

import numba
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from napari_subspot.core.chain import Chain
from napari_subspot.core.component_update import draw_means, draw_precisions
from napari_subspot.core.geometry import greedy_colours
from napari_subspot.core.model import Components, Model, Sums
from napari_subspot.core.tiling import Tiling
from napari_subspot.core.unit_update import update_tile, whiten_components
from napari_subspot.core.variates import derive

# A 3 x 3 torus: every unit has four neighbours, so the conditionals belong to one joint law.
TORUS = np.stack([np.roll(np.arange(9).reshape(3, 3), s, a).ravel() for s in (1, -1) for a in (0, 1)], 1).astype("i4")
TILING = Tiling.by_colour(greedy_colours(TORUS), TORUS)


def all_labellings(q, delta):
    """Every labelling of the torus, and its log prior up to a constant."""
    labellings = np.array(list(product(range(q), repeat=9)))
    agreeing_edges = (labellings[:, :, None] == labellings[:, TORUS]).sum(axis=(1, 2)) / 2
    return labellings, 2 * delta / 4 * agreeing_edges


@numba.njit
def draws_given_components(n, state):
    units = state.units
    whiten_components(state.components, state.centres)
    labels, weights = (
        np.empty((n, len(units.labels)), np.uint8),
        np.empty((n, *units.weights.shape), np.float32),
    )
    fits = np.zeros(n)
    for sweep in range(n):
        for tile in range(len(units.features)):
            key = derive(derive(np.uint64(5), sweep), tile)
            fits[sweep] += update_tile(key, tile, state)
        labels[sweep], weights[sweep] = units.labels, units.weights
    return labels, weights.reshape(n, -1), fits


@numba.njit
def component_draws(n, model, sums, components):
    d = components.means.shape[1]
    means, roots = np.empty((n, *components.means.shape)), np.empty((n, *components.roots.shape))
    for i in range(n):
        drawn = Components(components.means.copy(), components.roots.copy())
        draw_means(derive(np.uint64(1), i), model, sums, drawn, np.zeros((2, d, d)))
        means[i] = drawn.means
        drawn = Components(components.means.copy(), components.roots.copy())
        draw_precisions(derive(np.uint64(2), i), model, sums, drawn, np.zeros((2, d, d)))
        roots[i] = drawn.roots
    return means, roots


def fixed_chain(q, d, model, shared, rng):
    features = rng.normal(size=(9, d))
    chain = Chain(TILING, TILING.pack(features, np.float32), np.zeros(9), q, model, 0, shared_precision=shared)
    chain.components.means[:] = rng.normal(0, 0.5, (q, d))
    chain.components.roots[:] = np.tril(rng.normal(0, 0.3, chain.components.roots.shape), -1)
    chain.components.roots[:] += np.eye(d) * rng.uniform(0.7, 1.3, (len(chain.components.roots), 1, d))
    covariances = [np.linalg.inv(root.T @ root) for root in np.broadcast_to(chain.components.roots, (q, d, d))]
    laws = [
        stats.multivariate_normal(mean, cov) if np.isinf(model.nu) else stats.multivariate_t(mean, cov, model.nu)
        for mean, cov in zip(chain.components.means, covariances, strict=True)
    ]
    return chain, features, np.array([law.logpdf(features) for law in laws]).T


@pytest.mark.parametrize(("nu", "shared"), [(4, True), (np.inf, True), (2.5, False)])
def test_label_frequencies_match_enumeration(nu, shared):
    n, q = 40_000, 3
    chain, _, log_density = fixed_chain(q, 5, Model(1.0, nu), shared, np.random.default_rng(0))
    labellings, log_prior = all_labellings(q, 1.0)
    exact = softmax(log_prior + log_density[np.arange(9), labellings].sum(axis=1))

    drawn = draws_given_components(n, chain.state)[0][:, TILING.slots]

    marginals = np.tensordot(exact, labellings[:, :, None] == np.arange(q), 1)
    np.testing.assert_allclose((drawn[:, :, None] == np.arange(q)).mean(axis=0), marginals, atol=0.015)
    np.testing.assert_allclose(TILING.unpack(chain.tally.labels) / n, marginals, atol=0.015)
    pairs = np.tensordot(exact, labellings[:, :, None] == labellings[:, None], 1)
    np.testing.assert_allclose((drawn[:, :, None] == drawn[:, None]).mean(axis=0), pairs, atol=0.015)


def test_weights_follow_their_gamma_and_the_fit_is_the_t_density():
    nu, d = 3.0, 5
    chain, features, log_density = fixed_chain(1, d, Model(1.5, nu), True, np.random.default_rng(1))
    _, weights, fits = draws_given_components(10_000, chain.state)
    distance = (((features - chain.components.means[0]) @ chain.components.roots[0].T) ** 2).sum(axis=1)
    scaled = weights[:, TILING.slots] * (nu + distance) / 2
    assert stats.kstest(scaled.ravel(), stats.gamma((nu + d) / 2).cdf).pvalue > 0.001
    np.testing.assert_allclose(TILING.unpack(chain.tally.weights) / 10_000, (nu + d) / (nu + distance), rtol=1e-3)
    constant = stats.multivariate_t(np.zeros(d), df=nu).logpdf(np.zeros(d))
    assert fits[0] + 9 * constant == pytest.approx(log_density.sum() + 9 * 2 * 1.5, abs=1e-3)


def test_means_and_precision_follow_their_conditionals():
    rng = np.random.default_rng(2)
    n, d, model = 12, 3, Model(0.0, 4.0, 0.7, 2.0, 0.5)
    y, w, z = rng.normal(1, 1, (n, d)), rng.gamma(2, 0.5, n), np.arange(n) % 2
    member = z == np.arange(2)[:, None]
    sums = Sums(member.sum(1).astype(float), member @ w, (member * w) @ y, ((y.T * w) @ y)[None].copy())
    root = np.tril(rng.normal(size=(d, d)), -1) + np.eye(d)
    given = Components(rng.normal(size=(2, d)), root[None].copy())

    means, roots = component_draws(40_000, model, sums, given)

    for k in range(2):
        covariance = np.linalg.inv(0.7 * np.eye(d) + sums.weight[k] * root.T @ root)
        white = (means[:, k] - covariance @ root.T @ root @ sums.first[k]) @ np.linalg.cholesky(
            np.linalg.inv(covariance)
        )
        np.testing.assert_allclose(white.T @ white / len(white), np.eye(d), atol=0.03)
        assert stats.kstest(white.ravel(), "norm").pvalue > 0.001
    residuals = y - given.means[z]
    law = stats.wishart(n + 2, np.linalg.inv(0.5 * np.eye(d) + (residuals.T * w) @ residuals))
    ours, theirs = roots[:, 0].swapaxes(1, 2) @ roots[:, 0], law.rvs(40_000, random_state=0)
    assert stats.ks_2samp(ours.reshape(-1, 9), theirs.reshape(-1, 9)).pvalue.min() > 0.0005


@pytest.mark.parametrize("shared", [True, False])
def test_geweke(shared):
    """Redrawing the data between sweeps must leave every unknown with its prior."""
    rng = np.random.default_rng(3)
    q, d, model = 2, 2, Model(0.8, 5.0, mean_precision=2.0, alpha=5.0, beta=4.0)
    chain = Chain(TILING, TILING.pack(np.zeros((9, d)), np.float32), np.zeros(9), q, model, 7, shared_precision=shared)
    seen = []
    for _ in range(30_000):
        z, w = chain.labels, chain.units.weights.ravel()[TILING.slots]
        means, roots = chain.components
        noise = np.linalg.solve(roots[z * (not shared)], rng.normal(size=(9, d, 1)))[..., 0]
        chain.units.features[:] = TILING.pack(means[z] + noise / np.sqrt(w)[:, None], np.float32)
        chain.run(1)
        precision = roots[-1].T @ roots[-1]
        agreement = (z[:, None] == z[TORUS]).mean()
        seen.append(
            [
                means.mean(),
                (means**2).mean(),
                *precision[1],
                precision[0, 0] ** 2,
                w.mean(),
                (w**2).mean(),
                agreement,
            ]
        )

    labellings, log_prior = all_labellings(q, 0.8)
    agreement = softmax(log_prior) @ (labellings[:, :, None] == labellings[:, TORUS]).mean(axis=(1, 2))
    expected = [0, 1 / 2, 0, 5 / 4, 5 * 7 / 16, 1, 1 + 2 / 5, agreement]
    batches = np.reshape(seen, (50, -1, len(expected))).mean(axis=1)
    assert (abs(batches.mean(axis=0) - expected) < 4 * stats.sem(batches)).all()
    assert stats.sem(batches).max() < 0.05


def test_freshly_compiled_kernels_give_the_same_bits_as_cached_ones(tmp_path):
    code = (
        "import napari_subspot as ss; adata = ss.datasets.simulate(20, 20); ss.tl.cluster(adata, 4);"
        "print(adata.uns['spatial_cluster']['run'])"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "check": True}
    fresh, cached = (subprocess.run([sys.executable, "-c", code], **options).stdout for _ in range(2))
    assert fresh == cached
