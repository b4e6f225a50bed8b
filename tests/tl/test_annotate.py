import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD_NAMES, ari, striped

import napari_subspot as ss

KEY, DOMAIN = "spatial_cluster", "spatial_domain"


@pytest.fixture
def named():
    """Four stripes, named for their truth."""
    adata = striped(20, 4)
    ss.tl.cluster(adata, 4)
    ss.tl.annotate(
        adata,
        {cluster: f"L{truth}" for cluster, truth in adata.obs.groupby(KEY, observed=True)["truth"].first().items()},
    )
    return adata


def colours(adata):
    return dict(zip(adata.obs[DOMAIN].cat.categories, adata.uns[f"{DOMAIN}_colors"], strict=True))


def test_edits_leave_the_model_s_labels_alone(named):
    model, before = named.obs[KEY].copy(), colours(named)
    ss.tl.annotate(named, rename={"L1": "L0", "L3": "deep"}, painted={"vessel": ["spot0"]}, colors={"L2": "red"})
    expected = ("L" + named.obs["truth"].astype(str)).replace({"L1": "L0", "L3": "deep"})
    expected["spot0"] = "vessel"
    assert named.obs[DOMAIN].astype(str).equals(expected)
    assert named.obs[KEY].equals(model)
    assert [colours(named)[name] for name in ("L0", "deep", "L2")] == [before["L0"], before["L3"], "#FF0000"]
    ss.tl.annotate(named, painted={None: ["spot0"]})
    assert named.obs.loc["spot0", DOMAIN] == "L0"


def test_a_later_run_never_discards_edits(named):
    ss.tl.annotate(named, painted={"L3": ["spot0"]}, hidden=["L1"])
    before, palette = named.obs[DOMAIN].copy(), colours(named)
    with pytest.warns(UserWarning, match="No cluster matches L"):
        ss.tl.cluster(named, 2)
    assert named.obs.loc["spot0", DOMAIN] == "L3"
    ss.tl.cluster(named, 4, rng=5)
    assert named.obs[DOMAIN].equals(before)
    assert colours(named) == palette
    legend = ss.pl.spatial(named, DOMAIN).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["L0", "L2", "L3"]


def test_a_number_that_is_a_name_is_not_given_twice(section):
    ss.tl.cluster(section, 3)
    ss.tl.annotate(section, {"1": "2"})
    assert ari(section.obs[KEY], section.obs[DOMAIN]) == 1


def test_a_few_pins_steer_the_whole_map():
    """The strongest signal runs across the rows; the pins ask for the weaker one, along them."""
    adata = striped(24, 2, gap=1.5)
    right = (adata.obs["array_col"] >= 24).to_numpy()
    adata.obsm["features"] = np.c_[adata.obsm["features"], 2.5 * right + np.random.default_rng(0).normal(size=576)]
    ss.tl.cluster(adata, 2, use_rep="features")
    assert ari(right, adata.obs[KEY]) < 0.1
    column = adata.obs["array_col"].to_numpy() // 2
    ss.tl.annotate(adata, pinned={"left": column == 5, "right": column == 18})
    ss.tl.cluster(adata, 2, use_rep="features", pins="spatial_domain_pinned")
    assert ((adata.obs[DOMAIN] == "right") == right).mean() > 0.95
    ss.tl.annotate(adata, pinned={"third": ["spot0"]})
    with pytest.raises(ValueError, match="pinned to 3 labels"):
        ss.tl.cluster(adata, 2, use_rep="features", pins="spatial_domain_pinned")


def test_labels_survive_a_csv_as_text(section, tmp_path):
    section.obs["kind"] = pd.Categorical(np.resize([*AWKWARD_NAMES, "'=x", "-1", "a,b", "Größe", "007", None], 256))
    ss.write_labels(section, tmp_path / "a.csv", "kind")
    assert (tmp_path / "a.csv").read_text("utf-8").startswith("Barcode,kind\nspot0,'=A1\n")
    assert ss.read_labels(section, tmp_path / "a.csv") == ["kind 2"]
    assert list(section.obs["kind 2"].astype(str)) == list(section.obs["kind"].astype(str))


@pytest.mark.parametrize(
    "text",
    [
        "Barcode,Layer\nspot1,L1\nspot2,Größe\n",
        "My labels;\r\n;\r\nBARCODE;Layer\r\n SPOT1-1 ;L1\r\n\r\nspot2;Größe\r\nspot3;\r\n",
        ',Barcode,Layer\n0,spot2,"Größe"\n1,spot1,L1\n2,spot1,L1\n',
        "Layer,Barcode\nL1\xa0,spot1\nGröße,spot2\n",
        "spot1\tL1\nspot2\tGröße",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_labels_however_they_were_saved(section, tmp_path, text, encoding):
    (tmp_path / "Layer.csv").write_bytes(text.encode(encoding))
    assert ss.read_labels(section, tmp_path / "Layer.csv") == ["Layer"]
    assert section.obs["Layer"].dropna().to_dict() == {"spot1": "L1", "spot2": "Größe"}


@pytest.mark.parametrize(
    ("text", "cause"), [("Barcode,x\nAAAC,1\n", "none of the spots"), ("Barcode,x\nspot1,a\nspot1,b\n", "two labels")]
)
def test_labels_that_cannot_be_right_are_refused(section, tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        ss.read_labels(section, tmp_path / "a.csv")
    assert "x" not in section.obs
