"""One small section, saved in every layout, gives one answer. A damaged or oversized file gives one message."""

import gzip
import json
import shutil
import warnings

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, concat
from made_up import ORIENTATIONS, ari, striped
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app
from napari_subspot.data.counts import find_counts
from napari_subspot.data.sections import sections_of
from napari_subspot.io import files


def write_h5(adata, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, dtype in {"data": np.int32, "indices": np.int64, "indptr": np.int64}.items():
            file.create_dataset(f"matrix/{name}", data=getattr(adata.X, name).astype(dtype), **options)
        file["matrix/shape"] = adata.shape[::-1]
        for name, text in {"barcodes": adata.obs_names, "features/name": adata.var_names}.items():
            file[f"matrix/{name}"] = np.array(list(text), "S")


def positions_of(adata):
    x, y = adata.obsm["spatial"].T
    table = adata.obs[["array_row", "array_col"]].assign(pxl_row_in_fullres=y, pxl_col_in_fullres=x)
    table.insert(0, "in_tissue", 1)
    return table.rename_axis("barcode").reset_index()


def write_images(folder, shade=9):
    folder.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (150, 150), (shade,) * 3).save(folder / "tissue_lowres_image.png")
    (folder / "scalefactors_json.json").write_text(json.dumps({"tissue_lowres_scalef": 0.1}))


def as_space_ranger(adata, folder):
    write_h5(adata, folder / "filtered_feature_bc_matrix.h5", compression="gzip", shuffle=True)
    write_images(folder / "spatial")
    positions_of(adata).to_parquet(folder / "spatial" / "tissue_positions.parquet")
    return folder


def as_geo(adata, folder):
    with gzip.open(folder / "GSM1_a_matrix.mtx.gz", "wb") as file:
        mmwrite(file, adata.X.T.astype(int))
    for name, names in {"barcodes": adata.obs_names, "features": adata.var_names}.items():
        pd.Series(names).to_csv(folder / f"GSM1_a_{name}.tsv.gz", header=False, index=False)
    positions_of(adata).to_csv(folder / "GSM1_a_tissue_positions_list.csv.gz", header=False, index=False)
    return folder / "GSM1_a_barcodes.tsv.gz"


def as_tables(adata, folder):
    adata.to_df().astype(int).T.to_csv(folder / "counts.tsv.gz", sep="\t")
    positions_of(adata).to_csv(folder / "tissue_positions.csv.gz", index=False)
    return folder / "counts.tsv.gz"


def as_h5ad(adata, folder):
    AnnData(adata.X.tocsc(), adata.obs, adata.var, obsm={"X_spatial": adata.obsm["spatial"]}).write(folder / "a.h5ad")
    return folder


def as_zellkonverter(adata, folder):
    table = positions_of(adata).set_index("barcode").rename_axis(None)
    obsm = {"spatial": table[["pxl_row_in_fullres", "pxl_col_in_fullres"]]}
    logged = AnnData(adata.X.log1p(), adata.obs, adata.var, obsm=obsm, layers={"counts": adata.X.toarray()})
    logged.write(folder / "a.h5ad")
    return folder / "a.h5ad"


def as_seurat_disk(adata, folder):
    obs = positions_of(adata).set_index("barcode").set_axis(["tissue", "row", "col", "imagerow", "imagecol"], axis=1)
    scaled = AnnData(adata.X.toarray() - 3, obs, adata.var)
    scaled.raw = AnnData(adata.X, var=pd.DataFrame({"name": list(adata.var_names)}, list(map(str, range(60)))))
    scaled.write(folder / "a.h5ad")
    with h5py.File(folder / "a.h5ad", "a") as file:
        var = file["raw/var"]
        var.move("_index", "number")
        var.move("name", "_index")
        var.attrs.update({"_index": "number", "column-order": ["_index"]})
    return folder / "a.h5ad"


def as_zarr(adata, folder):
    adata.write_zarr(folder / "a.zarr")
    return folder / "a.zarr"


LAYOUTS = [as_space_ranger, as_geo, as_tables, as_h5ad, as_zellkonverter, as_seurat_disk, as_zarr]


@pytest.fixture(scope="module")
def fitted():
    adata = striped(12)
    adata.obsm["spatial"] += 100
    ss.tl.cluster(result := adata.copy(), 3)
    return adata, result.obs["spatial_cluster"]


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_layout_order_and_orientation_change_nothing(fitted, tmp_path, seed, layout):
    adata, labels = fitted
    adata = adata[np.random.default_rng(seed).permutation(adata.n_obs)].copy()
    adata.obsm["spatial"] = (adata.obsm["spatial"] - 700) @ ORIENTATIONS[seed + 1] + 700
    found = ss.read(layout(adata, tmp_path))
    assert list(found.obs_names) == list(adata.obs_names)
    np.testing.assert_array_equal(find_counts(found).csr().toarray(), adata.X.toarray())
    np.testing.assert_allclose(found.obsm["spatial"], adata.obsm["spatial"])
    ss.tl.cluster(found, 3)
    assert ari(found.obs.loc[labels.index, "spatial_cluster"], labels) == 1
    ss.write(found, tmp_path / "result.h5ad")


@pytest.mark.parametrize("layout", LAYOUTS[:4])
def test_any_file_cut_at_any_point_is_named(tmp_path, layout):
    path = layout(striped(5), tmp_path)
    whole = ss.read(path)
    for file in [file for file in sorted(tmp_path.rglob("*")) if file.is_file()]:
        content = file.read_bytes()
        for length in [0, len(content) - 1, *np.random.default_rng(0).integers(len(content), size=10)]:
            file.write_bytes(content[:length])
            message = None
            try:
                found = ss.read(path)
            except ValueError as error:
                message = str(error)
            if message is None:
                # Only a PNG's closing bytes, which hold nothing, can be spared.
                assert file.suffix == ".png"
                assert (sections_of(found)[0].image.pixels == sections_of(whole)[0].image.pixels).all()
            else:
                assert file.name in message
                assert "\n" not in message
        file.write_bytes(content)


def test_plain_positions_cut_anywhere_never_misplace_a_spot(tmp_path):
    adata = striped(5)
    adata.obsm["spatial"] = adata.obsm["spatial"].round() + 100
    write_h5(adata, tmp_path / "filtered_feature_bc_matrix.h5")
    text = (
        positions_of(adata).astype(dict.fromkeys(["pxl_row_in_fullres", "pxl_col_in_fullres"], int)).to_csv(index=False)
    )
    for length in [*range(0, len(text), 17), *range(len(text) - 25, len(text))]:
        (tmp_path / "tissue_positions.csv").write_text(text[:length])
        with warnings.catch_warnings(action="error"):
            try:
                found, message = ss.read(tmp_path), ""
            except (ValueError, UserWarning) as error:
                found, message = None, str(error)
        if found is None:
            assert "tissue_positions.csv" in message
        else:
            np.testing.assert_array_equal(found.obsm["spatial"], adata.obsm["spatial"])


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzf"}, {"compression": "gzip", "fletcher32": True}]
    + [{"compression": "gzip", "shuffle": shuffle, "chunks": (7,)} for shuffle in (False, True)],
)
def test_hdf5_however_it_is_compressed(tmp_path, options):
    adata = striped(5, n_genes=300)
    write_h5(adata, tmp_path / "a.h5", **options)
    assert (ss.read(tmp_path).X != adata.X).nnz == 0


@pytest.fixture
def hd(tmp_path):
    outs = tmp_path / "colon" / "outs"
    for size in (2, 8, 16):
        as_space_ranger(striped(24 // size + 2, hexagonal=False), outs / "binned_outputs" / f"square_{size:03}um")
    # Space Ranger 4's cells. The extra corner on one side moves the mean of the corners, but not the centroid.
    cells, ring = striped(2), np.array([[0, 0], [1, 0], [4, 0], [4, 2], [0, 2], [0, 0]])
    cells.obs_names = [f"cellid_{i:09}-1" for i in (1, 2, 3, 12)]
    write_h5(cells, outs / "segmented_outputs" / "filtered_feature_cell_matrix.h5")
    outlines = [
        {"properties": {"cell_id": i}, "geometry": {"type": "Polygon", "coordinates": [(ring + 10 * i).tolist()]}}
        for i in (12, 3, 2, 1)
    ]
    (outs / "segmented_outputs" / "cell_segmentations.geojson").write_text(json.dumps({"features": outlines}))
    return outs


def test_visium_hd_gives_a_choice_of_bins(hd):
    assert [ss.read(hd.parent, bin_size=size).n_obs for size in (None, 2, 8, 16)] == [9, 196, 25, 9]
    assert list(ss.read(hd / "binned_outputs" / "square_008um").uns["spatial"]) == ["colon_8um"]
    assert ss.read(hd / "segmented_outputs").obsm["spatial"].tolist() == [[12, 11], [22, 21], [32, 31], [122, 121]]
    with pytest.raises(ValueError, match="2, 8, 16"):
        ss.read(hd, bin_size=4)
    with pytest.raises(ValueError, match="has no bins"):
        ss.read(ss.datasets.sample_path(), bin_size=8)


def test_the_command_passes_the_bin_size_on(hd):
    refusal = CliRunner().invoke(app, ["view", str(hd), "--bin-size", "4"])
    assert refusal.exit_code == 1
    assert "no bins of 4" in refusal.output


def test_bins_that_lost_their_link_use_the_slides_image(hd):
    (hd / "binned_outputs" / "square_016um" / "spatial" / "tissue_lowres_image.png").unlink()
    write_images(hd / "spatial", shade=77)
    assert sections_of(ss.read(hd))[0].image.pixels.max() == 77


def test_aggregated_areas_each_get_their_image(tmp_path):
    both = concat({"1": striped(4), "2": striped(3)}, index_unique="-")
    write_h5(both, tmp_path / "filtered_feature_bc_matrix.h5")
    positions_of(both).to_csv(tmp_path / "aggr_tissue_positions.csv", index=False)
    (tmp_path / "aggregation.csv").write_text("library_id,molecule_h5\nz,1.h5\na,2.h5\n")
    for name in "az":
        write_images(tmp_path / "spatial" / name, shade=ord(name))
    found = [(s.name, len(s.rows), s.image.pixels.max()) for s in sections_of(ss.read(tmp_path))]
    assert found == [("z", 16, ord("z")), ("a", 9, ord("a"))]


def test_a_xenium_folder(tmp_path):
    adata = striped(4)
    write_h5(adata, tmp_path / "cell_feature_matrix.h5")
    x, y = adata.obsm["spatial"].T
    pd.DataFrame({"cell_id": adata.obs_names, "x_centroid": x, "y_centroid": y})[::-1].to_csv(tmp_path / "cells.csv.gz")
    (section,) = sections_of(ss.read(tmp_path))
    np.testing.assert_allclose(section.xy, adata.obsm["spatial"])
    assert section.microns_per_pixel == 1


def test_sections_on_top_of_each_other_are_told_apart(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        both = concat({"a": striped(4), "b": striped(4)}, label="orig.ident")
        both.obs["sample"] = "mouse"
        both.write(tmp_path / "a.h5ad")
    found = ss.read(tmp_path / "a.h5ad")
    assert found.obs_names.is_unique
    assert [section.name for section in sections_of(found)] == ["a", "b"]


def test_a_matrix_of_zeros_is_refused(tmp_path):
    adata = striped(3)
    adata.X = sparse.csr_matrix(adata.shape, dtype=np.float32)
    with pytest.raises(ValueError, match="no counts"):
        ss.read(as_geo(adata, tmp_path))


def test_sizes_are_refused_from_the_header_alone(tmp_path, monkeypatch):
    (tmp_path / "matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n9 9 3000000000\n1 1 1\n")
    with pytest.raises(ValueError, match="3,000,000,000 stored counts"):
        ss.read(tmp_path / "matrix.mtx")

    write_h5(striped(3), tmp_path / "b.h5")
    striped(3).write(tmp_path / "c.h5ad")
    with h5py.File(tmp_path / "b.h5", "a") as matrix, h5py.File(tmp_path / "c.h5ad", "a") as annotated:
        matrix["matrix/shape"][1] = 10**9
        annotated.create_dataset("layers/dense", (10**7, 10**7), np.float32, chunks=(10, 10))
    with pytest.raises(ValueError, match="1,000,000,000 barcodes"):
        ss.read(tmp_path / "b.h5")
    with pytest.raises(ValueError, match="GiB of memory"):
        ss.read(tmp_path / "c.h5ad")

    monkeypatch.setattr(files, "MOST_TEXT_BYTES", 1000)
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"0" * 1001))
    with pytest.raises(ValueError, match="more than 1,000 bytes"):
        files.read_text(tmp_path / "d.csv.gz")


@pytest.fixture
def _spatialdata_can_write(monkeypatch):
    """spatialdata 0.7's writer lists every chunk's length, which newer dask hands on and zarr refuses."""
    import zarr

    create = zarr.create_array

    def create_array(*args, chunks="auto", **options):
        listed = isinstance(chunks, tuple) and all(isinstance(axis, tuple) for axis in chunks)
        return create(*args, chunks=tuple(axis[0] for axis in chunks) if listed else chunks, **options)

    monkeypatch.setattr(zarr, "create_array", create_array)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("_spatialdata_can_write")
def test_spatialdata_puts_labelled_cells_at_their_centres(tmp_path):
    from spatialdata import SpatialData, models

    labels = np.zeros((40, 2100), np.uint16)
    labels[2:6, 10:12], labels[10:13, 2040:2060], labels[30, 7], labels[20, 20] = 9, 2, 500, 3
    adata = AnnData(np.ones((3, 2)), pd.DataFrame({"region": pd.Categorical(["cells"] * 3), "id": [500, 9, 2]}))
    table = models.TableModel.parse(adata, region="cells", region_key="region", instance_key="id")
    cells = models.Labels2DModel.parse(labels, scale_factors=[2], chunks=4096)
    SpatialData(labels={"cells": cells}, tables={"table": table}).write(tmp_path / "s.zarr")
    assert ss.read(tmp_path / "s.zarr").obsm["spatial"].tolist() == [[7.5, 30.5], [11, 4], [2050, 11.5]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("_spatialdata_can_write")
def test_spatialdata_puts_shapes_on_their_image(tmp_path):
    from spatialdata import SpatialData, models, transformations

    adata = striped(6)
    xy = adata.obsm.pop("spatial") + 100
    adata.obs["region"], adata.obs["id"] = pd.Categorical(["spots"] * 36), np.arange(36)
    pixels = np.zeros((3, 400, 500), np.uint8)
    column, row = ((xy[7] - [-40, 20]) / 2).astype(int)
    pixels[0, row - 2 : row + 3, column - 2 : column + 3] = 255
    to_global = transformations.Affine([[2, 0, -40], [0, 2, 20], [0, 0, 1]], ("x", "y"), ("x", "y"))
    image = models.Image2DModel.parse(pixels, transformations={"global": to_global}, scale_factors=[2], chunks=500)
    table = models.TableModel.parse(adata[::-1].copy(), region="spots", region_key="region", instance_key="id")
    shapes = {"spots": models.ShapesModel.parse(xy, geometry=0, radius=20)}
    SpatialData(images={"he": image}, shapes=shapes, tables={"a": table, "b": table[:5].copy()}).write(
        tmp_path / "s.zarr"
    )

    with pytest.raises(ValueError, match="tables a, b"):
        ss.read(tmp_path / "s.zarr")
    assert ss.read(tmp_path / "s.zarr" / "tables" / "b").n_obs == 5
    ss.write(ss.read(tmp_path / "s.zarr", table="a"), tmp_path / "a.h5ad")
    (section,) = sections_of(found := ss.read(tmp_path / "a.h5ad"))
    np.testing.assert_allclose(section.xy, xy[::-1])
    under = section.image.pixels[*np.rint(section.image.to_pixels(section.xy)).astype(int).T, 0]
    assert list(found.obs_names[under > 0]) == ["spot7"]
    ss.tl.cluster(found, 2, use_rep="features", n_sweeps=4)
    assert "attach_image" not in ss.export.script(found, "s.zarr")

    shutil.rmtree(tmp_path / "s.zarr" / "tables")
    with pytest.raises(ValueError, match="no table"):
        ss.read(tmp_path / "s.zarr")


def test_a_zarr_image_is_left_to_napari(tmp_path):
    import zarr

    zarr.create_array(tmp_path / "image.zarr", data=np.zeros((4, 4)))
    assert not ss.io.can_read(tmp_path / "image.zarr")
