import shutil

import pandas as pd
import pytest
from made_up import striped

import napari_subspot as ss


@pytest.fixture
def section():
    return striped()


@pytest.fixture(scope="session")
def _sample():
    adata = ss.datasets.sample(raw=True)
    adata.obs = adata.obs.join(pd.read_csv(ss.datasets.sample_path() / "truth.csv", index_col=0))
    return adata


@pytest.fixture
def slide(_sample):
    """The bundled sample, off-tissue spots included, with its truth."""
    return _sample.copy()


@pytest.fixture
def sample(_sample):
    return _sample[_sample.obs["in_tissue"] == 1].copy()


@pytest.fixture
def folder(tmp_path):
    """A copy of the sample's Space Ranger folder, to alter."""
    return shutil.copytree(ss.datasets.sample_path(), tmp_path / "my séction" / "outs")
