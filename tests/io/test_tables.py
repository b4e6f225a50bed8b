"""Legacy ST arrays, and cells and beads, as tables."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from made_up import AWKWARD_NAMES, grid
from PIL import Image
from scipy.spatial.distance import cdist

import napari_subspot as ss
from napari_subspot.data.sections import sections_of
from napari_subspot.io.count_tables import read_count_table
from napari_subspot.io.tables import read_cells

GENES = [*AWKWARD_NAMES, "y", "Sept 2", "NA", "Bécn1"]


def counts_of(names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).poisson(2, (len(names), len(GENES))), names, GENES)


def legacy(checkerboard=False):
    y, x = grid(6, checkerboard)[0].T + 2
    names = [f"{i}x{j}" for i, j in zip(x, y, strict=True)]
    spots = {"x": x, "y": y, "new_x": x + 0.04, "new_y": y - 0.03, "pixel_x": 30.5 * x, "pixel_y": 30.0 * y}
    return counts_of(names), pd.DataFrame(spots | {"selected": (y > 2).astype(int)}, names)


def cells():
    names = [f"cell {i}" for i in range(40)]
    return counts_of(names), pd.DataFrame(np.random.default_rng(0).uniform(-50, 50, (40, 2)), names, ["x", "y"])


def assert_holds(adata, counts, xy):
    assert sorted(adata.obs_names) == sorted(counts.index)
    assert list(adata.var_names) == list(counts.columns)
    np.testing.assert_array_equal(adata.X.toarray(), counts.loc[adata.obs_names])
    np.testing.assert_allclose(adata.obsm["spatial"], xy.loc[adata.obs_names])


SAVED_AS = {
    "commas": lambda t: t.to_csv().encode(),
    "tabs and a corner": lambda t: t.to_csv(sep="\t", index_label="name").encode(),
    "R": lambda t: t.to_csv(sep=" ", index_label=False, quoting=2).encode(),
    "spreadsheet": lambda t: t.astype(float).to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
    "title, gaps and spare cells": lambda t: (
        "Run 1,,\n,,\n" + t.to_csv(lineterminator="\n").replace("\n", ",,\n\n")
    ).encode("cp1252"),
    "unicode text": lambda t: t.to_csv(sep="\t").encode("utf-16"),
    "all quoted": lambda t: t.to_csv(quoting=1, lineterminator="\r").encode(),
}


@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize(("seed", "saved_as"), list(enumerate(SAVED_AS)))
def test_order_direction_and_dialect_change_nothing(tmp_path, seed, saved_as, genes_in_rows):
    counts, xy = cells()
    shuffled = counts.sample(frac=1, random_state=seed)
    content = SAVED_AS[saved_as](shuffled.T if genes_in_rows else shuffled)
    (tmp_path / "counts.csv.gz").write_bytes(gzip.compress(content))
    (tmp_path / "where.csv").write_bytes(SAVED_AS[saved_as](xy.sample(frac=1, random_state=seed + 9).iloc[:, ::-1]))
    assert_holds(ss.read(tmp_path), counts, xy)


@pytest.mark.parametrize("checkerboard", [False, True])
@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize("spelling", ["{}x{}", "X{}x{}", "{}.04x{}.1"])
def test_legacy_names_alone_give_four_neighbours(tmp_path, checkerboard, genes_in_rows, spelling):
    counts, spots = legacy(checkerboard)
    counts.index = [spelling.format(x, y) for x, y in zip(spots["x"], spots["y"], strict=True)]
    (counts.T if genes_in_rows else counts).to_csv(tmp_path / "A1.tsv", sep="\t")
    adata = ss.read(tmp_path / "A1.tsv")
    np.testing.assert_array_equal(adata.X.toarray(), counts)
    geometry = sections_of(adata)[0].geometry
    distance = cdist(*[spots[["x", "y"]]] * 2)
    expected = np.isclose(distance, np.sqrt(2) if checkerboard else 1).sum(axis=1)
    np.testing.assert_array_equal((geometry.neighbours >= 0).sum(axis=1), expected[geometry.rows])
    assert not geometry.lattice.hexagonal


@pytest.mark.parametrize("kept", [[], ["indices"], ["positions"], ["indices", "positions"]])
def test_a_checkerboard_saved_as_h5ad_is_not_taken_for_visium(tmp_path, kept):
    counts, spots = legacy(checkerboard=True)
    adata = AnnData(counts)
    if "indices" in kept:
        adata.obs[["array_col", "array_row"]] = spots[["x", "y"]]
    if "positions" in kept:
        adata.obsm["spatial"] = spots[["x", "y"]].to_numpy()
    adata.write(tmp_path / "a.h5ad")
    assert (sections_of(ss.read(tmp_path / "a.h5ad"))[0].geometry.neighbours >= 0).sum(axis=1).max() == 4


def test_each_legacy_section_gets_its_own_spot_file_and_image(tmp_path):
    counts, spots = legacy()
    for shift, name in enumerate(["A1", "A10", "B1"]):
        counts.to_csv(tmp_path / f"{name}.tsv.gz", sep="\t")
        moved = spots.assign(pixel_x=spots["pixel_x"] + shift)
        moved.to_csv(tmp_path / f"{name}_selection.tsv", sep="\t", index=False)
        Image.new("L", (300, 300), 100 * shift).save(tmp_path / f"{name}_slide7_HE.jpg")
    with pytest.raises(ValueError, match=r"3 samples.*A10"):
        ss.read(tmp_path)
    adata = ss.read(tmp_path / "A10_selection.tsv")
    assert_holds(adata, counts[spots["selected"] == 1], spots[["pixel_x", "pixel_y"]] + [1, 0])
    assert sections_of(adata)[0].image.pixels.mean() == pytest.approx(100, abs=1)
    assert ss.read(tmp_path / "B1.tsv.gz", raw=True).obs["in_tissue"].tolist() == spots["selected"].tolist()


def test_another_sections_spot_file_is_used_only_when_asked_for(tmp_path):
    counts, spots = legacy()
    counts.to_csv(tmp_path / "A1.tsv", sep="\t")
    spots.to_csv(tmp_path / "B1_selection.tsv", sep="\t", index=False)
    assert "in_tissue" not in ss.read(tmp_path).obs
    assert ss.read(tmp_path / "A1.tsv", positions=tmp_path / "B1_selection.tsv").n_obs == 30


@pytest.mark.parametrize(
    ("counts_name", "name", "columns", "microns"),
    [
        ("cell_by_gene.csv", "cell_metadata.csv", ["center_x", "center_y"], 1),
        ("MappedDGEForR.csv", "BeadLocationsForR.csv", ["xcoord", "ycoord"], None),
        ("s_counts.txt", "s_coords.parquet", ["imagecol", "imagerow"], None),
    ],
)
def test_cells_and_beads_keep_their_other_columns(tmp_path, counts_name, name, columns, microns):
    counts, xy = cells()
    counts.to_csv(tmp_path / counts_name)
    table = xy.set_axis(columns, axis=1).assign(kind=["T", "B"] * 20)
    (table.to_csv if name.endswith("csv") else table.to_parquet)(tmp_path / name)
    adata = ss.read(tmp_path)
    assert_holds(adata, counts, xy)
    assert adata.obs["kind"].tolist() == ["T", "B"] * 20
    assert sections_of(adata)[0].microns_per_pixel == microns


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("cell 7,", "cell 7,oops", 1), r"line 9.*oops"),
        (lambda text: text.replace("cell 7,", "cell 8,", 1), "'cell 8' twice"),
        (lambda text: text.replace("cell ", "bead "), "Neither the rows"),
        (lambda text: re.sub(r"cell 7,\d+", "cell 7,1.200", text), "'1.200' could have"),
        (lambda text: text[:-9], "cut short"),
    ],
)
def test_a_bad_table_is_named(tmp_path, change, message):
    counts, xy = cells()
    (tmp_path / "counts.csv").write_text(change(counts.to_csv(lineterminator="\n")), "utf-8")
    xy.to_csv(tmp_path / "where.csv")
    with pytest.raises(ValueError, match=message):
        ss.read(tmp_path / "counts.csv")


def test_numbers_as_spreadsheets_show_them(tmp_path):
    counts = counts_of(list("abc"))
    counts.to_csv(tmp_path / "counts.csv")
    (tmp_path / "xy.csv").write_text("id;x;y\na;1,573.25;1.573,25\nb;−2.5;1 200\nc;0.125;3,5\n", "utf-8")
    expected = pd.DataFrame([[1573.25, 1573.25], [-2.5, 1200], [0.125, 3.5]], list("abc"))
    assert_holds(ss.read(tmp_path), counts, expected)


def test_an_unrelated_table_is_left_to_other_readers(tmp_path):
    cells()[0].to_csv(tmp_path / "areas.csv")
    assert not ss.io.can_read(tmp_path / "areas.csv")
    assert not ss.io.can_read(tmp_path)
    with pytest.raises(ValueError, match="has no positions"):
        ss.read(tmp_path / "areas.csv")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("α", "utf-8"), ("−1", "utf-8"), ("肿瘤", "utf-8-sig"), ("α", "utf-16"), ("µm", "cp1252"), ("Größe", "cp1252")],
)
def test_a_few_odd_signs_do_not_mislead_the_decoding(tmp_path, name, encoding):
    (path := tmp_path / "counts.csv").write_text(f'"a",{name}\nx,1,2\ny,3,4\n', encoding)
    assert list(read_cells(path).iloc[0]) == ["a", name, ""]
    assert list(read_count_table(path).columns) == ["a", name]
