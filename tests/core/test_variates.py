import numba
import numpy as np
import pytest
from scipy import stats

from napari_subspot.core.variates import derive, exp, fill_gamma, fill_normal, log, uniform

N = 400_000


@numba.njit
def draws(shape):
    normals, gammas, uniforms = np.empty(N, np.float32), np.empty(N, np.float32), np.empty(N, np.float32)
    fill_normal(np.uint64(1), normals)
    fill_gamma(np.uint64(2), shape, gammas)
    for i in range(N):
        uniforms[i] = uniform(derive(np.uint64(3), i))
    return normals, gammas, uniforms


@numba.njit
def logs_and_exps(positive, negative):
    return np.array([log(x) for x in positive]), np.array([exp(x) for x in negative])


def test_log_and_exp_are_as_good_as_float32():
    positive, negative = (
        np.geomspace(1e-30, 1e30, 10_001, dtype="f4"),
        np.linspace(-40, 0, 10_001, dtype="f4"),
    )
    logs, exps = logs_and_exps(positive, negative)
    np.testing.assert_allclose(logs, np.log(positive.astype(float)), rtol=3e-7, atol=2e-7)
    np.testing.assert_allclose(exps, np.exp(negative.astype(float)), rtol=5e-6)


def test_normals_and_uniforms_follow_their_laws():
    normals, _, uniforms = draws(2.0)
    assert stats.kstest(normals, "norm").pvalue > 0.001
    assert stats.kstest(uniforms, "uniform").pvalue > 0.001
    assert (abs(normals) > 3.5).sum() == pytest.approx(N * 2 * stats.norm.sf(3.5), rel=0.25)
    # The two of a Box-Muller pair share a radius, and must still be independent.
    first, second = normals.reshape(2, -1)
    assert abs(np.corrcoef(first**2, second**2)[0, 1]) < 0.01
    assert abs(np.corrcoef(uniforms[1:], uniforms[:-1])[0, 1]) < 0.01


@pytest.mark.parametrize("shape", [0.55, 1.0, 2.5, 9.5, 900.0, 50_000.0])
def test_gammas_follow_their_law(shape):
    assert stats.kstest(draws(shape)[1], stats.gamma(shape).cdf).pvalue > 0.001
