import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn.decomposition import non_negative_factorization

from napari_subspot.core import agreement
from napari_subspot.core.nmf import Fits, improve, losses, non_negative_fit, tie_rows, unit_rows
from napari_subspot.core.products import Exact, Sketch
from napari_subspot.core.steps import finish


def counts(shape=(300, 40), seed=0):
    return np.random.default_rng(seed).poisson(0.8, shape).astype(np.float32)


def exact(dense):
    return Exact(sparse.csr_array(dense))


@pytest.mark.parametrize("n_rows", [1, 31, 32, 33, 70])
def test_products_equal_dense_ones(n_rows):
    dense, rng = counts(), np.random.default_rng(n_rows)
    dense[5] = dense[:, 7] = 0
    programs, usages = rng.random((n_rows, 40)), rng.random((n_rows, 300))
    np.testing.assert_allclose(exact(dense).per_spot(programs), programs @ dense.T, rtol=1e-5)
    np.testing.assert_allclose(exact(dense).per_gene(usages), usages @ dense, rtol=1e-5)


def test_a_sketch_keeps_a_matrix_of_low_rank():
    dense = counts((100, 4)) @ counts((4, 60), 1)
    sketch = Sketch.of(exact(dense), 8, np.random.default_rng(0))
    np.testing.assert_allclose(sketch.per_spot(np.eye(60)), dense.T, atol=1e-3)
    np.testing.assert_allclose(sketch.per_gene(np.eye(100)), dense, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("solver", "tolerance", "passes"), [("cd", 0, 12), ("mu", 0, 12), ("cd", 0.01, 500)])
def test_stacked_fits_follow_scikit_learn_and_stop_where_it_does(solver, tolerance, passes):
    dense = counts()
    fits = Fits.random(exact(dense), 6, [[0], [1], [2]])
    starts = fits.take(np.arange(3))
    finish(improve(exact(dense), fits, solver, tolerance, passes))
    for fit in range(3):
        start = starts.usages[fit].T.astype(float, order="C"), starts.programs[fit].astype(float)
        usages, programs, _ = non_negative_factorization(
            dense.astype(float), *start, 6, init="custom", solver=solver, tol=tolerance, max_iter=passes
        )
        np.testing.assert_allclose(fits.usages[fit].T, usages, atol=2e-3)
        np.testing.assert_allclose(fits.programs[fit], programs, atol=2e-3)
        assert losses(exact(dense), fits)[fit] == pytest.approx(((dense - usages @ programs) ** 2).sum(), rel=1e-4)


@pytest.mark.parametrize("solver", ["cd", "mu"])
def test_the_loss_never_rises_and_one_program_is_the_leading_singular_pair(solver):
    dense = counts()
    matrix, singular = exact(dense), np.linalg.svd(dense.astype(float), compute_uv=False)
    fits = Fits.random(matrix, 4, [[0]])
    path = [losses(matrix, fits)[0] for _ in improve(matrix, fits, solver, 0, 50)]
    assert (np.diff(path) < 0).all()
    assert path[-1] >= (singular[4:] ** 2).sum()
    one = Fits.random(matrix, 1, [[0]])
    assert finish(improve(matrix, one, solver, 1e-4, 100)).all()
    assert losses(matrix, one)[0] == pytest.approx((singular[1:] ** 2).sum(), rel=1e-5)


def test_non_negative_fit_equals_scipy():
    rng = np.random.default_rng(0)
    fixed, targets = rng.random((5, 30)), rng.normal(0.5, 1, (30, 20))
    expected = np.array([nnls(fixed.T, target)[0] for target in targets.T]).T
    np.testing.assert_allclose(non_negative_fit(fixed, fixed @ targets), expected, atol=1e-4)


def test_tied_rows_follow_the_constrained_updates_written_out():
    dense, labels = counts((30, 12)), np.random.default_rng(0).integers(-1, 3, 30)
    tied, untie = tie_rows(sparse.csr_array(dense), labels)
    fits = Fits.random(Exact(tied), 3, [[0]])
    groups = (untie.toarray() > 0).astype(float)
    same = (labels[:, None] == labels) & (labels >= 0) | np.eye(30, dtype=bool)
    np.testing.assert_array_equal(groups @ groups.T, same)
    sizes = groups.T @ groups
    z, h = fits.usages[0].T / np.sqrt(sizes.diagonal())[:, None], fits.programs[0].astype(float)
    for _ in range(10):
        z *= groups.T @ dense @ h.T / (sizes @ z @ h @ h.T)
        h *= z.T @ groups.T @ dense / (z.T @ sizes @ z @ h)
    finish(improve(Exact(tied), fits, "mu", 0, 10))
    np.testing.assert_allclose(untie @ fits.usages[0].T, groups @ z, rtol=1e-3)
    np.testing.assert_allclose(fits.programs[0], h, rtol=1e-3)


def shuffled_copies(k, n_replicates=10):
    rng = np.random.default_rng(0)
    programs = unit_rows(rng.random((k, 30)) ** 4)
    return programs, np.array([rng.permutation(programs) for _ in range(n_replicates)])


def test_shuffled_copies_agree_perfectly():
    programs, replicates = shuffled_copies(5)
    for agreed in (agreement.of_good_replicates(replicates, 0), agreement.of_close_programs(replicates, 0.5, 0)):
        assert (agreed.reproducibility, agreed.silhouette) == pytest.approx((1, 1), abs=1e-6)
        assert sorted(agreed.medians(replicates).tolist()) == sorted(programs.tolist())


@pytest.mark.parametrize("factor", [1, 0], ids=["repeated", "zero"])
def test_a_repeated_or_empty_program_spoils_its_replicate(factor):
    _, replicates = shuffled_copies(2)
    replicates[3, 1] = factor * replicates[3, 0]
    agreed = agreement.of_good_replicates(replicates, 0)
    assert agreed.reproducibility == 0.9
    assert (agreed.clusters[3] == -1).all()


def test_the_outlier_filter_drops_only_the_stray_program():
    _, replicates = shuffled_copies(3)
    replicates[4, 2] = np.eye(30)[0]
    assert np.argwhere(agreement.of_close_programs(replicates, 0.5, 0).clusters < 0).tolist() == [[4, 2]]


def test_no_cluster_exceeds_its_cap():
    rows = np.r_[np.random.default_rng(0).normal(size=(28, 2)), [[50, 0], [0, 50]]]
    assert np.bincount(agreement.capped_kmeans(rows @ rows.T, 3, 30, 0)).max() == 28
    assert np.bincount(agreement.capped_kmeans(rows @ rows.T, 3, 11, 0)).max() == 11
