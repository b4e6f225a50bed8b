import numpy as np
import pytest
from made_up import rotation, striped

import napari_subspot as ss
from napari_subspot.pp._rebin import rebin


@pytest.mark.parametrize("factor", [2, 3, 5])
def test_counts_and_positions_are_those_of_the_squares(factor, tmp_path):
    adata = striped(12, hexagonal=False)
    adata.obsm["spatial"] = adata.obsm["spatial"] @ rotation(0.3) + 40
    adata.obs["in_tissue"] = (adata.obs["array_col"] < 7).astype(int)
    adata.uns["spatial"] = {"slide": {"scalefactors": {"bin_size_um": 8.0, "microns_per_pixel": 0.08}}}
    adata = adata[np.random.default_rng(0).permutation(np.arange(13, 144))].copy()
    ss.write(rebin(adata, factor), tmp_path / "merged.h5ad")
    merged = ss.read(tmp_path / "merged.h5ad", raw=True)

    squares = [adata.obs["array_row"] // factor, adata.obs["array_col"] // factor]
    expected = adata.to_df().groupby(squares).sum()
    np.testing.assert_array_equal(merged.obs[["array_row", "array_col"]], list(expected.index))
    np.testing.assert_array_equal(merged.X.toarray(), expected)
    np.testing.assert_array_equal(merged.obs["in_tissue"], adata.obs["in_tissue"].groupby(squares).mean() >= 0.5)
    middles = (np.array(list(expected.index))[:, ::-1] * factor + (factor - 1) / 2) * 100
    np.testing.assert_allclose(merged.obsm["spatial"], middles @ rotation(0.3) + 40, atol=1e-6)
    assert merged.uns["spatial"]["slide"]["scalefactors"] == {"bin_size_um": 8.0 * factor, "microns_per_pixel": 0.08}
    assert adata.uns["spatial"]["slide"]["scalefactors"]["bin_size_um"] == 8


def test_sections_stay_apart_and_excluded_bins_stay_out():
    joined = ss.join_sections({name: striped(8, hexagonal=False) for name in "ab"})
    ss.pp.exclude(joined, spots=["spot0-a"])
    merged = rebin(joined, 2)
    assert merged.obs.groupby("library_id", observed=True)["n_bins"].agg(["size", "sum"]).to_numpy().tolist() == [
        [16, 63],
        [16, 64],
    ]
    assert merged.X.sum() == joined.X[1:].sum()


def test_spots_and_bad_factors_are_refused(section):
    with pytest.raises(ValueError, match="square lattice"):
        rebin(section, 2)
    with pytest.raises(ValueError, match="factor must be"):
        rebin(section, 1.5)
