import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from made_up import AWKWARD_NAMES
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app


def subspot(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_run_gives_the_script_s_result_without_qt_or_a_display(sample, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["qtpy", "PyQt6", "PySide6", "napari"]))
from napari_subspot.cli import app
app()
"""
    arguments = [
        "run",
        ss.datasets.sample_path(),
        "-q",
        "5",
        "--delta",
        "1.5",
        "--nu",
        "10",
        "--out",
        tmp_path,
    ]
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, env=environment)

    ss.tl.cluster(sample, 5, delta=1.5, nu=10)
    expected = sample.obs["spatial_cluster"]
    assert ss.read(tmp_path / "simulated_section.h5ad").obs["spatial_cluster"].dropna().equals(expected)
    table = pd.read_csv(tmp_path / "simulated_section.clusters.csv", index_col="Barcode", dtype=str)
    assert table["spatial_cluster"].to_dict() == expected.to_dict()
    assert (tmp_path / "simulated_section.clusters.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [["-q", "1"], ["--delta", "-1"], ["--nu", "0"], ["--method", "x"]])
def test_a_bad_option_gets_one_line(tmp_path, options):
    result = subspot("run", ss.datasets.sample_path(), "--out", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert len(result.output.splitlines()) == 1
    assert f"{options[0].strip('-')} must be" in result.output
    assert not (tmp_path / "out").exists()


def test_help_imports_nothing_heavy_and_suits_any_encoding():
    script = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "pandas", "anndata", "numba", "matplotlib", "napari"]))
from napari_subspot.cli import app
app(["run", "--help"])
"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"--delta" in subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment).stdout


def test_run_takes_positions_and_an_image_from_elsewhere(folder, tmp_path):
    positions = (folder / "spatial" / "tissue_positions.csv").rename(tmp_path / "tissue_positions.csv")
    image = shutil.copy(folder / "spatial" / "tissue_hires_image.png", tmp_path / "scan.png")
    command = ["run", folder, "--no-enhance", "--n-sweeps", 4, "-o", tmp_path / "out"]
    assert "has no tissue_positions" in subspot(*command).stderr
    command += ["--positions", positions, "--image", image]
    assert "SpatialData" in subspot(*command, "--table", "cells").stderr
    assert "one section" in subspot(*command, folder).stderr
    assert subspot(*command).exit_code == 0
    (entry,) = ss.read(tmp_path / "out" / "my séction.h5ad").uns["spatial"].values()
    assert image.samefile(entry["attached"]["path"])
    page = (tmp_path / "out" / "my séction.html").read_text("utf-8")
    assert ("tissue_positions.csv" in page, "scan.png" in page, tmp_path.name in page) == (True, True, False)
    assert "up to date" in subspot(*command).output
    os.utime(positions, (0, 0))
    assert "up to date" not in subspot(*command).output


def test_an_out_that_cannot_be_a_folder_is_refused_before_the_work(tmp_path):
    (tmp_path / "notes").touch()
    for command in ("run", "programs", "diffusion"):
        assert "notes is a file" in subspot(command, ss.datasets.sample_path(), "-o", tmp_path / "notes" / "out").stderr


def test_a_missing_file_gets_one_line(tmp_path):
    result = subspot("run", tmp_path / "absent.h5ad", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert result.output.splitlines() == [f"Error: {tmp_path / 'absent.h5ad'} does not exist."]
    assert not (tmp_path / "out").exists()


def test_sections_with_one_name_do_not_overwrite_each_other(section, tmp_path):
    paths = [tmp_path / "x" / "a.h5ad", tmp_path / "y" / "A.h5ad"]
    for path, n_obs in zip(paths, (100, 200), strict=True):
        ss.write(section[:n_obs].copy(), path)
    assert subspot("run", *paths, "-q", 2, "--no-enhance", "--jobs", 2, "--out", tmp_path).exit_code == 0
    assert [ss.read(tmp_path / name).n_obs for name in ("a.h5ad", "A-2.h5ad")] == [100, 200]


def test_run_never_overwrites_its_input(section, tmp_path):
    ss.write(section, tmp_path / "a.h5ad")
    result = subspot("run", tmp_path / "a.h5ad", "--out", tmp_path)
    assert result.exit_code == 1
    assert "another --out" in result.output
    assert "spatial_cluster" not in ss.read(tmp_path / "a.h5ad").obs


def test_auto_q_denoising_and_the_report(tmp_path):
    adata = ss.datasets.simulate(30, 30, n_genes=150)
    adata.var_names = [*AWKWARD_NAMES, *adata.var_names[6:]]
    ss.write(adata, tmp_path / "it's.h5ad")
    arguments = ["-q", "auto", "--denoise", "--genes", "a/b,<b>x", "--jobs", 1, "--out", tmp_path / "out"]
    result = subspot("run", tmp_path / "absent", tmp_path / "it's.h5ad", *arguments)
    assert result.exit_code == 1
    assert "Error: absent:" in result.output

    saved = ss.read(tmp_path / "out" / "it's.h5ad")
    assert saved.uns["X_reduced"]["params"]["layer"] == "denoised"
    assert abs(saved.uns["spatial_cluster"]["params"]["q"] - 7) <= 1
    pictures = {path.name.removeprefix("it's.") for path in (tmp_path / "out").glob("it*.png")}
    assert {"gene.a_b.png", "gene._b_x.png", "contamination.png", "q.png", "markers.png"} <= pictures
    page = (tmp_path / "out" / "it's.html").read_text("utf-8")
    assert page.count("<img ") == page.count('src="data:image/png;base64,') == len(pictures)
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    assert str(tmp_path) not in page
    assert ",'=A1," in (tmp_path / "out" / "it's.markers.csv").read_text("utf-8")
