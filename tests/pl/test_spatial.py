import html
import io

import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, ORIENTATIONS
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

import napari_subspot as ss


def colours_drawn_at(figure, xy):
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(200)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
    x, y = figure.axes[0].transData.transform(xy).astype(int).T
    return pixels[y, x]


@pytest.mark.parametrize("orientation", ORIENTATIONS[::3])
def test_each_spot_has_its_colour(section, orientation):
    section.obsm["spatial"] = section.obsm["spatial"] @ orientation
    section.obs["kind"] = pd.Categorical(np.random.default_rng(0).choice(list("abc"), section.n_obs))
    section.uns["kind_colors"] = ["red", "#00ff00", "blue"]
    drawn = colours_drawn_at(ss.pl.spatial(section, "kind"), section.obsm["spatial"])
    np.testing.assert_array_equal(
        drawn, np.array([to_rgb(c) for c in section.uns["kind_colors"]])[section.obs["kind"].cat.codes]
    )


def test_the_image_lies_under_the_spots(section):
    image = np.zeros((200, 200, 3), np.float32)
    marked = section.obsm["spatial"][37]
    column, row = (marked * 0.1).round().astype(int)
    image[row - 2 : row + 3, column - 2 : column + 3] = 1
    section.uns["spatial"] = {"a": {"images": {"lowres": image}, "scalefactors": {"tissue_lowres_scalef": 0.1}}}
    drawn = colours_drawn_at(ss.pl.spatial(section, None), section.obsm["spatial"])
    assert list(np.flatnonzero(drawn.mean(axis=1) > 0.9)) == [37]


def test_the_scale_bar_is_as_long_as_it_says(sample):
    axes = ss.pl.spatial(sample, "Band1").axes[0]
    assert [text.get_text() for text in axes.texts] == ["1 mm"]
    pixels = np.ptp(axes.lines[0].get_xdata()) * np.ptp(axes.get_xlim())
    assert pixels == pytest.approx(10 * 140, rel=0.01)


@pytest.mark.parametrize("outlines", [False, True])
def test_names_stay_text(section, outlines):
    section.obs["$k$"] = pd.Categorical(np.resize(AWKWARD_NAMES, section.n_obs))
    ss.pl.spatial(section, "$k$", outlines=outlines).savefig(svg := io.StringIO(), format="svg")
    for name in [*AWKWARD_NAMES, "$k$"]:
        assert f">{name}</text>" in html.unescape(svg.getvalue())


def test_an_unknown_name_gets_near_matches(section):
    with pytest.raises(ValueError, match="Did you mean Gene12"):
        ss.pl.spatial(section, "gnee12")
    with pytest.raises(ValueError, match=r"Run ss\.tl\.cluster"):
        ss.pl.spatial(section)


def test_each_wedge_has_its_colour_also_in_a_subset(section):
    ss.tl.cluster(section, 3)
    subspots = ss.tl.enhance(section, n_sweeps=2)[700:1000].copy()
    subspots.obs["bright"] = np.random.default_rng(0).random(subspots.n_obs) < 0.5
    subspots.uns["bright_colors"] = ["black", "red"]
    drawn = colours_drawn_at(ss.pl.spatial(subspots, "bright"), subspots.obsm["spatial"])
    np.testing.assert_array_equal(drawn[:, 0], subspots.obs["bright"])
    assert ss.pl.spatial(subspots, "gene1", spots=section).axes[0].get_title("left") == "Gene1, predicted"
