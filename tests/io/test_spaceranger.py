import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
import scanpy
from scipy.io import mmwrite

import napari_subspot as ss


@pytest.fixture(scope="module")
def clean():
    return ss.datasets.sample()


def assert_same(found, expected):
    assert sorted(found.obs_names) == sorted(expected.obs_names)
    found = found[expected.obs_names]
    assert (found.X != expected.X).nnz == 0
    assert list(found.var_names) == list(expected.var_names)
    np.testing.assert_allclose(found.obsm["spatial"], expected.obsm["spatial"])
    pd.testing.assert_frame_equal(found.obs, expected.obs)


def write_market(adata, folder, prefix=""):
    folder.mkdir(exist_ok=True)
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        mmwrite(file, adata.X.T.astype(int))
    pd.Series(adata.obs_names).to_csv(folder / f"{prefix}barcodes.tsv.gz", header=False, index=False)
    features = adata.var.reset_index(names="name")[["gene_ids", "name", "feature_types"]]
    features.to_csv(folder / f"{prefix}features.tsv.gz", sep="\t", header=False, index=False)


def test_it_agrees_with_scanpy_and_the_positions_file(folder, clean):
    peer = scanpy.read_10x_h5(folder / "filtered_feature_bc_matrix.h5")
    assert (peer.X != clean.X).nnz == 0
    assert list(peer.var_names) == list(clean.var_names)
    table = pd.read_csv(folder / "spatial" / "tissue_positions.csv", index_col=0).loc[peer.obs_names]
    np.testing.assert_array_equal(clean.obsm["spatial"], table[["pxl_col_in_fullres", "pxl_row_in_fullres"]])


@pytest.mark.parametrize("part", ["..", ".", "spatial", "filtered_feature_bc_matrix.h5", "raw_feature_bc_matrix.h5"])
def test_any_path_into_the_sample(folder, clean, part):
    found = ss.read((folder / part).resolve())
    assert_same(found, clean)
    assert list(found.uns["spatial"]) == ["my séction"]


def test_raw_keeps_off_tissue_spots_and_filtered_can_come_from_it(folder, clean):
    (folder / "filtered_feature_bc_matrix.h5").unlink()
    assert ss.read(folder, raw=True).n_obs == 48 * 48
    assert_same(ss.read(folder), clean)


def test_a_matrix_folder_with_unseen_barcodes(folder, clean):
    raw = ss.read(folder, raw=True)
    for path in folder.glob("*.h5"):
        path.unlink()
    write_market(raw[1:], folder / "raw_feature_bc_matrix")
    assert_same(ss.read(folder / "raw_feature_bc_matrix"), clean)
    assert ss.read(folder, raw=True)[raw.obs_names[0]].X.sum() == 0


SAVED_AS = {
    "no header": lambda t: t.to_csv(index=False, header=False).encode(),
    "shuffled": lambda t: t.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(index=False).encode(),
    "semicolons": lambda t: t.to_csv(index=False, sep=";", lineterminator="\r\n\r\n").encode("utf-8-sig"),
    "unicode text": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "title and capitals": lambda t: ("Séction 1,,\n,,\n" + t.rename(columns=str.upper).to_csv(index=False)).encode(
        "cp1252"
    ),
    "decimal commas": lambda t: (
        t.astype({"pxl_row_in_fullres": float}).to_csv(index=False, sep=";", decimal=",").encode()
    ),
    "row numbers and flags": lambda t: t.astype({"in_tissue": bool}).to_csv().encode(),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", ["tissue_positions.csv", "tissue_positions_list.csv"])
def test_positions_however_they_were_saved(folder, clean, saved_as, name):
    path = folder / "spatial" / "tissue_positions.csv"
    table = pd.read_csv(path).sort_values("in_tissue", ascending=False)
    path.unlink()
    path.with_name(name).write_bytes(SAVED_AS[saved_as](table))
    assert_same(ss.read(folder), clean)


def test_flat_prefixed_gzipped_files_of_two_samples(folder, clean, tmp_path):
    flat = tmp_path / "GSE1"
    for prefix, adata in {"GSM1_a": clean, "GSM1_a_2": clean[:50]}.items():
        write_market(adata, flat, f"{prefix}_")
        for path in (folder / "spatial").iterdir():
            (flat / f"{prefix}_{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    with pytest.raises(ValueError, match=r"2 samples.*GSM1_a_2"):
        ss.read(flat)
    found = ss.read(flat / "GSM1_a_matrix.mtx.gz")
    assert_same(found, clean)
    assert "hires" in found.uns["spatial"]["GSM1_a"]["images"]
    assert ss.read(flat / "GSM1_a_2_matrix.mtx.gz").n_obs == 50


def test_barcodes_without_a_position_are_reported(folder, clean):
    path = folder / "spatial" / "tissue_positions.csv"
    pd.read_csv(path, index_col=0).drop(clean.obs_names[:3]).to_csv(path)
    with pytest.warns(UserWarning, match="3 of 1425 barcodes"):
        assert_same(ss.read(folder), clean[3:])


@pytest.mark.parametrize(
    "name",
    ["filtered_feature_bc_matrix.h5", "spatial/scalefactors_json.json", "spatial/tissue_hires_image.png"],
)
@pytest.mark.parametrize("share", [0, 0.1, 0.6, 0.97])
def test_a_truncated_file_is_named(folder, name, share):
    path = folder / name
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=path.name):
        ss.read(folder)


def test_what_is_missing_is_named(folder):
    with pytest.raises(FileNotFoundError, match="absent"):
        ss.read(folder / "absent")
    (folder / "spatial" / "tissue_positions.csv").unlink()
    with pytest.raises(ValueError, match="no tissue_positions"):
        ss.read(folder)
    shutil.rmtree(folder)
    with pytest.raises(ValueError, match="no count matrix"):
        ss.read(folder.parent)
