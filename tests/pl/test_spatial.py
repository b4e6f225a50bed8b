import html
import io
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, ORIENTATIONS
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from scipy import sparse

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


def test_panels_with_one_key_show_it_once_and_whole(section):
    section.obs["a"] = pd.Categorical(np.resize(["x", "y"], section.n_obs), ["x", "y", "z"])
    section.obs["b"] = pd.Categorical(np.resize(["y", "z"], section.n_obs), ["x", "y", "z"])
    first, second, other = ss.pl.spatial(section, ["a", "b", "truth"]).axes
    assert first.get_legend() is None
    assert [text.get_text() for text in second.get_legend().get_texts()] == ["x", "y", "z"]
    assert other.get_legend() is not None


@pytest.mark.parametrize("colors", [["truth"], ["truth", "Gene1"], [None, "truth", "Gene1", "Gene2"]])
def test_a_figure_is_as_tall_as_its_contents(section, colors):
    figure = ss.pl.spatial(section, colors, width_mm=180)
    figure.draw_without_rendering()
    assert 0 <= figure.get_figheight() - figure.get_tightbbox().height < 0.3


def test_an_abundant_gene_uses_the_whole_colour_scale(section):
    counts = sparse.lil_array(section.X)
    counts[:, [0]] = 500
    section.X = counts.tocsr()
    colours = ss.pl.spatial(section, section.var_names[0]).axes[0].collections[0].get_facecolors()
    assert {colormaps["viridis"](end) for end in (0.0, 1.0)} <= set(map(tuple, colours))


def test_heat_map_rows_follow_the_order_of_its_columns(section):
    table = ss.tl.markers(section, "truth")
    backwards = section.obs["truth"].cat.categories[::-1]
    section.obs["truth"] = section.obs["truth"].cat.reorder_categories(backwards)
    heat = ss.pl.marker_heatmap(section, table, "truth", n_genes=1).axes[0]
    best = table.groupby("group", observed=True)["names"].first()
    assert [label.get_text() for label in heat.child_axes[1].get_yticklabels()] == list(best[backwards.astype(str)])


@pytest.mark.parametrize("width_mm", [85, 120, 180])
@pytest.mark.parametrize("n_panels", [2, 3, 4])
def test_narrow_figures_keep_their_maps_and_no_text_collides(width_mm, n_panels):
    adata = ss.datasets.simulate(16, 16, n_genes=100)
    adata.obs["long"] = adata.obs["true_domain"].cat.rename_categories(lambda name: f"{name} of the capsule")
    views = [ss.pl.View("long", title="Domains of the whole section"), "Band1", "true_domain", "Core1"]
    figure = ss.pl.spatial(adata, views[:n_panels], width_mm=width_mm)
    figure.savefig(BytesIO(), dpi=100)
    boxes = [axes.get_tightbbox() for axes in figure.axes]
    assert min(axes.bbox.width for axes in figure.axes) / figure.dpi * 25.4 > 24
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


def test_a_width_without_room_for_the_maps_is_refused():
    with pytest.raises(ValueError, match="no room"):
        ss.pl.spatial(ss.datasets.simulate(16, 16, n_genes=100), ["Band1", "Core1", "Rim1"], width_mm=60, n_columns=3)
