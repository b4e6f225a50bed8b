import numpy as np
import pytest

from napari_subspot.core.batches import correct_batches
from napari_subspot.core.steps import finish


def sections(*shares, batch=6.0, seed=0):
    """Clean features of four domains, the same with a shift for each section but the first, and the codes."""
    rng = np.random.default_rng(seed)
    means = rng.normal(0, 2, (4, 12))
    domains = np.concatenate([np.repeat(np.arange(4), counts) for counts in shares])
    codes = np.repeat(np.arange(len(shares)), np.sum(shares, axis=1))
    clean = means[domains] + rng.normal(size=(len(codes), 12))
    shifts = rng.normal(0, batch / np.sqrt(12), (len(shares), 12)) * (np.arange(len(shares)) > 0)[:, None]
    return clean, clean + shifts[codes], codes


def error(found, clean):
    return np.linalg.norm(found - clean, axis=1).max()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch", [0, 6, 60])
def test_the_shift_is_found_when_shares_differ_and_centring_fails(batch, seed):
    clean, shifted, codes = sections([200, 200, 200, 200], [300, 200, 50, 0], batch=batch, seed=seed)
    centring = np.linalg.norm(clean[codes == 0].mean(axis=0) - clean[codes == 1].mean(axis=0))
    assert error(finish(correct_batches(shifted, codes)), clean) < 0.8 < centring / 2


def test_a_section_is_matched_through_the_ones_before_it():
    clean, shifted, codes = sections([300, 300, 200, 0], [0, 250, 250, 250], [0, 0, 200, 400], batch=3)
    assert error(finish(correct_batches(shifted, codes)), clean) < 1


def test_the_result_depends_on_neither_codes_units_nor_threads(monkeypatch):
    _, shifted, codes = sections([100] * 4, [80] * 4)
    before = shifted.copy()
    found = finish(correct_batches(shifted, codes))
    monkeypatch.setenv("SUBSPOT_THREADS", "1")
    np.testing.assert_array_equal(finish(correct_batches(shifted, 7 - 3 * codes)), found)
    np.testing.assert_allclose(finish(correct_batches(shifted * 1024, codes)) / 1024, found)
    np.testing.assert_array_equal(shifted, before)


def test_one_section_a_tiny_one_and_constant_features_are_left_alone():
    _, shifted, codes = sections([50] * 4, [2] * 4)
    assert finish(correct_batches(shifted, codes * 0)) is shifted
    np.testing.assert_array_equal(finish(correct_batches(shifted, codes)), shifted)
    np.testing.assert_array_equal(finish(correct_batches(np.ones((60, 3)), np.arange(60) % 2)), 1)
