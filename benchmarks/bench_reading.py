"""Reading a section beside squidpy's reader, and opening 40,000 px tiled TIFFs. All the files are simulated."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import pandas as pd
import tifffile
from measure import peak_gib, report, seconds
from PIL import Image

import napari_subspot as ss

SIDE, TILE, HIRES = 40_960, 512, 2048


def tile_shades():
    """One of 16 shades for each tile, in smooth and lopsided patches."""
    coarse = np.random.default_rng(0).integers(16, size=(7, 7), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((SIDE // TILE,) * 2, Image.Resampling.BILINEAR))


def textures():
    grain = Image.fromarray(np.random.default_rng(1).integers(60, size=(64, 64, 3), dtype=np.uint8))
    return [np.asarray(grain.resize((TILE, TILE), Image.Resampling.BICUBIC)) + 11 * shade for shade in range(16)]


def shrunk(shades, step):
    small = np.array([pixels[::step, ::step] for pixels in textures()])[shades]
    return small.transpose(0, 2, 1, 3, 4).reshape(len(shades) * TILE // step, -1, 3)


def write_tiff(path, steps):
    """At full size, sixteen tiles are compressed once and written many times, so that making the file is quick."""
    encoded = [imagecodecs.jpeg8_encode(pixels, level=85) for pixels in textures()]
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in steps:
            file.write(
                (encoded[shade] for shade in tile_shades().ravel()) if step == 1 else shrunk(tile_shades(), step),
                shape=(SIDE // step, SIDE // step, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr" if step == 1 else "rgb",
                **({"subifds": len(steps) - 1} if step == 1 else {"subfiletype": 1}),
            )


def write_section(folder):
    adata = ss.datasets.simulate(78, 64, n_genes=10_000, depth=4000)
    (folder / "spatial").mkdir(parents=True)
    xy = adata.obsm["spatial"] - adata.obsm["spatial"].min(axis=0)
    x, y = ((xy / xy.max() * 0.8 + 0.1) * SIDE).round().astype(int).T
    table = adata.obs[["in_tissue", "array_row", "array_col"]].assign(pxl_row_in_fullres=y, pxl_col_in_fullres=x)
    table.rename_axis("barcode").to_csv(folder / "spatial" / "tissue_positions.csv")
    factors = {"tissue_hires_scalef": HIRES / SIDE, "tissue_lowres_scalef": 600 / SIDE, "spot_diameter_fullres": 280}
    (folder / "spatial" / "scalefactors_json.json").write_text(json.dumps(factors))
    picture = Image.fromarray(shrunk(tile_shades(), 16))
    for name, side in {"hires": HIRES, "lowres": 600}.items():
        picture.resize((side, side)).save(folder / "spatial" / f"tissue_{name}_image.png")

    adata = adata[adata.obs["in_tissue"] == 1]
    counts, genes = adata.X.tocsr(), pd.Series(adata.var_names)
    numbers = {"data": counts.data.astype(np.int32), "indices": counts.indices.astype(np.int64)}
    numbers |= {"indptr": counts.indptr, "shape": np.array(adata.shape[::-1])}
    texts = {"barcodes": adata.obs_names, "features/name": genes, "features/id": genes}
    texts |= {"features/feature_type": ["Gene Expression"] * len(genes), "features/genome": ["simulated"] * len(genes)}
    with h5py.File(folder / "filtered_feature_bc_matrix.h5", "w") as file:
        file.attrs["library_ids"] = [np.bytes_("simulated")]
        for name, values in (numbers | {name: np.array(list(text), "S") for name, text in texts.items()}).items():
            file.create_dataset(f"matrix/{name}", data=values, compression="gzip", shuffle=True)


def open_image(folder, path, title):
    """In a process of its own, so that the peak is that of the whole program."""
    from napari.components import ViewerModel

    from napari_subspot.workspace.backdrops import backdrop_layers
    from napari_subspot.workspace.study import Study

    adata = ss.read(folder)
    start = time.perf_counter()
    ss.io.attach_image(adata, path)
    (data, options, _), *_ = backdrop_layers(Study(adata, "section"))
    ViewerModel().add_image(data, **options)
    report(f"{title}: attach and add the layer", time.perf_counter() - start, "s")
    report("    a first view at full resolution", seconds(data[0][20_000:20_768, 20_000:21_366].compute, 1), "s")
    report("    peak memory", peak_gib(), "GiB")


def main(root):
    import squidpy

    folder, bare = root / "section", root / "bare"
    write_section(folder)
    shutil.copytree(folder, bare, ignore=shutil.ignore_patterns("*.png"))
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = seconds(lambda: ss.read(folder), 5), seconds(lambda: squidpy.read.visium(folder), 5)
    report("ss.read of a Visium section with both images", ours, "s")
    report("squidpy.read.visium", theirs, "s")
    report("times as fast", theirs / ours)

    write_tiff(root / "pyramid.tif", [1, 4, 16])
    write_tiff(root / "flat.tif", [1])
    for section, name, title in [
        (folder, "pyramid.tif", "TIFF with a pyramid"),
        (bare, "pyramid.tif", "TIFF with a pyramid, section without an image"),
        (folder, "flat.tif", "TIFF of one level"),
        (bare, "flat.tif", "TIFF of one level, section without an image"),
    ]:
        subprocess.run([sys.executable, __file__, section, root / name, title], check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        open_image(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
