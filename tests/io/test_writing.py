import signal
import subprocess
import sys

import anndata as ad
import pandas as pd
import pytest

import napari_subspot as ss
from napari_subspot.io.names import file_name
from napari_subspot.io.saved import read_subspots, write_analysis

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits and signals")


def test_a_result_comes_back_whole(slide, tmp_path):
    ss.tl.cluster(slide, 4)
    del slide.obs["true_outlier"]
    ss.write(slide, tmp_path / "a.h5ad")
    back = ss.read(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(back.obs, slide.obs)
    assert back.uns["spatial_cluster"]["params"] == slide.uns["spatial_cluster"]["params"]
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5ad"]


def test_other_files_drop_off_tissue_spots_unless_raw(tmp_path):
    ss.write(ss.datasets.sample(raw=True), tmp_path / "a.h5ad")
    assert [ss.read(tmp_path / "a.h5ad", raw=raw).n_obs for raw in (False, True)] == [1425, 48 * 48]


def test_subspots_of_an_earlier_analysis_do_not_outlive_it(section, tmp_path):
    ss.tl.cluster(section, 3)
    ss.tl.annotate(section, {"1": "top"})
    write_analysis(path := tmp_path / "a.h5ad", section, ss.tl.enhance(section, n_sweeps=2))
    assert "top" in set(read_subspots(path, section).obs["spatial_domain"])
    assert read_subspots(path, section[:100].copy()).n_obs == 600
    with pytest.warns(UserWarning, match="does not belong"):
        assert read_subspots(path, ss.datasets.sample()) is None
    write_analysis(path, section, None)
    assert list(tmp_path.iterdir()) == [path]


def test_a_newer_format_is_refused(section, tmp_path):
    ss.pp.reduce(section)
    section.uns["X_reduced"]["subspot_format"] += 1
    ss.write(section, tmp_path / "a.h5ad")
    with pytest.raises(ValueError, match="newer"):
        ss.read(tmp_path / "a.h5ad")


@posix_only
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_earlier_file(section, tmp_path, killed):
    path = tmp_path / "a.h5ad"
    ss.write(section, path)
    # Passing the file size limit fails the write, or by default kills the process in the middle of it.
    script = f"""
import resource, signal, napari_subspot as ss
adata = ss.datasets.sample()
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
ss.write(adata, {str(path)!r})
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "Any earlier file is unchanged" in done.stderr
        assert list(tmp_path.iterdir()) == [path]
    assert (ad.read_h5ad(path).X != section.X).nnz == 0


def test_file_names_suit_windows_too():
    assert list(map(file_name, ["a:b?", "CON", "aux.1", "control"])) == ["a_b_", "CON_", "aux_.1", "control"]
