import anndata
import numpy as np
import pytest
from made_up import AWKWARD_NAMES
from matplotlib.colors import to_rgba

import napari_subspot as ss


def test_each_dot_has_its_spot_s_place_and_colour_and_names_stay_text(section, tmp_path):
    section.obs["kind"] = section.obs["truth"].cat.rename_categories(AWKWARD_NAMES[:3])
    section.uns["kind_colors"] = colours = ["red", "green", "blue"]
    figure = ss.pl.embedding(section, "features", ["kind", "Gene1"], components=(3, 1))
    dots = figure.axes[0].collections[0]
    drawn = {tuple(xy): tuple(colour) for xy, colour in zip(dots.get_offsets(), dots.get_facecolors(), strict=True)}
    places, codes = section.obsm["features"][:, [2, 0]], section.obs["kind"].cat.codes
    assert drawn == {tuple(xy): to_rgba(colours[code]) for xy, code in zip(places, codes, strict=True)}
    figure.savefig(tmp_path / "a.svg")
    assert ">$x$<" in (tmp_path / "a.svg").read_text("utf-8")


def test_the_trend_of_a_noisy_line_is_that_line(section):
    section.obs["pseudotime"] = times = np.r_[np.nan, np.linspace(0, 1, 255) ** 2]
    section.obs["value"] = 3 * times + np.random.default_rng(0).normal(0, 0.3, 256)
    x, y = ss.pl.gene_trend(section, ["value", "gene2"]).axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, 3 * x, atol=0.15)
    assert np.ptp(x) > 0.85


def test_the_spectrum_leaves_out_the_trivial_value(section):
    pair = anndata.concat([section[::2], section[1::2]], label="batch")
    ss.tl.joint_embedding(pair, "batch")
    spectrum, test = ss.pl.joint_spectrum(pair).axes
    np.testing.assert_array_equal(spectrum.lines[0].get_ydata(), pair.uns["X_joint"]["singular_values"][1:])
    assert len(test.lines[1].get_ydata()) == 19


def test_what_is_missing_is_named(section):
    for call, cause in [
        (lambda: ss.pl.embedding(section), "not an embedding"),
        (lambda: ss.pl.embedding(section, "features", components=(0, 1)), "from 1 to 6"),
        (lambda: ss.pl.gene_trend(section, "Gene1"), "ss.tl.pseudotime"),
        (lambda: ss.pl.gene_trend(section, "truth", key="array_row"), "needs numbers"),
        (lambda: ss.pl.joint_spectrum(section), "ss.tl.joint_embedding"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
