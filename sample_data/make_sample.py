"""Write the bundled sample, a simulated section, as a Space Ranger folder: `python sample_data/make_sample.py`."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from PIL import Image

import napari_subspot as ss


def write_matrix(adata, path):
    names = adata.var_names.to_numpy("S")
    arrays = {
        "data": adata.X.data.astype(np.int32),
        "indices": adata.X.indices,
        "indptr": adata.X.indptr,
        "shape": adata.shape[::-1],
        "barcodes": adata.obs_names.to_numpy("S"),
        "features/name": names,
        "features/id": np.array([f"SIMG{number:05d}" for number in range(adata.n_vars)], "S"),
        "features/feature_type": np.full(adata.n_vars, b"Gene Expression"),
        "features/genome": np.full(adata.n_vars, b"simulated"),
    }
    with h5py.File(path, "w") as file:
        file.attrs["library_ids"] = [b"simulated_section"]
        for name, values in arrays.items():
            file.create_dataset(f"matrix/{name}", data=values, compression=9, shuffle=True)


def write_folder(adata, folder):
    (folder / "spatial").mkdir(parents=True, exist_ok=True)
    write_matrix(adata, folder / "raw_feature_bc_matrix.h5")
    write_matrix(adata[adata.obs["in_tissue"] == 1].copy(), folder / "filtered_feature_bc_matrix.h5")
    pixels = pd.DataFrame(adata.obsm["spatial"][:, ::-1], adata.obs_names, ["pxl_row_in_fullres", "pxl_col_in_fullres"])
    positions = adata.obs[["in_tissue", "array_row", "array_col"]].join(pixels.round().astype(int))
    positions.to_csv(folder / "spatial" / "tissue_positions.csv", index_label="barcode")
    (spatial,) = adata.uns["spatial"].values()
    (folder / "spatial" / "scalefactors_json.json").write_text(json.dumps(spatial["scalefactors"]))
    Image.fromarray(spatial["images"]["hires"]).save(folder / "spatial" / "tissue_hires_image.png", optimize=True)
    adata.obs[["true_domain", "true_outlier"]].dropna().to_csv(folder / "truth.csv", index_label="Barcode")


if __name__ == "__main__":
    write_folder(ss.datasets.simulate(), Path(ss.datasets.sample_path()))
