import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app


@pytest.fixture
def command(section, tmp_path, monkeypatch):
    """Runs in a folder that has a.h5ad, and b.h5ad with fewer genes in another order and case."""
    monkeypatch.chdir(tmp_path)
    section.obsm["features"] = section.obsm["spatial"] + section.obsm["features"][:, :2]
    ss.write(section, "a.h5ad")
    other = section[::-1, :9:-1].copy()
    other.var_names = other.var_names.str.upper()
    ss.write(other, "b.h5ad")
    return lambda line: CliRunner().invoke(app, line.split())


def test_diffusion_gives_the_script_s_result(command, section, tmp_path):
    options = "--use-rep features --n-neighbors 40 -t 3 --root 0 --cluster-key truth --method flood --gene Gene1"
    assert command(f"diffusion a.h5ad --out out {options}").exit_code == 0
    ss.tl.diffusion_map(section, use_rep="features", n_neighbors=40, t=3)
    ss.tl.pseudotime(section, "0", cluster_key="truth", method="flood")
    table = pd.read_csv("out/a.diffusion.csv", index_col="Barcode")
    np.testing.assert_allclose(table, np.c_[section.obs["pseudotime"], section.obsm["X_diffusion"]], rtol=1e-4)
    assert {path.suffixes[-2] for path in tmp_path.glob("out/*.png")} == {".embedding", ".genes", ".pseudotime"}


def test_joint_matches_the_genes_of_its_files(command):
    assert command("joint a.h5ad b.h5ad --out out --n-comps 4").exit_code == 0
    both = ss.read("out/joint.h5ad")
    assert both.shape == (512, 50)
    assert both.obs["library_id"].value_counts().to_dict() == {"a": 256, "b": 256}
    np.testing.assert_allclose(both.obsm["X_joint"][:256], both.obsm["X_joint"][:255:-1], atol=1e-3)


def test_transfer_writes_labels_and_their_confidence(command, section):
    assert command("transfer a.h5ad --reference b.h5ad --labels truth --out out").exit_code == 0
    table = pd.read_csv("out/a.transfer.csv", index_col="Barcode", dtype={"transferred_label": str})
    assert table["transferred_label"].to_dict() == section.obs["truth"].to_dict()
    assert table["transferred_label_confidence"].mean() > 0.95


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("diffusion a.h5ad --gene Gene1", "--root"),
        ("diffusion a.h5ad --bandwidth 0", "bandwidth must be"),
        ("joint a.h5ad", "--batch-key"),
        ("transfer a.h5ad --reference b.h5ad --labels absent", "not a column"),
        ("transfer a.h5ad --reference absent.h5ad --labels truth", "does not exist"),
    ],
)
def test_a_bad_request_gets_one_line_and_writes_nothing(command, tmp_path, line, cause):
    result = command(f"{line} --out out")
    assert result.exit_code == 1
    assert [cause in line for line in result.output.splitlines()] == [True]
    assert not (tmp_path / "out").exists()
