import numpy as np

from napari_subspot.core.consensus import pool


def votes(*labellings):
    return np.stack([np.eye(3)[labels].T for labels in labellings])


def halves(third):
    """Two clusters of 100 units, from which a third takes some."""
    labels = np.repeat([0, 1], 100)
    labels[third] = 2
    return labels


def test_chains_are_matched_before_they_vote():
    usual, odd = halves(slice(0, 30)), halves(slice(0, 40))
    frequencies, labels = pool(votes(usual, (usual + 1) % 3, (odd + 2) % 3))
    np.testing.assert_array_equal(labels, usual)
    np.testing.assert_allclose(frequencies[2], np.repeat([1, 1 / 3, 0], [30, 10, 160]))


def test_a_cluster_that_the_chains_put_in_different_places_is_not_left_as_crumbs():
    versions = [halves(np.r_[0:3, start : start + 12]) for start in (10, 10, 60, 110, 160)]
    frequencies, labels = pool(votes(*versions))
    assert (frequencies.argmax(axis=0) == 2).sum() == 3
    np.testing.assert_array_equal(labels, versions[0])


def test_a_cluster_that_is_tiny_in_most_chains_stays_tiny():
    tiny = halves(slice(0, 3))
    np.testing.assert_array_equal(pool(votes(tiny, tiny, halves(slice(110, 160))))[1], tiny)
